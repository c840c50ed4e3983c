#include <leasehold/core/text.hpp>
#include <leasehold/features.hpp>
#include <leasehold/job_key.hpp>
#include <leasehold/kubernetes/lease_directory.hpp>

#include "common/commands.hpp"
#include "common/output.hpp"
#include "common/stores.hpp"
#include "common/usage.hpp"
#include "history_output.hpp"
#include "ride_report.hpp"
#include "shards_report.hpp"
#include "support/await.hpp"
#include "support/replies.hpp"

#include <map>

#if LEASEHOLD_HAS_NOMAD
#include <leasehold/nomad/variable_directory.hpp>
#endif

namespace leasehold::cli {
namespace {

struct Standing {
  core::Record lease{};
  std::vector<LeaseCandidate> candidates{};
};

using Standings = std::map<std::string, Standing>;

/// By name it takes only the permission to get.
Standings read_one(boost::asio::io_context& io, Lock& lock, const std::string& name, const core::Delivery& delivery) {
  const auto reply = detail::await<core::Reply>(io, [&](const auto& handler) { return lock.read(delivery, handler); });
  const auto lease = detail::lease_in(reply);
  detail::require_lease(lease, lock);
  return {{name, {*lease}}};
}

Standings read_all(boost::asio::io_context& io, Directory& directory, const core::Delivery& delivery) {
  auto listing =
      detail::await<core::Listing>(io, [&](const auto& handler) { return directory.list(delivery, handler); });
  if (const auto* failure = std::get_if<core::Failure>(&listing)) {
    throw Error{failure->code, failure->diagnostic};
  }
  Standings standings;
  for (auto& [name, snapshot] : std::get<0>(listing)) {
    standings[name].lease = std::move(*snapshot.record);
  }
  return standings;
}

void add_candidates(boost::asio::io_context& io, LeaseDirectory& directory, const core::Delivery& delivery,
                    Standings& standings) {
  using Found = std::variant<std::vector<LeaseCandidate>, core::Failure>;
  const auto found =
      detail::await<Found>(io, [&](const auto& handler) { return directory.list_candidates(delivery, handler); });
  if (const auto* failure = std::get_if<core::Failure>(&found)) {
    // Only a Lease that the server has granted has a strategy.
    if (std::ranges::any_of(standings, [](const auto& each) { return each.second.lease.spec.strategy.has_value(); }) &&
        failure->code != Errc::coordination_unavailable) {
      complain("no candidates are shown, since " + failure->diagnostic);
    }
    return;
  }
  for (const LeaseCandidate& candidate : std::get<0>(found)) {
    if (const auto standing = standings.find(candidate.lease_name); standing != standings.end()) {
      standing->second.candidates.push_back(candidate);
    }
  }
}

/// Empty unless the store has regions.
std::optional<std::string> region_of([[maybe_unused]] boost::asio::io_context& io,
                                     [[maybe_unused]] Directory& directory,
                                     [[maybe_unused]] const core::Delivery& delivery) {
#if LEASEHOLD_HAS_NOMAD
  if (auto* variables = dynamic_cast<nomad::VariableDirectory*>(&directory)) {
    const auto regions = detail::await<std::vector<std::string>>(
        io, [&](const auto& handler) { return variables->find_regions(delivery, handler); });
    if (regions.size() > 1) {
      complain("these are the Leases of the agent's own region. Set NOMAD_REGION to name it, or to see another's.");
    }
    return regions.size() == 1 ? regions.front() : "";
  }
#endif
  return std::nullopt;
}

std::string successor_of(const core::Record& lease) {
  return lease.spec.preferred_holder.value_or(lease.successor.value_or(core::Successor{}).identity);
}

Json to_json(const std::string& name, const Standing& standing) {
  const core::Record& lease = standing.lease;
  const auto time = [](const auto& moment) { return moment ? Json(utc_time(*moment)) : Json(nullptr); };
  const core::Mark mark = has_live_mark(lease) ? *lease.mark : core::Mark{};
  Json candidates = Json::array();
  for (const LeaseCandidate& each : standing.candidates) {
    candidates.push_back({{"identity", each.name},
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
          {"candidates", candidates},
          {"history", history_json(lease)},
          {"done_keys", done_keys(lease)}};
}

/// Ages compare the holder's clock with ours, which is good enough for people.
Row row_of(const std::string& name, const Standing& standing) {
  const core::Spec& spec = standing.lease.spec;
  const auto now = Clock::system()->wall();
  const auto age = [&](const std::optional<core::WallTime>& time) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(now - time.value_or(now));
    const bool fits = std::chrono::abs(seconds) < std::chrono::years{200};
    return time && fits && !spec.holder.empty() ? format_duration(seconds) : "";
  };
  std::string candidates;
  for (const LeaseCandidate& each : standing.candidates) {
    candidates += (candidates.empty() ? "" : ",") + shown(each.name) + "@" + shown(each.emulation_version);
  }
  const bool stale =
      !spec.holder.empty() && spec.renew_time && spec.duration && *spec.renew_time + *spec.duration < now;
  Row row{{shown(name), shown(spec.holder), age(spec.acquire_time), age(spec.renew_time) + (stale ? " (expired)" : ""),
           std::to_string(spec.transitions.value_or(0)), shown(successor_of(standing.lease)), candidates,
           has_live_mark(standing.lease) ? shown(standing.lease.mark->value) : ""}};
  if (!spec.holder.empty()) {
    row.colour = stale ? Colour::yellow : Colour::green;
  }
  return row;
}

std::string table_of(const Standings& standings, const std::optional<std::string>& region) {
  std::vector<Row> rows{
      {{"NAME", "HOLDER", "AGE", "RENEWED", "TRANSITIONS", "SUCCESSOR", "CANDIDATES", "VALUE"}, Colour::bold}};
  for (const auto& [name, standing] : standings) {
    rows.push_back(row_of(name, standing));
  }
  if (std::ranges::any_of(standings, [](const auto& each) { return !deputies_cell(each.second.lease).empty(); })) {
    rows.front().cells.emplace_back("DEPUTIES");
    for (auto row = rows.begin(); const auto& [name, standing] : standings) {
      (++row)->cells.push_back(deputies_cell(standing.lease));
    }
  }
  for (Row& row : rows) {
    if (region) {
      row.cells.push_back(&row == &rows.front() ? "REGION" : shown(*region));
    }
  }
  return aligned(std::move(rows));
}

/// A line for each Lease that has keys of --once-per.
std::string done_keys_of(const Standings& standings) {
  constexpr std::size_t most_shown = 5;
  std::string lines;
  for (const auto& [name, standing] : standings) {
    const auto keys = done_keys(standing.lease);
    for (std::size_t index = 0; index < std::min(keys.size(), most_shown); ++index) {
      lines += (index == 0 ? "\n" + shown(name) + " has done, latest first:" : "") + " " + shown(keys[index]);
    }
    lines += keys.size() > most_shown ? " and " + std::to_string(keys.size() - most_shown) + " more" : "";
  }
  return lines.empty() ? lines : lines + "\n";
}

}  // namespace

Exit execute(const CommonFlags& common, const StatusFlags& flags) {
  check_choice(common, flags.choice);
  check_above_zero("--request-timeout", flags.timeout);
  boost::asio::io_context io{1};
  const auto store = existing_store(common).open({io.get_executor(), common.logger});
  const auto directory = chosen_leases(*store, flags.choice);
  const Operation ready = directory->keep_ready();
  const core::Delivery delivery{.timeout = flags.timeout, .awaits_login = true};
  auto standings = flags.choice.name.empty()
                       ? read_all(io, *directory, delivery)
                       : read_one(io, *store->lock(flags.choice.name), flags.choice.name, delivery);
  if (auto* leases = dynamic_cast<LeaseDirectory*>(directory.get()); leases != nullptr && !standings.empty()) {
    add_candidates(io, *leases, delivery, standings);
  }
  const auto region = region_of(io, *store->directory({}), delivery);
  if (common.output == Output::json) {
    Json leases = Json::array();
    for (const auto& [name, standing] : standings) {
      leases.push_back(to_json(name, standing));
      add_ride_out(standing.lease, leases.back());
      add_group(name, standing.lease, leases.back());
    }
    Json report{{"leases", leases}};
    if (region) {
      report["region"] = *region;
    }
    print(to_line(report));
  } else if (standings.empty()) {
    complain("there are no Leases in " + directory->name() +
             (region.value_or("").empty() ? "" : ", in the region " + shown(*region)));
  } else {
    print(table_of(standings, region) + done_keys_of(standings) +
          (flags.choice.name.empty() ? "" : history_table(standings.begin()->second.lease)));
    for (const auto& [name, standing] : standings) {
      const std::string wait = describe_long_wait(standing.lease);
      print(wait.empty() ? describe_group(name, standing.lease) : "\n" + shown(name) + " " + wait + "\n");
    }
  }
  return Exit::done;
}

}  // namespace leasehold::cli
