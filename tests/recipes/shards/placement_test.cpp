#include <leasehold/core/detail/common/random.hpp>

#include "catch.hpp"
#include "recipes/shards/table_edit.hpp"

#include <algorithm>

namespace test::placement {
namespace {

using namespace leasehold::core::detail;

TEST_CASE("however the givers' writes interleave, no shard moves that need not") {
  Random random{GENERATE(range(1U, 200U))};
  const auto count = static_cast<std::uint32_t>(1 + random.below(300));
  const SessionId old_members = 1 + random.below(9);
  const SessionId members = old_members + 1 + random.below(3);
  ShardTable table{.open = true, .owners = std::vector<ShardTable::Place>(count)};
  for (SessionId session = 1; session <= members; ++session) {
    table.members.push_back({.session = session, .state = TableMember::State::active});
    if (session == old_members) {
      table = edited(table, {}, {});
    }
  }

  const auto share = static_cast<std::uint32_t>(count / members);
  std::uint32_t must_move = 0;
  std::size_t larger_shares = count % members;
  for (const TableMember& member : table.members) {
    const bool keeps_one_more = member.shards > share && larger_shares > 0;
    larger_shares -= keeps_one_more ? 1 : 0;
    must_move += member.shards - std::min(member.shards, share + (keeps_one_more ? 1 : 0));
  }

  std::uint32_t moved = 0;
  for (int round = 0; round < 5000; ++round) {
    const SessionId giver = 1 + random.below(members);
    if (surpluses(table, Homes{table})[giver] > 0) {
      const auto owned = std::ranges::find(table.owners, table.place_of(giver));
      hand_out(table, {static_cast<leasehold::Shard>(owned - table.owners.begin())},
               recipients_in(table, Trust::steady, giver));
      ++moved;
    }
  }
  const auto [least, most] = std::ranges::minmax(table.members, {}, &TableMember::shards);
  CHECK(most.shards - least.shards <= 1);
  CHECK(moved == must_move);
}

}  // namespace
}  // namespace test::placement
