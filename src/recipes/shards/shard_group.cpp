#include <leasehold/shard_group.hpp>
#include <leasehold/store.hpp>

#include "recipes/shards/table_codec.hpp"
#include "support/await.hpp"

namespace leasehold {

std::optional<ShardGroup> read_shard_group(const std::string& name, const core::Record& lease) {
  const auto decoded = core::detail::decode_table(lease);
  const auto* table = std::get_if<core::detail::ShardTable>(&decoded);
  if (table == nullptr) {
    return std::nullopt;
  }
  ShardGroup group{.open = table->open, .count = table->count(), .drained = core::detail::drained_in(lease)};
  for (const core::detail::TableMember& line : table->members) {
    const auto drains = is_staying(line) ? line.slow_drains : core::detail::SlowDrains{line.shards};
    group.members.push_back({line.identity, line.value, core::detail::session_lease_name(name, line.session),
                             std::string{core::detail::table_text::states.at(static_cast<std::size_t>(line.state))},
                             line.shards, drains.count, drains.named, table->hints.setbacks_of(line.identity),
                             line.duration});
  }
  for (Shard shard = 0; shard < table->count(); ++shard) {
    if (const auto* owner = table->owner(shard); owner == nullptr) {
      group.unowned.push_back(shard);
    } else {
      ShardGroup::Member& member = group.members.at(table->owners[shard] - 1U);
      member.owned.push_back(shard);
      is_staying(*owner) ? void() : member.draining_shards.push_back(shard);
    }
  }
  return group;
}

Finding diagnose_sessions(const StoreSource& source, const std::string& group, std::chrono::nanoseconds timeout) {
  boost::asio::io_context io{1};
  const auto store = source.open({io.get_executor(), {.level = LogLevel::off}});
  const core::Delivery delivery{.timeout = timeout, .awaits_login = true};
  const auto sessions = store->select(core::detail::group_label + ("=" + group));
  const auto listed =
      detail::await<core::Listing>(io, [&](const auto& handler) { return sessions->list(delivery, handler); });
  // No session has the id 0, so nothing can be deleted.
  const auto none = store->lock(core::detail::session_lease_name(group, 0));
  const auto erased = detail::await<core::Reply>(
      io, [&](const auto& handler) { return none->erase({.uid = "1", .version = 1}, delivery, handler); });
  for (const auto* failure : {std::get_if<core::Failure>(&listed), std::get_if<core::Failure>(&erased)}) {
    if (failure != nullptr && failure->code != Errc::conflict) {
      return {Finding::Verdict::failed, "sessions",
              "members must list and delete Leases of any name, but " + failure->diagnostic};
    }
  }
  return {Finding::Verdict::ok, "sessions", "their Leases may be listed and deleted"};
}

}  // namespace leasehold
