#include <leasehold/core/detail/common/random.hpp>

#include "catch.hpp"
#include "recipes/shards/table_edit.hpp"

#include <algorithm>
#include <ranges>

namespace test::placement {
namespace {

using namespace leasehold::core::detail;

TEST_CASE("however the givers' writes interleave, no shard moves that need not", "[long]") {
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

TEST_CASE("shards come to rest though some owners are slow to return those that are due", "[long]") {
  Random random{GENERATE(range(1U, 200U))};
  const auto count = static_cast<std::uint32_t>(1 + random.below(60));
  ShardTable table{.open = true, .owners = std::vector<ShardTable::Place>(count)};
  const std::size_t members = 2 + random.below(5);
  for (SessionId session = 2; session <= 2 * members; session += 2) {
    table.members.push_back({.session = session, .state = TableMember::State::active});
    table.hints.claims.push_back({.session = session});
  }
  for (leasehold::Shard shard = 0; shard < count; ++shard) {
    table.assign(shard, static_cast<ShardTable::Place>(1 + random.below(members)));
    if (const auto claimant = random.below(2 * members); claimant < members) {
      table.hints.claims[claimant].shards.push_back(shard);
    }
  }

  // Each gives a shard that is due, or else one of its surplus, and its own claims last.
  const auto move_one = [&](std::size_t place) {
    const Homes homes{table};
    const auto rank = [&](leasehold::Shard shard) {
      return table.owners[shard] != place ? 3
                                          : (homes.due_to(shard) != 0 ? 0 : (homes.claimant(shard) != place ? 1 : 2));
    };
    const auto shard = std::ranges::min(std::views::iota(0U, count), {}, rank);
    const bool gives = rank(shard) == 0 || (rank(shard) < 3 && surpluses(table, homes)[place] > 0);
    if (gives) {
      hand_out(table, {shard}, recipients_in(table, Trust::steady, 2 * place));
    }
    return gives ? 1U : 0U;
  };
  std::uint32_t moved = 0;
  for (const std::size_t slow : {1U, 0U}) {
    for (int round = 0; round < 1000; ++round) {
      moved += move_one(1 + slow + random.below(members - slow));
    }
  }
  CHECK(is_at_rest(table));
  CHECK(moved <= count);
}

}  // namespace
}  // namespace test::placement
