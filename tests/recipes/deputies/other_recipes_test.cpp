// Slots and shards that ride out, on virtual time.

#include <leasehold/semaphore.hpp>

#include "basics.hpp"
#include "recipes/shards/sandboxed_group.hpp"
#include "riders.hpp"

#include <list>

namespace test {
namespace {

TEST_CASE("slots ride out on each other's promises, and a lost holder's slot is freed after L", "[rule-32]") {
  leasehold::testing::Sandbox sandbox;
  std::list<leasehold::Semaphore> all;
  const auto join = [&](const std::string& identity) -> leasehold::Semaphore& {
    const leasehold::Options options{.identity = identity, .logger = {leasehold::LogLevel::off}, .ride_out = 10min};
    all.emplace_back(sandbox.open(identity), "x", 2, leasehold::SlotCallbacks{}, options).async_run([](const auto&) {});
    sandbox.advance(5s);
    return all.back();
  };
  const leasehold::Term first = join("a").slot().value().term;
  const leasehold::Term second = join("b").slot().value().term;
  {
    const auto outage = sandbox.outage();
    sandbox.advance(5min);
  }
  sandbox.advance(1min);
  CHECK(first.valid());
  CHECK(second.valid());

  const auto& waiter = join("c");
  sandbox.crash("a");
  sandbox.advance(15s);
  CHECK(waiter.slot());
}

leasehold::ShardOptions riding(const leasehold::Timings& timings) { return {.timings = timings, .ride_out = 10min}; }

void check_outage_and_then_crash(const leasehold::Timings& timings) {
  sandboxed::Group group{30};
  std::vector<leasehold::Shards*> members;
  for (const char* identity : {"a", "b", "c", "d", "e"}) {
    members.push_back(&group.join(identity, riding(timings)));
  }
  group.sandbox.advance(1min);
  const auto owners = group.owners();
  group.starts = 0;
  {
    const auto outage = group.sandbox.outage();
    group.sandbox.advance(5min);
    CHECK_THAT(to_prometheus(members.front()->status()), contains("leasehold_shards_on_promises{group=\"orders\"} 1"));
  }
  group.sandbox.advance(1min);
  CHECK(group.starts == 0);
  CHECK(group.owners() == owners);

  group.sandbox.crash("c");
  group.sandbox.advance(timings.lease_duration);
  CHECK(std::ranges::count(group.owners(), "") == 0);
}

TEST_CASE("an outage moves no shard, and a lost member's shards move after L", "[rule-31][rule-37]") {
  check_outage_and_then_crash({});
}

TEST_CASE("an outage moves no shard at short timings either", "[rule-37][long]") {
  check_outage_and_then_crash(quick_timings);
}

TEST_CASE("a new member says that a dead one's shards are in a long wait", "[rule-37]") {
  sandboxed::Group group{4};
  group.join("a", riding({}));
  group.join("b", riding({}));
  group.sandbox.advance(1min);
  group.sandbox.crash("a");
  group.sandbox.crash("b");
  group.join("c", riding({}));
  group.sandbox.advance(5min);
  CHECK(occurrences(group.log, R"(the member "a" has stopped renewing its session)") == 1);
}

TEST_CASE("a lone member that rides out has its shards back L after a crash", "[rule-37]") {
  sandboxed::Group group{4};
  group.join("a", riding({}));
  group.sandbox.advance(1min);
  group.sandbox.crash("a");
  group.join("a", riding({}));
  group.sandbox.advance(15s);
  CHECK(group.owners() == std::vector<std::string>(4, "a"));
}

TEST_CASE("members that ride out stop together at once, and leave no session behind", "[rule-38]") {
  sandboxed::Group group{8};
  std::vector<leasehold::Shards*> members;
  for (const char* identity : {"a", "b", "c"}) {
    members.push_back(&group.join(identity, riding({})));
  }
  group.sandbox.advance(1min);
  const auto sessions = group.table().members;
  std::ranges::for_each(members, &leasehold::Shards::stop);
  group.sandbox.advance(1s);
  CHECK(group.finished == 3);
  for (const auto& session : sessions) {
    CHECK_FALSE(group.sandbox.store().get(session.lease));
  }
}

}  // namespace
}  // namespace test
