#include <leasehold/core/lease_kind.hpp>
#include <leasehold/shard_group.hpp>

#include "common/stores.hpp"
#include "shards_report.hpp"
#include "support/await.hpp"

#include <optional>

namespace leasehold::cli {
namespace {

using core::LeaseKind;

bool suits(const core::Record& lease, Recipe recipe) {
  const auto serves = [&](LeaseKind kind) { return !core::belongs_to_another(lease, kind); };
  switch (recipe) {
    // The default, which stands for whatever the Lease is used for.
    case Recipe::election: return serves(LeaseKind::election) || serves(LeaseKind::slot) || serves(LeaseKind::table);
    case Recipe::heartbeat: return serves(LeaseKind::heartbeat);
    case Recipe::shards: return serves(LeaseKind::table);
    case Recipe::membership: break;
  }
  return true;
}

Finding judge_table(const std::optional<ShardGroup>& table) {
  if (!table) {
    return {Finding::Verdict::warning, "shards",
            "the group's table cannot be read. If it was edited, the members replace it. If a later release wrote "
            "it, upgrade leasehold here."};
  }
  const auto counts =
      std::to_string(table->count) + " shards, " + std::to_string(table->members.size()) + " in the table as members";
  if (!table->unowned.empty()) {
    return {
        Finding::Verdict::warning, "shards",
        counts + ", " + std::to_string(table->unowned.size()) + " unowned. Start a member, or read the members' logs."};
  }
  return {Finding::Verdict::ok, "shards", counts + ", none unowned"};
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
  const LeaseKind kind = core::kind_of(*found->record);
  if (!suits(*found->record, options.recipe)) {
    report({Finding::Verdict::warning, "kind", core::explain_other_kind(kind)});
  }
  if (kind != LeaseKind::table) {
    return true;
  }
  report(judge_table(read_shard_group(options.lease_name, *found->record)));
  const Finding access = diagnose_sessions(chosen_store(common), options.lease_name, options.timeout);
  report(access);
  return access.verdict != Finding::Verdict::failed;
}

}  // namespace leasehold::cli
