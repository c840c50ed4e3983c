#include <leasehold/core/text.hpp>
#include <leasehold/metrics.hpp>

#include "recipes/election/renewal_metrics.hpp"
#include "runtime/exposition.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

namespace leasehold {
namespace {

using detail::prometheus::Exposition;
using detail::prometheus::in_seconds;
using detail::prometheus::label;

std::vector<std::string> name_labels(std::span<const Status> electors) {
  const auto own_name = [](const Status& status) { return status.lease.substr(status.lease.rfind('/') + 1); };
  std::map<std::string, int> uses;
  for (const Status& status : electors) {
    ++uses[own_name(status)];
  }
  std::vector<std::string> labels;
  for (const Status& status : electors) {
    labels.push_back(label("name", uses[own_name(status)] > 1 ? status.lease : own_name(status)));
  }
  return labels;
}

/// Electors with no schedule have no such samples.
void write_schedules(Exposition<Status>& out) {
  const auto gauge = [&](const char* name, const char* help, const auto& write) {
    out.family(name, "gauge", help, [&](const Status& status) {
      if (status.schedule && status.schedule->last) {
        write(*status.schedule, *status.schedule->last);
      }
    });
  };
  const auto since_1970 = [](Tick tick) {
    return detail::decimal(static_cast<std::uint64_t>(std::max(tick, Tick{}).time_since_epoch().count()), 1'000'000);
  };
  gauge("leasehold_schedule_last_tick_seconds", "The latest tick that is done, since 1970, with its outcome.",
        [&](const auto&, const DoneTick& last) {
          out.sample(since_1970(last.tick), label("outcome", to_string(last.outcome)));
        });
  gauge("leasehold_schedule_next_tick_seconds", "The first tick that is not done, since 1970.",
        [&](const auto&, const DoneTick& last) { out.sample(since_1970(last.next())); });
  gauge("leasehold_schedule_period_seconds", "The time between two ticks.",
        [&](const auto&, const DoneTick& last) { out.sample(in_seconds(last.period)); });
  gauge("leasehold_schedule_running", "1 while this replica runs a tick.",
        [&](const ScheduleStatus& schedule, const auto&) { out.sample(schedule.running ? "1" : "0"); });
  out.family("leasehold_schedule_ticks_total", "counter", "Ticks that this replica has run or skipped, by outcome.",
             [&](const Status& status) {
               using enum TickOutcome;
               for (const TickOutcome outcome : {succeeded, failed, timed_out, skipped}) {
                 if (status.schedule) {
                   auto ticks = status.schedule->ticks;
                   out.sample(std::to_string(ticks[outcome]), label("outcome", to_string(outcome)));
                 }
               }
             });
}

}  // namespace

std::string to_prometheus(std::span<const Status> electors) {
  Exposition out{electors, name_labels(electors)};
  out.family("leader_election_master_status", "gauge", "1 while this replica's term is valid, and otherwise 0.",
             [&](const Status& status) { out.sample(status.leading() ? "1" : "0"); });
  out.family("leader_election_slowpath_total", "counter", "Renewals that failed or conflicted.",
             [&](const Status& status) { out.sample(std::to_string(status.counters.slow_paths)); });
  out.family("leasehold_healthy", "gauge", "0 if the elector is stuck, and otherwise 1.",
             [&](const Status& status) { out.sample(status.healthy() ? "1" : "0"); });
  out.family("leasehold_in_trouble", "gauge", "1 while something keeps the election from working, which the log names.",
             [&](const Status& status) { out.sample(status.trouble.empty() ? "0" : "1"); });
  out.family("leasehold_lease_info", "gauge", "Always 1, with the kind of the Lease.",
             [&](const Status& status) { out.sample("1", label("kind", to_string(status.kind))); });
  out.family("leasehold_term_remaining_seconds", "gauge", "How long the term lasts without another renewal.",
             [&](const Status& status) { out.sample(in_seconds(status.remaining)); });
  out.family("leasehold_terms_started_total", "counter", "Terms that this replica has started.",
             [&](const Status& status) { out.sample(std::to_string(status.counters.terms_started)); });
  out.family("leasehold_terms_ended_total", "counter", "Terms of this replica that have ended, by reason.",
             [&](const Status& status) { write_ends(out, "reason", status.counters.terms_ended); });
  out.family("leasehold_term_end_causes_total", "counter", "Terms of this replica that have ended, by cause.",
             [&](const Status& status) { write_ends(out, "cause", status.counters.end_causes); });
  out.family("leasehold_witness_releases_total", "counter",
             "Terms of dead replicas that this one saw a witness release.",
             [&](const Status& status) { out.sample(std::to_string(status.counters.witness_releases)); });
  detail::prometheus::write_renewals(out, "leasehold", [](const Status& status) -> auto& { return status.counters; });
  write_schedules(out);
  return out.take();
}

}  // namespace leasehold
