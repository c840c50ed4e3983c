#include <leasehold/core/detail/shards/table_codec.hpp>

#include "cli/shards_report.hpp"
#include "cli/stores.hpp"
#include "support/await.hpp"

#include <optional>

namespace leasehold::cli {
namespace {

using core::detail::LeaseKind;

bool suits(const core::Record& lease, Recipe recipe) {
  const auto serves = [&](LeaseKind kind) { return !core::detail::belongs_to_another(lease, kind); };
  switch (recipe) {
    // The default, which stands for whatever the Lease is used for.
    case Recipe::election: return serves(LeaseKind::election) || serves(LeaseKind::slot) || serves(LeaseKind::table);
    case Recipe::heartbeat: return serves(LeaseKind::heartbeat);
    case Recipe::shards: return serves(LeaseKind::table);
    case Recipe::membership: break;
  }
  return true;
}

Finding judge_table(const core::Record& lease) {
  const auto decoded = core::detail::decode_table(lease);
  const auto* table = std::get_if<core::detail::ShardTable>(&decoded);
  if (table == nullptr) {
    return {Finding::Verdict::warning, "shards",
            "the group's table cannot be read. If it was edited, the members replace it. If a later release wrote "
            "it, upgrade leasehold here."};
  }
  const auto counts =
      std::to_string(table->count()) + " shards, " + std::to_string(table->members.size()) + " in the table as members";
  if (table->unowned() > 0) {
    return {Finding::Verdict::warning, "shards",
            counts + ", " + std::to_string(table->unowned()) + " unowned. Start a member, or read the members' logs."};
  }
  return {Finding::Verdict::ok, "shards", counts + ", none unowned"};
}

/// Members need more than an elector does: they list the sessions, and delete those that are over.
Finding judge_session_access(boost::asio::io_context& io, const Store& store, const std::string& group,
                             const core::Delivery& delivery) {
  const auto sessions = store.select(core::detail::group_label + ("=" + group));
  const auto listed =
      detail::await<core::DirectoryEvent>(io, [&](const auto& handler) { return sessions->watch(delivery, handler); });
  // No session has the id 0, so nothing can be deleted.
  const auto none = store.lock(core::detail::session_lease_name(group, 0));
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

}  // namespace

bool examine_group(const CommonFlags& common, const DiagnosisOptions& options,
                   const std::function<void(const Finding&)>& report) {
  if (options.lease_name.empty()) {
    return true;
  }
  boost::asio::io_context io{1};
  const auto store = chosen_store(common).open({io.get_executor(), {.level = LogLevel::off}});
  const auto table = store->lock(options.lease_name);
  const core::Delivery delivery{.timeout = options.timeout, .awaits_login = true};
  const auto reply =
      detail::await<core::Reply>(io, [&](const auto& handler) { return table->read(delivery, handler); });
  const auto* found = std::get_if<core::Snapshot>(&reply);
  if (found == nullptr || !found->record) {
    return true;
  }
  const LeaseKind kind = core::detail::kind_of(*found->record);
  if (!suits(*found->record, options.recipe)) {
    report({Finding::Verdict::warning, "kind", core::detail::explain_other_kind(kind)});
  }
  if (kind != LeaseKind::table) {
    return true;
  }
  report(judge_table(*found->record));
  const Finding access = judge_session_access(io, *store, options.lease_name, delivery);
  report(access);
  return access.verdict != Finding::Verdict::failed;
}

}  // namespace leasehold::cli
