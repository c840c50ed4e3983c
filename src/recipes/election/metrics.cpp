#include <leasehold/core/text.hpp>
#include <leasehold/metrics.hpp>

#include "recipes/election/renewal_metrics.hpp"
#include "runtime/exposition.hpp"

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
  return out.take();
}

}  // namespace leasehold
