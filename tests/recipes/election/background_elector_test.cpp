#include <leasehold/background_elector.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "quiet_options.hpp"

#include <atomic>
#include <csignal>
#include <future>
#include <latch>
#include <thread>

namespace test::embedding {
namespace {

using leasehold::BackgroundElector;
using leasehold::StopReason;
using leasehold::Term;
using leasehold::testing::Sandbox;
using State = leasehold::Status::State;

void await_stop(const Term& term) {
  std::latch stopped{1};
  const std::stop_callback on_stop{term.stop_token(), [&] { stopped.count_down(); }};
  stopped.wait();
}

/// Holds a callback up until the test lets it go.
struct Block {
  void here() {
    entered.count_down();
    released.wait();
  }

  std::latch entered{1};
  std::latch released{1};
};

TEST_CASE("a BackgroundElector starts in one statement, and its destructor releases") {
  Sandbox sandbox;
  std::vector<StopReason> reasons;
  {
    const BackgroundElector elector{
        sandbox.lease("x"), {.on_stopped_leading = [&](StopReason why) { reasons.push_back(why); }}, me()};
    CHECK(elector.wait_for_term().value().valid());
    sandbox.add_rival("x");
    CHECK(elector.leading());
    CHECK(elector.leader().identity == "me");
  }
  CHECK(reasons == std::vector{StopReason::released});
  CHECK(sandbox.holder("x") == "rival");
}

TEST_CASE("a blocked callback costs no term, and holds back the release") {
  Sandbox sandbox;
  Block block;
  leasehold::Callbacks callbacks;
  const bool at_start = GENERATE(true, false);
  if (at_start) {
    callbacks.on_started_leading = [&](const Term&) { block.here(); };
  } else {
    callbacks.on_stopped_leading = [&](StopReason) { block.here(); };
  }
  BackgroundElector elector{sandbox.lease("x"), callbacks, me()};
  sandbox.add_rival("x");
  sandbox.advance(10min);
  CHECK(elector.status().counters.terms_started == 1);
  elector.stop();
  block.entered.wait();
  sandbox.advance(19s);  // Past the lease duration, and within the drain's time-out.
  CHECK(sandbox.holder("x") == "me");
  block.released.count_down();
  elector.wait();
  CHECK(sandbox.holder("x") == "rival");
}

TEST_CASE("a term that ends behind a blocked callback is never told of, and the elector is unhealthy meanwhile") {
  Sandbox sandbox;
  Block block;
  std::atomic<int> told = 0;
  BackgroundElector elector{sandbox.lease("x"),
                            {[&](const Term&) { ++told; }, [&](StopReason) { ++told; },
                             [&](const std::string& leader) { leader == "me" ? block.here() : void(); }},
                            me()};
  sandbox.add_rival("x");
  sandbox.advance(21s);
  CHECK_THAT(elector.status().stuck, contains("on_started_leading has waited"));
  sandbox.expire("x");
  block.released.count_down();
  elector.stop();
  elector.wait();
  CHECK(told == 0);
}

TEST_CASE("an elector that is destroyed by its own callback does not release under work that was never stopped") {
  Sandbox sandbox;
  std::optional<BackgroundElector> elector;
  Block block;
  Term term;
  const auto destroy = [&](const Term& started) {
    term = started;
    block.here();
    elector.reset();
  };
  elector.emplace(sandbox.lease("x"), leasehold::Callbacks{destroy, [](StopReason) {}}, me());
  block.entered.wait();
  block.released.count_down();
  REQUIRE(eventually([&] { return !term.valid(); }));
  sandbox.add_rival("x");
  CHECK(eventually([&] {
    const auto before = sandbox.store().get("x").value().spec;
    sandbox.advance(1s);
    REQUIRE((sandbox.holder("x") == "me" ||
             sandbox.store().get("x").value().spec.acquire_time >= before.renew_time.value() + 15s));
    return sandbox.holder("x") == "rival";
  }));
}

TEST_CASE("a follower that has just named itself stops with no need for time to pass") {
  Sandbox sandbox;
  sandbox.add_rival("x", "rival", 5);
  {
    const BackgroundElector elector{sandbox.lease("x"), {}, {.priority = 1}};
    sandbox.advance(15s);
    CHECK(sandbox.store().get("x").value().successor);
  }
  CHECK_FALSE(sandbox.store().get("x").value().successor);
}

TEST_CASE("a wait for a term ends with a time-out, a stop token, the run or a term") {
  Sandbox sandbox;
  sandbox.add_rival("x");
  BackgroundElector elector{sandbox.lease("x"), {}, me()};
  CHECK_FALSE(elector.wait_for_term(1ms));
  std::stop_source source;
  auto waiting = std::async(std::launch::async, [&] { return elector.wait_for_term(source.get_token()).has_value(); });
  bool leads = false;
  SECTION("the token") { source.request_stop(); }
  SECTION("the run") { elector.stop(); }
  SECTION("a term") {
    sandbox.expire("x");
    leads = true;
  }
  CHECK(waiting.get() == leads);
}

TEST_CASE("a stop token wins over a term, so that a worker's loop ends while leading") {
  Sandbox sandbox;
  const BackgroundElector elector{sandbox.lease("x"), {}, me()};
  std::stop_source source;
  CHECK(elector.wait_for_term(source.get_token()));
  source.request_stop();
  CHECK_FALSE(elector.wait_for_term(source.get_token()));
  CHECK(elector.leading());
}

TEST_CASE("work runs once in each term, drains before the release, and takes no signal") {
  Sandbox sandbox;
  std::atomic<int> runs = 0;
  std::atomic<int> drained_while_leading = 0;
  std::atomic<bool> takes_signals = false;
  {
    BackgroundElector elector{sandbox.lease("x"), {}, me()};
    elector.run_while_leading([&](const Term& term) {
      sigset_t blocked{};
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      takes_signals = sigismember(&blocked, SIGTERM) == 0;
      ++runs;
      await_stop(term);
      drained_while_leading += term.valid() ? 1 : 0;
    });
    REQUIRE(eventually([&] { return runs == 1; }));
    sandbox.expire("x");
    REQUIRE(eventually([&] { return runs == 2; }));
  }
  CHECK(runs == 2);
  CHECK(drained_while_leading == 1);
  CHECK_FALSE(takes_signals);
  CHECK(sandbox.holder("x").empty());
}

TEST_CASE("what the work or a callback throws ends the run, is logged, and comes out of wait()") {
  Sandbox sandbox;
  std::string log;
  const auto die = [](const auto&) { throw std::runtime_error{"it died"}; };
  const bool in_stopped = GENERATE(false, true);
  BackgroundElector elector{
      sandbox.lease("x"),
      in_stopped ? leasehold::Callbacks{.on_stopped_leading = die} : leasehold::Callbacks{},
      {.identity = "me", .logger = {.hook = [&](const auto& entry) { log += to_string(entry); }}}};
  elector.run_while_leading(die);
  CHECK_THROWS_WITH(elector.wait(), "it died");
  CHECK_THAT(log, contains("threw \"it died\""));
  CHECK_FALSE(elector.status().healthy());
  CHECK(sandbox.holder("x") == (in_stopped ? "me" : ""));
}

TEST_CASE("a BackgroundElector can be destroyed by its own work, but not waited for") {
  Sandbox sandbox;
  std::promise<bool> refused;
  auto elector = std::make_unique<BackgroundElector>(sandbox.lease("x"), leasehold::Callbacks{}, me());
  std::latch added{1};
  elector->run_while_leading([&](const Term&) {
    added.wait();
    try {
      elector->wait();
    } catch (const std::system_error&) {
      elector.reset();
      refused.set_value(true);
    }
  });
  added.count_down();
  CHECK(refused.get_future().get());
  CHECK(eventually([&] { return sandbox.holder("x").empty(); }));
}

TEST_CASE("an unfit replica withdraws, follows, and rejoins") {
  Sandbox sandbox;
  BackgroundElector elector{sandbox.lease("x"), {}, me()};
  sandbox.advance();
  elector.withdraw();
  sandbox.advance(10min);
  CHECK(sandbox.holder("x").empty());
  CHECK(elector.status().state == State::withdrawn);
  CHECK(elector.status().counters.terms_ended.at(StopReason::yielded) == 1);

  sandbox.add_rival("x");
  elector.set_priority(5);
  sandbox.advance(10min);
  CHECK(elector.leader().identity == "rival");
  elector.rejoin();
  sandbox.advance(14s);
  CHECK_FALSE(elector.leading());
  sandbox.advance(2s);
  CHECK(elector.leading());
}

TEST_CASE("a wedged worker loses the Lease to its watchdog") {
  Sandbox sandbox;
  const BackgroundElector elector{sandbox.lease("x"), {}, me()};
  sandbox.add_rival("x");
  const Term term = elector.term();
  const bool guarded = GENERATE(false, true);
  const auto guard = guarded ? term.keep() : Term::Guard{};
  for (int count = 0; count < 10; ++count) {
    term.arm_watchdog(1500ms);
    sandbox.advance(1499ms);
  }
  term.disarm_watchdog();
  sandbox.advance(1min);
  term.arm_watchdog(300ms);
  CHECK(term.remaining() == 300ms);
  sandbox.advance(300ms);
  CHECK(term.stop_token().stop_requested());
  term.arm_watchdog(1h);
  CHECK_FALSE(term.valid());
  CHECK(elector.status().counters.terms_ended.at(StopReason::watchdog_expired) == 1);
  CHECK(sandbox.holder("x") == (guarded ? "me" : "rival"));
  sandbox.advance(21s);
  CHECK(sandbox.holder("x") == "rival");
  CHECK(elector.status().healthy() == !guarded);
}

}  // namespace
}  // namespace test::embedding
