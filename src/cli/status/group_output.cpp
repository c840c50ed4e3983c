#include "status/group_output.hpp"

#include <leasehold/shard_group.hpp>

#include "status/lease_output.hpp"

#include <algorithm>
#include <vector>

namespace leasehold::cli {
namespace {

/// Such as "12: 0 1 2 3 4 5 6 7 ...", or nothing for none.
std::string some_of(std::size_t count, const std::vector<Shard>& named) {
  std::string text = count == 0 ? "" : std::to_string(count) + ":";
  constexpr std::size_t most_listed = 8;
  const std::size_t listed = std::min(named.size(), most_listed);
  for (std::size_t index = 0; index < listed; ++index) {
    text += " " + std::to_string(named[index]);
  }
  return text + (count > listed ? " ..." : "");
}

bool is_alive_in(const RecipeReport& group, const ShardGroup::Member& member) {
  return std::ranges::any_of(group.holders, [&](const auto& each) { return each.lease == member.lease && each.alive; });
}

}  // namespace

void add_group(const std::string& name, const core::Record& lease, const RecipeReport& recipe, Json& entry) {
  if (core::kind_of(lease) != core::LeaseKind::table) {
    return;
  }
  const auto table = read_shard_group(name, lease);
  if (!table) {
    entry["shards"] = {{"state", "unreadable"}};
    return;
  }
  Json members = Json::array();
  for (const ShardGroup::Member& member : table->members) {
    members.push_back({{"identity", member.identity},
                       {"value", member.value},
                       {"state", member.state},
                       {"shards", member.shards},
                       {"draining", member.draining},
                       {"draining_shards", member.draining_shards},
                       {"setbacks", member.setbacks},
                       {"alive", is_alive_in(recipe, member)}});
  }
  entry["shards"] = {{"state", table->open ? "open" : "closed"},
                     {"count", table->count},
                     {"members", members},
                     {"unowned_shards", table->unowned},
                     {"drained", table->drained}};
}

std::string members_table(const RecipeReport& group, const Leases& leases) {
  const auto table = leases.contains(group.name) ? read_shard_group(group.name, leases.at(group.name)) : std::nullopt;
  if (!table) {
    return {};
  }
  std::vector<Row> rows{{{"MEMBER", "STATE", "SHARDS", "DRAINING", "RENEWED", "VALUE", "DEPUTIES"}, Colour::bold}};
  for (const ShardGroup::Member& member : table->members) {
    const bool alive = is_alive_in(group, member);
    const core::Record session = leases.contains(member.lease) ? leases.at(member.lease) : core::Record{};
    rows.push_back({{shown(member.identity), alive ? member.state : "dead", std::to_string(member.shards),
                     some_of(member.draining, member.draining_shards), age_of(session, session.spec.renew_time),
                     shown(member.value), deputies_cell(session)},
                    alive ? std::nullopt : std::optional{Colour::yellow}});
  }
  const std::string unowned = some_of(table->unowned.size(), table->unowned);
  return "\n" + (rows.size() > 1 ? aligned(std::move(rows)) : "") +
         (unowned.empty() ? "" : painted(Colour::yellow, "unowned " + unowned) + "\n");
}

}  // namespace leasehold::cli
