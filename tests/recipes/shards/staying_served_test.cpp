// Where shards go when members crash, fail, withdraw and return.

#include "basics.hpp"
#include "recipes/shards/table_codec.hpp"
#include "sandboxed_group.hpp"

#include <algorithm>

namespace test::sandboxed {
namespace {

std::size_t owned_by(const Group& group, const std::string& identity) {
  return static_cast<std::size_t>(std::ranges::count(group.owners(), identity));
}

/// Runs the victim for `life`, and then leaves it dead for 4 s. Returns the shard-seconds that had no term.
std::size_t live_and_crash(Group& group, const std::string& identity, std::chrono::seconds life) {
  group.between_joins = {};
  group.join(identity);
  std::size_t unserved = 0;
  for (auto elapsed = 0s; elapsed < life + 4s; ++elapsed) {
    if (elapsed == life) {
      group.sandbox.crash(identity);
    }
    group.sandbox.advance(1s);
    unserved += owned_by(group, "");
  }
  return unserved;
}

TEST_CASE("the shards of a member that keeps crashing go to the others, and stay there") {
  const bool draws_identities = GENERATE(false, true);
  Group group{64};
  group.settle(4);
  group.sandbox.crash("old-3");
  std::vector<std::size_t> unserved(20);
  for (std::size_t life = 0; life < unserved.size(); ++life) {
    unserved[life] = live_and_crash(group, draws_identities ? "old-3-k3x9q2" + std::to_string(10 + life) : "old-3", 1s);
  }
  CHECK(unserved.front() == 5UL * 16);
  CHECK(std::count(unserved.begin() + 3, unserved.end(), 0) == 17);
  CHECK(group.shares() == Shares{21, 21, 22});
}

TEST_CASE("a member that crashes now and then waits longer each time, and is forgiven in the end") {
  Group group{64};
  group.settle(3);
  std::vector<bool> cost_shards;
  while (cost_shards.size() < 8) {
    cost_shards.push_back(live_and_crash(group, "flaky", 50s) > 0);
  }
  CHECK(cost_shards == std::vector{true, true, true, true, false, false, false, false});
  group.join("flaky");
  group.sandbox.advance(61s);
  CHECK(owned_by(group, "flaky") == 16);
  CHECK(group.table().members.back().setbacks == 3);
  group.sandbox.advance(16min);
  CHECK(group.table().members.back().setbacks == 0);
}

TEST_CASE("a lone member that keeps crashing gets its shards back all the same") {
  Group group{8};
  for (int life = 0; life < 5; ++life) {
    group.join("only");
    group.sandbox.advance(16s);
    CHECK(group.shares() == Shares{8});
    group.sandbox.crash("only");
  }
  group.join("only");
  group.sandbox.advance(16s);
  group.join("healthy");
  group.sandbox.advance(16s);
  CHECK(group.shares() == Shares{4, 4});
}

TEST_CASE("a member that withdraws drains, only follows, and gets its shards back when it rejoins") {
  Group group{30};
  auto& unfit = *group.settle(3).at(1);
  const auto before = group.owners();
  unfit.withdraw();
  group.sandbox.advance(5min);
  CHECK(group.shares() == Shares{15, 15});
  CHECK(group.stops == std::map<StopReason, std::size_t>{{StopReason::yielded, 10}});
  CHECK((unfit.status().withdrawn && unfit.status().healthy() && unfit.owner(0)));
  CHECK_THAT(to_prometheus(unfit.status()), contains("leasehold_shards_withdrawn{group=\"orders\"} 1\n"));
  unfit.rejoin();
  group.sandbox.advance(1s);
  CHECK(group.owners() == before);
  CHECK(group.sandbox.store().get("orders")->notes.size() == 1);
}

TEST_CASE("a member that starts withdrawn writes nothing") {
  Group group{4};
  auto& member = group.join("a", {.start_withdrawn = true});
  group.sandbox.advance(1min);
  CHECK_FALSE(group.sandbox.store().get("orders"));
  member.rejoin();
  group.sandbox.advance(1s);
  CHECK(group.shares() == Shares{4});
}

TEST_CASE("a shard that is given up, or whose watchdog expires, goes elsewhere and does not come back") {
  Group group{8};
  auto& member = *group.settle(2).front();
  const Shard shard = member.term(0) ? 0 : 7;
  GENERATE(true, false) ? member.give_up(shard) : member.term(shard)->arm_watchdog({});
  group.sandbox.advance(14s);
  CHECK(group.shares() == Shares{3, 5});
  group.sandbox.advance(1h);
  CHECK(group.shares() == Shares{4, 4});
  CHECK(group.owners()[shard] == "old-1");
  CHECK(group.starts == 2);
  CHECK(member.status().failures == 1);
}

TEST_CASE("with no other member, a shard that keeps failing rests longer each time") {
  Group group{2};
  auto& member = *group.settle(1).front();
  for (int tenths = 0; tenths < 1200; ++tenths) {
    member.give_up(0);
    member.give_up(2);
    group.sandbox.advance(100ms);
  }
  CHECK(group.starts == 12);
  group.sandbox.advance(15s);
  CHECK(group.shares() == Shares{2});
}

TEST_CASE("a failing shard finds the one member where it works, though all are on probation") {
  Group group{64};
  auto members = group.settle(3);
  live_and_crash(group, "healthy", 20s);
  group.sandbox.advance(15s);
  group.join("healthy");
  for (auto* broken : members) {
    broken->run_for_each(broken->get_executor(), [](Shard, const Term&) -> boost::asio::awaitable<void> {
      throw std::runtime_error{"the database is down"};
      co_return;
    });
  }
  group.sandbox.advance(3s);
  CHECK(owned_by(group, "healthy") == 64);
}

TEST_CASE("a probation that has been served is not served again after a stop by choice") {
  Group group{8};
  auto& member = *group.settle(2).front();
  member.give_up(member.term(0) ? 0 : 7);
  const bool has_served = GENERATE(true, false);
  group.sandbox.advance(has_served ? 20s : 0s);
  member.withdraw();
  group.sandbox.advance(3s);
  member.rejoin();
  group.sandbox.advance(3s);
  CHECK(group.shares() == (has_served ? Shares{4, 4} : Shares{8}));
}

TEST_CASE("a member with another count that is the first back from an outage leaves the group alone", "[rule-28]") {
  Group group{64};
  group.settle(2);
  group.join("stray", {.count = 32});
  std::vector<leasehold::Operation> cuts;
  for (const auto* identity : {"old-0", "old-1", "stray"}) {
    cuts.push_back(group.sandbox.partition(identity));
  }
  group.sandbox.advance(30s);
  cuts.pop_back();
  group.sandbox.advance(10s);
  cuts.clear();
  group.sandbox.advance(1min);
  CHECK(group.shares() == Shares{32, 32});

  group.sandbox.crash("old-0");
  group.sandbox.crash("old-1");
  group.sandbox.advance(35s);
  CHECK(group.table().count == 32);
}

TEST_CASE("after an outage each member gets its own shards back, whoever returns first") {
  Group group{600};
  group.settle(5);
  const auto before = group.owners();
  std::vector<leasehold::Operation> cuts;
  while (cuts.size() < 5) {
    cuts.push_back(group.sandbox.partition("old-" + std::to_string(cuts.size())));
  }
  group.sandbox.advance(GENERATE(12s, 60s));
  for (; !cuts.empty(); group.sandbox.advance(500ms)) {
    cuts.pop_back();
  }
  group.sandbox.advance(30s);
  CHECK(group.owners() == before);
  CHECK(group.starts == 600);
}

TEST_CASE("the shards of a member that died in an outage are held for it only briefly") {
  Group group{8};
  auto& survivor = *group.settle(2).front();
  auto cut = group.sandbox.partition("old-0");
  group.sandbox.crash("old-1");
  group.sandbox.advance(1min);
  cut = {};
  while (!survivor.status().in_session) {
    group.sandbox.advance(100ms);
  }
  group.sandbox.advance(10s);
  CHECK(group.shares() == Shares{8});

  const auto status = survivor.status();
  CHECK(status.last_session_end->cause == leasehold::Cause::unreachable);
  CHECK_THAT(group.log,
             contains("this member's terms: deadline_passed (unreachable)") && contains("half of their margin"));
  CHECK_THAT(to_prometheus(status),
             contains("leasehold_shards_session_end_causes_total{group=\"orders\",cause=\"unreachable\"} 1\n") &&
                 contains("leasehold_shards_renewal_margin_warnings_total{group=\"orders\"} 1\n") &&
                 contains("leasehold_shards_errors_total{group=\"orders\",kind="));
}

TEST_CASE("a lost session names its cause") {
  Group group{2};
  auto& member = *group.settle(1).front();
  SECTION("a pause") {
    auto pause = group.sandbox.pause("old-0");
    group.sandbox.advance(GENERATE(11s, 30s));
    pause = {};
    group.sandbox.advance();
    CHECK(member.status().last_session_end->cause == leasehold::Cause::stalled);
  }
  SECTION("a deleted table") {
    group.sandbox.store().erase("orders");
    group.sandbox.advance();
    CHECK_THAT(to_string(*member.status().last_session_end), contains("(deleted): the group's Lease was deleted"));
  }
}

TEST_CASE("members that restart under their names get their shards back") {
  Group group{64};
  auto members = group.settle(4);
  const auto before = group.owners();
  const bool all_are_down_at_once = GENERATE(false, true);
  const auto restart = [&](std::size_t index) {
    group.join("old-" + std::to_string(index));
    group.sandbox.advance(2s);
  };
  for (std::size_t index = 4; index-- > 0;) {
    members[index]->stop();
    group.sandbox.advance(3s);
    all_are_down_at_once ? void() : restart(index);
  }
  for (std::size_t index = 0; all_are_down_at_once && index < 4; ++index) {
    restart(index);
  }
  CHECK(group.owners() == before);
}

TEST_CASE("a Deployment's old names are not remembered for ever") {
  Group group{64};
  auto members = group.settle(4);
  for (std::size_t number = 0; number < 40; ++number) {
    members.push_back(&group.join("new-" + std::to_string(number)));
    members[number]->stop();
    group.sandbox.advance(3s);
  }
  CHECK(group.shares() == Shares{16, 16, 16, 16});
  CHECK(occurrences(group.sandbox.store().get("orders")->notes["placement"], "\n") <= 4);
}

TEST_CASE("a crowd is admitted in a few writes, and takes its shares in a few more") {
  const std::size_t settled = GENERATE(0U, 2U);
  Group group{1000};
  group.settle(settled);
  const auto writes = [&] {
    const auto record = group.sandbox.store().get("orders");
    return record ? std::get<0>(leasehold::core::detail::decode_table(*record)).writes : 0;
  };
  const auto before = writes();
  group.between_joins = 2ms;
  for (std::size_t number = settled; number < 100; ++number) {
    group.join("crowd-" + std::to_string(number));
  }
  group.sandbox.advance(settled == 0 ? 1s : 17s);
  CHECK(group.shares().count(10) == 100);
  CHECK(writes() - before <= 16);
  CHECK(group.table().members.back().value.starts_with("at-crowd-"));
}

TEST_CASE("eight members give at a time, and slow ones hold up the rest only briefly") {
  Group group{20 * 21};
  group.between_joins = {};
  std::vector<Term::Guard> guards;
  for (const auto* member : group.settle(20)) {
    for (Shard shard = 0; shard < 20 * 21; ++shard) {
      guards.push_back(member->term(shard).value_or(Term{}).keep());
    }
  }
  group.join("new", {.rebalance_after = 0s});
  group.sandbox.advance(1s);
  CHECK(group.draining() == 8);
  group.sandbox.advance(10s);
  CHECK(group.draining() == 20);
  guards.clear();
  group.sandbox.advance(5s);
  CHECK(group.shares().count(20) == 21);
}

TEST_CASE("newcomers do not wait long for a doorkeeper that has died") {
  Group group{20};
  group.settle(8);
  group.join("doorkeeper");
  group.sandbox.crash("doorkeeper");
  group.join("next");
  CHECK(group.table().members.size() == 9);
  group.sandbox.advance(6s);
  CHECK(group.table().members.size() == 10);
}

TEST_CASE("a member takes no line whose duration is not its session's", "[rule-30]") {
  Group group{4};
  auto& member = *group.settle(1).front();
  auto record = group.sandbox.store().get("orders").value();
  auto table = std::get<0>(leasehold::core::detail::decode_table(record));
  table.members.front().duration = 1s;
  record.notes["shards"] = encode_table(table);
  group.sandbox.store().put("orders", record);
  group.sandbox.advance();
  CHECK(member.status().terms_ended[StopReason::lease_changed] == 4);
}

TEST_CASE("publish() changes a member's value, for its later sessions too") {
  Group group{1};
  auto& member = *group.settle(1).front();
  member.publish("10.0.0.9:80");
  group.sandbox.advance();
  CHECK(member.owner(0)->value == "10.0.0.9:80");
  CHECK(group.starts == 0);
  group.sandbox.expire("orders");
  group.sandbox.advance(10s);
  CHECK(member.owner(0)->value == "10.0.0.9:80");
  CHECK_THAT(error_from([&] { member.publish("a\nb"); }), contains("printable"));
}

TEST_CASE("an operator drains a member, which stays out through a restart until that is undone") {
  Group group{12};
  auto& first = *group.settle(3).front();
  const auto before = group.owners();
  const auto lease = group.sandbox.lease("orders", "operator");
  const auto refusal = [&](const std::string& identity) { return error_from([&] { drain_member(lease, identity); }); };
  CHECK_THAT(refusal("old-9"), contains("has no member \"old-9\""));
  CHECK_FALSE(undo_drain(lease, "old-0"));

  drain_member(lease, "old-0");
  drain_member(lease, "old-0");
  group.sandbox.advance();
  CHECK(group.shares() == Shares{6, 6});
  CHECK_THAT(first.status().trouble, contains("drain --undo"));
  first.stop();
  group.join("old-0");
  group.sandbox.advance(1min);
  CHECK(group.shares() == Shares{6, 6});
  CHECK(group.table().drained == std::vector<std::string>{"old-0"});

  drain_member(lease, "old-1");
  CHECK_THAT(refusal("old-2"), contains("no other member could take"));
  CHECK((undo_drain(lease, "old-1") && undo_drain(lease, "old-0")));
  group.sandbox.advance(3s);
  CHECK(group.owners() == before);
}

TEST_CASE("a healthy member is not drained onto ones that are on probation") {
  Group group{8};
  auto& failing = *group.settle(2).front();
  failing.give_up(failing.term(0) ? 0 : 7);
  group.sandbox.advance(1s);
  const auto lease = group.sandbox.lease("orders", "operator");
  CHECK_THAT(error_from([&] { drain_member(lease, "old-1"); }), contains("is on probation"));
  drain_member(lease, "old-0");
}

TEST_CASE("a drain that the member does not heed times out, and stands") {
  Group group{2};
  group.settle(2);
  group.sandbox.crash("old-0");
  CHECK_THAT(error_from([&] { drain_member(group.sandbox.lease("orders", "operator"), "old-0", {.timeout = 100ms}); }),
             contains("The request stands"));
  group.sandbox.add_rival("billing");
  CHECK_THAT(error_from([&] { drain_member(group.sandbox.lease("billing", "operator"), "rival"); }),
             contains("belongs to an election"));
}

TEST_CASE("hints that make no sense, or do not fit, cost no term") {
  Group group{8};
  group.settle(2);
  auto record = group.sandbox.store().get("orders").value();
  record.notes["placement"] =
      "door\tzz\nclaim\t0\theld\t0-4294967295\tx\nclaim\t\t\t5,3\nsetbacks\t99999999999\t\nlater\tfield\n";
  group.sandbox.store().put("orders", record);
  group.sandbox.advance(1min);
  CHECK(group.starts == 0);

  const leasehold::core::detail::Hints hints{.setbacks = {{"older", 1}, {"newer", 2}},
                                             .claims = {{"a", 0, {}, {1, 2, 3, 7}}}};
  CHECK(encode_hints(hints, 100) == "setbacks\t2\tnewer\nsetbacks\t1\tolder\nclaim\t0\theld\t1-3,7\ta\n");
  CHECK(encode_hints(hints, 20) == "setbacks\t2\tnewer\n");
  CHECK(leasehold::core::detail::decode_hints(encode_hints(hints, 100), {.owners = std::vector<std::uint8_t>(8)}) ==
        hints);
}

}  // namespace
}  // namespace test::sandboxed
