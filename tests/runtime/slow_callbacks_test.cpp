// What the recipes in the background promise while the application's code is slow.

#include <leasehold/background_elector.hpp>
#include <leasehold/background_semaphore.hpp>
#include <leasehold/background_shards.hpp>
#include <leasehold/shards.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "quiet_options.hpp"

#include <atomic>
#include <latch>
#include <list>
#include <map>

namespace test::slow {
namespace {

using leasehold::BackgroundShards;
using leasehold::Shard;
using leasehold::StopReason;
using leasehold::Term;
using leasehold::testing::Sandbox;
using Reasons = std::map<StopReason, std::size_t>;

leasehold::ShardOptions group_of(std::uint32_t count) {
  return {.count = count, .rebalance_after = 1h, .logger = {.level = leasehold::LogLevel::off}};
}

/// Lets virtual time creep on, while the threads catch up.
bool comes_true(Sandbox& sandbox, const std::function<bool()>& condition) {
  return eventually([&] {
    sandbox.advance(50ms);
    return condition();
  });
}

/// A member that owns all of a settled group, and an heir that waits for its shards.
struct Succession {
  Succession(std::uint32_t count, const std::function<void(Shard, StopReason)>& on_stopped)
      : owner{sandbox.source("owner"), "g", group_of(count), {[this](Shard, const Term&) { ++started; }, on_stopped}},
        heir{sandbox.open("heir"), "g", group_of(count)} {
    REQUIRE(comes_true(sandbox, [&] { return started == count; }));
    sandbox.advance(10s);
    heir.async_run([](auto) {});
    sandbox.advance(1s);
  }

  Sandbox sandbox;
  std::atomic<std::uint32_t> started = 0;
  BackgroundShards owner;
  leasehold::Shards heir;
};

TEST_CASE("no shard is handed over before its on_stopped, for as long as the callbacks keep returning", "[rule-30]") {
  Reasons reasons;
  std::size_t too_late = 0;
  std::optional<Succession> group;
  group.emplace(500, [&](Shard shard, StopReason reason) {
    ++reasons[reason];
    group->sandbox.advance(100ms);
    too_late += group->heir.term(shard) ? 1U : 0U;
  });
  group->owner.stop();
  REQUIRE(eventually([&] { return group->owner.status().terms_ended[StopReason::released] == 500; }));
  group->owner.wait();
  CHECK(too_late == 0);
  CHECK(reasons == Reasons{{StopReason::released, 500}});
  group->sandbox.advance();
  CHECK(group->heir.status().owned == 500);
}

TEST_CASE("shards behind a callback that never returns go to another, and are not told released", "[rule-30]") {
  Reasons reasons;
  std::latch blocked{1};
  std::latch unblock{1};
  Succession group{5, [&](Shard, StopReason reason) {
                     if (++reasons[reason] == 1 && reason == StopReason::released) {
                       blocked.count_down();
                       unblock.wait();
                     }
                   }};
  group.owner.stop();
  blocked.wait();
  CHECK(eventually([&] { return group.owner.status().owned == 0; }));
  group.sandbox.advance(40s);
  CHECK(group.heir.status().owned == 5);
  unblock.count_down();
  group.owner.wait();
  CHECK(reasons == Reasons{{StopReason::released, 1}, {StopReason::drain_timed_out, 4}});
}

TEST_CASE("an elector whose on_stopped_leading has to wait is told what is true by then") {
  Sandbox sandbox;
  std::latch unblock{1};
  std::atomic<bool> blocked = false;
  std::optional<StopReason> told;
  const auto on_new_leader = [&](const std::string& leader) {
    if (leader == "me") {
      blocked = true;
      unblock.wait();
    }
  };
  leasehold::BackgroundElector elector{
      sandbox.lease("x"), {nullptr, [&](StopReason reason) { told = reason; }, on_new_leader}, me()};
  CHECK(comes_true(sandbox, [&] { return blocked && elector.leading(); }));
  elector.stop();
  CHECK(eventually([&] { return elector.status().last_end.has_value(); }));
  auto expected = StopReason::released;
  SECTION("the Lease is still renewed") { sandbox.advance(15s); }
  SECTION("the drain's time is up") {
    sandbox.advance(1min);
    expected = StopReason::drain_timed_out;
  }
  SECTION("the store is away") {
    const auto outage = sandbox.partition();
    sandbox.advance(11s);
    expected = StopReason::deadline_passed;
  }
  SECTION("the Lease is deleted") {
    sandbox.store().erase("x");
    sandbox.advance();
    expected = StopReason::lease_deleted;
  }
  unblock.count_down();
  elector.wait();
  CHECK(told.value() == expected);
}

TEST_CASE("a lost session signals every stop token, however many stop callbacks block") {
  constexpr std::uint32_t count = 1000;
  Sandbox sandbox;
  std::latch unblock{1};
  std::atomic<std::uint32_t> started = 0;
  std::atomic<std::uint32_t> signalled = 0;
  std::list<std::stop_callback<std::function<void()>>> stop_callbacks;
  const auto on_started = [&](Shard, const Term& term) {
    if (started < count) {
      stop_callbacks.emplace_back(term.stop_token(), [&] {
        ++signalled;
        unblock.wait();
      });
    }
    ++started;
  };
  const BackgroundShards member{sandbox.source(), "g", group_of(count), {on_started}};
  REQUIRE(comes_true(sandbox, [&] { return started == count; }));
  {
    const auto outage = sandbox.partition();
    sandbox.advance(10s);
    CHECK(eventually([&] { return signalled == count; }, 20s));
  }
  unblock.count_down();
}

TEST_CASE("behind a blocked callback, the news of one slot does not replace that of another") {
  Sandbox sandbox;
  std::latch unblock{1};
  std::mutex mutex;
  std::map<std::size_t, std::string> holders;
  std::atomic<std::size_t> calls = 0;
  const auto on_new_holder = [&](std::size_t index, const std::string& holder) {
    unblock.wait();
    const std::scoped_lock lock{mutex};
    holders[index] = holder;
    ++calls;
  };
  auto options = me();
  options.start_withdrawn = true;
  const leasehold::BackgroundSemaphore follower{sandbox.source(), "x", 3, {.on_new_holder = on_new_holder}, options};
  const auto give = [&](std::size_t index, const std::string& holder) {
    sandbox.store().put(leasehold::slot_lease_name("x", index), {.spec = {.holder = holder, .duration = 1h}});
    sandbox.advance();
  };
  sandbox.advance();
  for (int count = 0; count < 200; ++count) {
    give(0, "busy-" + std::to_string(count));
  }
  give(1, "one");
  give(2, "two");
  unblock.count_down();
  CHECK(eventually([&] {
    const std::scoped_lock lock{mutex};
    return holders.contains(2);
  }));
  const std::scoped_lock lock{mutex};
  CHECK(holders == std::map<std::size_t, std::string>{{0, "busy-199"}, {1, "one"}, {2, "two"}});
  CHECK(calls < 70);
}

}  // namespace
}  // namespace test::slow
