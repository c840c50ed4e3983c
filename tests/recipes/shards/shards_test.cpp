#include <leasehold/membership.hpp>
#include <leasehold/shards.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "recipes/shards/table_codec.hpp"
#include "sandboxed_group.hpp"

#include <map>
#include <set>
#include <vector>

namespace test::sandboxed {
namespace {

TEST_CASE("when one on_stopped throws, every other shard's work is told to stop too") {
  leasehold::testing::Sandbox sandbox;
  std::set<Shard> running;
  const auto on_stopped = [&](Shard shard, StopReason) {
    running.erase(shard);
    if (running.size() == 7) {
      throw std::runtime_error{"no disk"};
    }
  };
  leasehold::Shards member{
      sandbox.open(), "orders", {.count = 8}, {[&](Shard shard, const Term&) { running.insert(shard); }, on_stopped}};
  member.async_run([](auto) {});
  sandbox.advance(5s);
  REQUIRE(running.size() == 8);
  member.stop();
  CHECK_THROWS_WITH(sandbox.advance(), "no disk");
  CHECK(running.empty());
}

TEST_CASE("a group that starts together spreads at once, and then leaves its table alone") {
  Group group{100};
  auto& first = group.join("a");
  group.join("b");
  group.join("c");
  CHECK(group.shares() == Shares{33, 33, 34});

  const auto version = group.table_version();
  group.sandbox.advance(5min);
  CHECK(group.table_version() == version);
  CHECK(group.log.empty());
  for (Shard shard = 0; shard < 100; ++shard) {
    CHECK(first.term(shard).has_value() == (first.owner(shard) == leasehold::ShardOwner{"a", "at-a"}));
  }
  CHECK_FALSE(first.term(100));
  CHECK_FALSE(first.owner(100));
  CHECK_THAT(to_prometheus(first.status()), contains("leasehold_shards_members{group=\"orders\"} 3\n"));
}

TEST_CASE("members that keep arriving in a new group are let in together, so that no shard moves twice") {
  Group group{300};
  group.join("first");
  REQUIRE(group.shares() == Shares{300});
  group.between_joins = 80ms;
  for (int joined = 1; joined < 30; ++joined) {
    group.join("later-" + std::to_string(joined));
  }
  group.sandbox.advance(1s);
  CHECK(group.shares().count(10) == 30);
  CHECK(group.starts == 300 + 290);
}

TEST_CASE("a shard's term runs out by its session's deadline, and each renewal extends it", "[rule-27]") {
  Group group{4};
  const Term term = group.join("a").term(3).value();
  CHECK(term.remaining() == 9800ms);
  group.sandbox.advance(2s);
  CHECK(term.remaining() == 9800ms);
}

TEST_CASE("a newcomer to a settled group waits, and then only its share moves") {
  Group group{120};
  group.settle(3);
  auto& newcomer = group.join("new");
  group.sandbox.advance(14s);
  CHECK(group.starts == 0);
  group.sandbox.advance(2s);
  CHECK(group.shares() == Shares{30, 30, 30, 30});
  CHECK(group.stops == std::map<StopReason, std::size_t>{{StopReason::yielded, 30}});

  newcomer.stop();
  group.sandbox.advance();
  CHECK(group.shares() == Shares{40, 40, 40});
  CHECK(group.starts == 60);
  CHECK(group.finished == 1);
}

TEST_CASE("a rolling update moves most shards once") {
  const bool surges = GENERATE(true, false);
  Group group{1000};
  int number = 0;
  for (leasehold::Shards* old : group.settle(5)) {
    if (!surges) {
      old->stop();
      group.sandbox.advance(1s);
    }
    group.join("new-" + std::to_string(++number));
    group.sandbox.advance(5s);
    old->stop();
    group.sandbox.advance(1s);
  }
  group.sandbox.advance(1min);
  CHECK(group.shares() == Shares{200, 200, 200, 200, 200});
  CHECK(group.starts == (surges ? 1000 : 1400));
}

TEST_CASE("a guard delays the hand-over of its own shard, and of no other", "[rule-30]") {
  Group group{10};
  auto& leaver = group.join("a");
  const Term term = leaver.term(9).value();
  auto guard = term.keep();
  group.sandbox.advance(5s);
  auto& heir = group.join("b");
  leaver.stop();
  group.sandbox.advance(15s);
  CHECK(term.valid());
  CHECK(term.stop_token().stop_requested());
  CHECK(leaver.status().draining == 1);
  CHECK(group.shares() == Shares{1, 9});

  guard.reset();
  group.sandbox.advance();
  CHECK(heir.term(9));
  CHECK(group.shares() == Shares{10});
}

TEST_CASE("a shard whose drain times out moves a further L later, and its member is unhealthy", "[rule-30]") {
  Group group{2};
  auto& slow = group.join("a");
  auto guards = std::vector{slow.term(0)->keep(), slow.term(1)->keep()};
  group.join("b");
  group.sandbox.advance(34s);
  CHECK(group.stops[StopReason::drain_timed_out] == 1);
  CHECK(group.shares() == Shares{1});
  CHECK(slow.status().healthy());
  const auto table = std::get<0>(leasehold::core::detail::decode_table(group.sandbox.store().get("orders").value()));
  CHECK(table.members.front().slow_drains.named == std::vector<Shard>{0});
  group.sandbox.advance(2s);
  CHECK(group.shares() == Shares{1, 1});
  CHECK_THAT(slow.status().stuck, contains("the work of shard 0 still runs"));
  guards.clear();
  group.sandbox.advance();
  CHECK(slow.status().healthy());
}

TEST_CASE("a watchdog ends one shard's term, and the next has a higher token", "[rule-29]") {
  Group group{4};
  auto& member = group.join("a");
  const Term term = member.term(2).value();
  term.arm_watchdog(1s);
  group.sandbox.advance(2s);
  CHECK(group.stops == std::map<StopReason, std::size_t>{{StopReason::watchdog_expired, 1}});
  CHECK(member.term(2)->token() > term.token());
  CHECK(group.shares() == Shares{4});
}

TEST_CASE("members that are cut off lose their terms before the one that is left takes them", "[rule-27]") {
  Group group{64};
  group.settle(8);
  std::vector<leasehold::Operation> cuts;
  for (int index = 1; index < 8; ++index) {
    cuts.push_back(group.sandbox.partition("old-" + std::to_string(index)));
  }
  group.sandbox.advance(10s);
  CHECK(group.shares() == Shares{8});
  group.sandbox.advance(16s);
  CHECK(group.shares() == Shares{64});
  cuts.clear();
  group.sandbox.advance(1min);
  CHECK(group.shares() == Shares{8, 8, 8, 8, 8, 8, 8, 8});
}

TEST_CASE("a deleted or edited table is replaced, and every shard starts afresh", "[rule-31]") {
  Group group{10};
  group.settle(2);
  auto record = group.sandbox.store().get("orders").value();
  record.notes["shards"] += "x";
  GENERATE(true, false) ? group.sandbox.store().erase("orders") : group.sandbox.store().put("orders", record);
  group.sandbox.advance(5s);
  CHECK(group.starts >= 10);
  CHECK(group.shares() == Shares{5, 5});
}

TEST_CASE("a member with another count says so, and takes over once the others have gone", "[rule-28]") {
  Group group{4};
  auto& old = group.join("a");
  auto& resized = group.join("b", {.count = 8});
  group.sandbox.advance(1min);
  CHECK(group.shares() == Shares{4});
  CHECK_FALSE(resized.owner(0));
  CHECK_THAT(resized.status().trouble, contains("the group has 4 shards, but the count here is 8"));
  CHECK(occurrences(group.log, "the group has 4 shards") == 1);
  old.stop();
  group.sandbox.advance(3s);
  CHECK(group.shares() == Shares{8});
}

TEST_CASE("an observer follows the owners, and writes nothing") {
  Group group{4};
  auto& observer = group.join("client", {.observe_only = true});
  CHECK_FALSE(group.sandbox.store().get("orders"));
  CHECK_FALSE(observer.owner(3));
  group.join("a");
  CHECK(observer.owner(3) == leasehold::ShardOwner{"a", "at-a"});
  CHECK(observer.status().members == 1);
  observer.stop();
  group.sandbox.advance();
  CHECK(group.finished == 1);
}

TEST_CASE("a group does not touch an election's Lease of the same name") {
  Group group{4};
  group.sandbox.add_rival("orders");
  auto& member = group.join("a");
  group.sandbox.advance(1min);
  CHECK(group.sandbox.holder("orders") == "rival");
  CHECK_THAT(member.status().trouble, contains("belongs to an election"));
}

TEST_CASE("a table that replaces another on the same Lease waits for a member that is cut off", "[rule-31]") {
  Group group{4};
  group.settle(1);
  const auto cut = group.sandbox.partition("old-0");
  auto record = group.sandbox.store().get("orders").value();
  record.notes.clear();
  group.sandbox.store().put("orders", record);
  group.join("new");
  group.sandbox.advance(20s);
  CHECK(group.shares() == Shares{4});
  CHECK(group.starts == 4);
  CHECK(group.sandbox.store().get("orders")->uid == record.uid);
}

TEST_CASE("a collector needs a selector on any store", "[rule-40]") {
  leasehold::testing::Sandbox sandbox;
  const auto collect = [&] { leasehold::Membership{sandbox.open("a")->select(""), {}, {.collect_after = 1h}}; };
  CHECK_THAT(error_from(collect), contains("Select the group by a label"));
}

TEST_CASE("a member that would overfill the table waits") {
  Group group{131'072};
  const leasehold::ShardOptions wordy{.value = std::string(1024, 'v')};
  leasehold::core::detail::ShardTable table{.writes = 1, .owners = std::vector<std::uint8_t>(131'072)};
  group.sandbox.store().put("orders", {});
  auto record = group.sandbox.store().get("orders").value();
  table.uid = record.uid;
  while (table.members.size() < 62) {
    table.members.push_back(
        {.session = table.members.size() + 1, .duration = 15s, .identity = "x", .value = wordy.value});
  }
  record.notes["shards"] = encode_table(table);
  group.sandbox.store().put("orders", record);
  CHECK_THAT(group.join("a", wordy).status().trouble, contains("no room for another member"));
}

TEST_CASE("bad settings for shards are refused, with the cure") {
  leasehold::testing::Sandbox sandbox;
  const auto refusal = [&](const std::string& name, const leasehold::ShardOptions& options) {
    return error_from([&] { const leasehold::Shards shards{sandbox.open(), name, options}; });
  };
  CHECK_THAT(refusal("g", {}), contains("(0) is not from 1 to 131072"));
  CHECK_THAT(refusal("g", {.count = 4'000'000'000}), contains("is not from 1 to 131072"));
  CHECK_THAT(refusal("g", {.count = 1, .rebalance_after = -1s}), contains("rebalance_after (-1s)"));
  CHECK_THAT(refusal("g", {.count = 1, .value = "a\tb"}), contains("printable"));
  CHECK_THAT(refusal("G", {.count = 1}), contains("not a valid Lease name"));
  CHECK_THAT(refusal(std::string(64, 'g'), {.count = 1}), contains("over 63 characters"));
}

}  // namespace
}  // namespace test::sandboxed
