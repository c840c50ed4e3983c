#include <leasehold/shards_control.hpp>

#include "recipes/election/renewal_metrics.hpp"
#include "runtime/exposition.hpp"

namespace leasehold {

std::string to_prometheus(std::span<const ShardsStatus> groups) {
  std::vector<std::string> names;
  for (const ShardsStatus& group : groups) {
    names.push_back(detail::prometheus::label("group", group.group));
  }
  detail::prometheus::Exposition out{groups, std::move(names)};
  const auto gauge = [&](std::string_view name, std::string_view help, const auto& read) {
    out.family(name, "gauge", help,
               [&](const ShardsStatus& group) { out.sample(std::to_string(+std::invoke(read, group))); });
  };
  gauge("leasehold_shards", "The group's count of shards.", &ShardsStatus::count);
  gauge("leasehold_shards_members", "Sessions in the group's table.", &ShardsStatus::members);
  gauge("leasehold_shards_unowned", "Shards that the table gives to nobody.", &ShardsStatus::unowned);
  gauge("leasehold_shards_owned", "Shards on which this member has a valid term.", &ShardsStatus::owned);
  gauge("leasehold_shards_draining", "Shards of this member that are winding down.", &ShardsStatus::draining);
  gauge("leasehold_shards_in_session", "1 while this member has a valid session.", &ShardsStatus::in_session);
  gauge("leasehold_shards_withdrawn", "1 while this member is withdrawn or drained.", &ShardsStatus::withdrawn);
  gauge("leasehold_shards_healthy", "0 if this member is stuck, and otherwise 1.", &ShardsStatus::healthy);
  gauge("leasehold_shards_in_trouble", "1 while the store or the group keeps this member out, as its log says.",
        [](const ShardsStatus& group) { return !group.trouble.empty() && !group.withdrawn; });
  out.family("leasehold_shards_terms_started_total", "counter", "Terms on shards that this member has started.",
             [&](const ShardsStatus& group) { out.sample(std::to_string(group.terms_started)); });
  out.family("leasehold_shards_terms_ended_total", "counter", "Terms on shards that have ended here, by reason.",
             [&](const ShardsStatus& group) { write_ends(out, "reason", group.terms_ended); });
  out.family("leasehold_shards_failures_total", "counter", "Terms that were given up here, or that a watchdog ended.",
             [&](const ShardsStatus& group) { out.sample(std::to_string(group.failures)); });
  out.family("leasehold_shards_session_end_causes_total", "counter", "Sessions of this member that ended, by cause.",
             [&](const ShardsStatus& group) { write_ends(out, "cause", group.sessions.end_causes); });
  detail::prometheus::write_renewals(out, "leasehold_shards",
                                     [](const ShardsStatus& group) -> auto& { return group.sessions; });
  return out.take();
}

}  // namespace leasehold
