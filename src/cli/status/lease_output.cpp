#include "status/lease_output.hpp"

#include <leasehold/deputies.hpp>
#include <leasehold/jobs.hpp>

#include "status/history_output.hpp"

#include <algorithm>

namespace leasehold::cli {
namespace {

std::string successor_of(const core::Record& lease) {
  return lease.spec.preferred_holder.value_or(lease.successor.value_or(core::Successor{}).identity);
}

std::vector<std::string> named_deputies(const core::Record& lease) {
  std::vector<std::string> identities;
  for (const Deputy& deputy : deputies_of(lease)) {
    if (deputy.named) {
      identities.push_back(deputy.identity);
    }
  }
  return identities;
}

}  // namespace

std::string age_of(const core::Record& lease, const std::optional<core::WallTime>& time) {
  const auto now = Clock::system()->wall();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(now - time.value_or(now));
  const bool fits = std::chrono::abs(seconds) < std::chrono::years{200};
  return time && fits && !lease.spec.holder.empty() ? format_duration(seconds) : "";
}

std::string deputies_cell(const core::Record& lease) {
  std::string cell;
  for (const std::string& identity : named_deputies(lease)) {
    cell += (cell.empty() ? "" : ",") + shown(identity);
  }
  return cell.empty() && has_live_mark(lease) && lease.mark->ride_out ? "none" : cell;
}

Json lease_json(const std::string& name, const core::Record& lease, const std::vector<LeaseCandidate>& candidates) {
  const auto time = [](const auto& moment) { return moment ? Json(utc_time(*moment)) : Json(nullptr); };
  const core::Mark mark = has_live_mark(lease) ? *lease.mark : core::Mark{};
  Json standing = Json::array();
  for (const LeaseCandidate& each : candidates) {
    standing.push_back({{"identity", each.name},
                        {"binary_version", each.binary_version},
                        {"emulation_version", each.emulation_version}});
  }
  return {{"lease", name},
          {"holder", lease.spec.holder},
          {"acquire_time", time(lease.spec.acquire_time)},
          {"renew_time", time(lease.spec.renew_time)},
          {"duration_seconds", lease.spec.duration ? Json(lease.spec.duration->count()) : Json(nullptr)},
          {"transitions", lease.spec.transitions.value_or(0)},
          {"priority", mark.priority},
          {"value", mark.value},
          {"successor", successor_of(lease)},
          {"candidates", standing},
          {"history", history_json(lease)},
          {"done_keys", done_keys(lease)},
          {"deputies", named_deputies(lease)}};
}

std::string leases_table(const RecipeReport& recipe, const Leases& leases, const Candidates& candidates) {
  std::vector<Row> rows{
      {{"LEASE", "HOLDER", "AGE", "RENEWED", "TRANSITIONS", "SUCCESSOR", "CANDIDATES", "VALUE", "DEPUTIES"},
       Colour::bold}};
  for (const std::string& name : recipe.leases) {
    const core::Record& lease = leases.at(name);
    const core::Spec& spec = lease.spec;
    std::string standing;
    for (const LeaseCandidate& each : candidates.contains(name) ? candidates.at(name) : Candidates::mapped_type{}) {
      standing += (standing.empty() ? "" : ",") + shown(each.name) + "@" + shown(each.emulation_version);
    }
    const bool stale =
        std::ranges::any_of(recipe.holders, [&](const auto& each) { return each.lease == name && !each.alive; });
    rows.push_back({{shown(name), shown(spec.holder), age_of(lease, spec.acquire_time),
                     age_of(lease, spec.renew_time) + (stale ? " (expired)" : ""),
                     std::to_string(spec.transitions.value_or(0)), shown(successor_of(lease)), standing,
                     has_live_mark(lease) ? shown(lease.mark->value) : "", deputies_cell(lease)},
                    stale ? std::optional{Colour::yellow} : std::nullopt});
  }
  return "\n" + aligned(std::move(rows));
}

std::string done_keys_line(const std::string& name, const core::Record& lease) {
  std::string keys;
  for (const std::string& key : done_keys(lease)) {
    keys += " " + shown(key);
  }
  return keys.empty() ? keys : "\n" + shown(name) + " has done, latest first:" + keys + "\n";
}

}  // namespace leasehold::cli
