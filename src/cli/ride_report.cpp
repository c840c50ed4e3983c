#include "ride_report.hpp"

#include <leasehold/deputies.hpp>

#include "common/stores.hpp"
#include "support/await.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

namespace leasehold::cli {
namespace {

/// The mark counts even if the holder has been edited away, since followers wait it out then too.
bool states_ride_out(const core::Record& lease) {
  return lease.mark && lease.mark->ride_out && (has_live_mark(lease) || lease.spec.holder.empty());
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

/// It compares the holder's clock with ours, which is good enough for people.
std::optional<core::WallTime> end_of_long_wait(const core::Record& lease) {
  if (!states_ride_out(lease) || !lease.spec.renew_time) {
    return std::nullopt;
  }
  const auto now = Clock::system()->wall();
  const auto overdue = *lease.spec.renew_time + lease.mark->ride_out->lease_duration + std::chrono::seconds{2};
  const auto end = *lease.spec.renew_time + lease.mark->duration;
  return overdue <= now && now < end ? std::optional{end} : std::nullopt;
}

Finding judge_deputies(const core::Record& lease) {
  const auto warning = [](std::string detail) {
    return Finding{Finding::Verdict::warning, "deputies", std::move(detail)};
  };
  const auto deputies = deputies_of(lease);
  if (end_of_long_wait(lease)) {
    return warning("the Lease " + describe_long_wait(lease));
  }
  if (deputies.empty()) {
    return warning("the holder has none, and no other replica has offered itself. Run two or more with --ride-out.");
  }
  if (!deputies.front().named) {
    return warning("the holder has none. " + quote(deputies.front().identity) + " has offered itself at " +
                   quote(deputies.front().address) +
                   ", but has not answered. Allow UDP between the replicas, in any NetworkPolicy or firewall.");
  }
  return {Finding::Verdict::ok, "deputies", "the holder reaches " + deputies_cell(lease)};
}

}  // namespace

std::string deputies_cell(const core::Record& lease) {
  std::string cell;
  for (const std::string& identity : named_deputies(lease)) {
    cell += (cell.empty() ? "" : ",") + shown(identity);
  }
  return cell.empty() && states_ride_out(lease) ? "none" : cell;
}

void add_ride_out(const core::Record& lease, Json& entry) {
  const auto end = end_of_long_wait(lease);
  entry["deputies"] = named_deputies(lease);
  entry["long_wait_until"] = end ? Json(utc_time(*end)) : Json(nullptr);
}

std::string describe_long_wait(const core::Record& lease) {
  const auto end = end_of_long_wait(lease);
  if (!end) {
    return {};
  }
  const auto now = Clock::system()->wall();
  const auto whole = [](auto time) { return std::chrono::floor<std::chrono::seconds>(time); };
  return "is in a long wait: it has not been renewed for " + format_duration(whole(now - *lease.spec.renew_time)) +
         ". Unless " + (named_deputies(lease).empty() ? "a replica of leasehold 0.3.0 or later" : "a deputy") +
         " releases it, nobody can take it for at least " + format_duration(whole(*end - now)) + " more, until " +
         utc_time(whole(*end)) + ".";
}

bool examine_ride_out(const CommonFlags& common, const DoctorFlags& flags,
                      const std::function<void(const Finding&)>& report) {
  const std::string& name = flags.options.lease_name;
  if (!flags.ride.longest && name.empty()) {
    return true;
  }
  boost::asio::io_context io{1};
  // Any name will do to make a connection.
  const auto lease = chosen_store(common)
                         .open({io.get_executor(), {.level = LogLevel::off}})
                         ->lock(name.empty() ? "leasehold-doctor" : name);
  const core::Delivery delivery{.timeout = flags.options.timeout, .awaits_login = true};
  const auto reply =
      detail::await<core::Reply>(io, [&](const auto& handler) { return lease->read(delivery, handler); });
  if (const auto* found = std::get_if<core::Snapshot>(&reply);
      found != nullptr && found->record && states_ride_out(*found->record)) {
    report(judge_deputies(*found->record));
  }
  if (!flags.ride.longest) {
    return true;
  }
  const Finding address = try_peer_address(*lease, flags.ride.peer_address);
  report(address);
  return address.verdict != Finding::Verdict::failed;
}

}  // namespace leasehold::cli
