#include <leasehold/background_elector.hpp>
#include <leasehold/background_observer.hpp>
#include <leasehold/coroutine.hpp>
#include <leasehold/elector.hpp>
#include <leasehold/observer.hpp>
#include <leasehold/testing/manual_clock.hpp>
#include <leasehold/testing/manual_term.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <atomic>
#include <csignal>
#include <future>
#include <latch>
#include <thread>

namespace test::embedding {
namespace {

namespace asio = boost::asio;
using leasehold::BackgroundElector;
using leasehold::StopReason;
using leasehold::Term;
using leasehold::testing::ManualTerm;
using leasehold::testing::Sandbox;
using State = leasehold::Status::State;

leasehold::Options me() { return {.identity = "me", .logger = {.level = leasehold::LogLevel::off}}; }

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

TEST_CASE("the sandbox tells unnamed replicas apart, and refuses a name that it does not know") {
  Sandbox sandbox;
  const BackgroundElector first{sandbox.lease("x"), {}, me()};
  sandbox.advance();
  const BackgroundElector second{sandbox.lease("x"), {}, {.identity = "other"}};
  sandbox.expire("x");
  CHECK(second.leading());
  CHECK_THAT(error_from([&] { static_cast<void>(sandbox.partition("me")); }), contains("not the elector's identity"));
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

TEST_CASE("an observer finds the leader and its value, and never writes") {
  Sandbox sandbox;
  std::vector<leasehold::Leader> seen;
  leasehold::Observer observer{sandbox.lock("x", "observer"), [&](const auto& leader) { seen.push_back(leader); }};
  auto run = observer.async_run(asio::use_future);
  const leasehold::BackgroundObserver other{sandbox.lease("x", "other")};
  sandbox.advance(1min);
  CHECK_FALSE(sandbox.store().get("x"));
  {
    BackgroundElector elector{sandbox.lease("x"), {}, {.identity = "me", .value = "10.0.0.1:80"}};
    CHECK(other.wait_for_leader(1min).value == "10.0.0.1:80");
    sandbox.advance();
    elector.publish("10.0.0.2:80");
    sandbox.advance();
    CHECK(observer.leader().value == "10.0.0.2:80");
    CHECK_THAT(error_from([&] { elector.publish(std::string(1025, 'x')); }), contains("1024"));
  }
  sandbox.advance(1min);
  CHECK(seen == std::vector<leasehold::Leader>{{"me", "10.0.0.1:80"}, {"me", "10.0.0.2:80"}, {}});
  CHECK(sandbox.holder("x").empty());
  observer.stop();
  CHECK_NOTHROW(run.get());
}

TEST_CASE("the next term can be awaited, and the wait cancelled") {
  Sandbox sandbox;
  leasehold::Elector elector{sandbox.lock("x"), {}, me()};
  auto first = elector.async_next_term({}, asio::use_future);
  elector.async_run([](auto) {});
  const Term term = first.get();
  CHECK(elector.async_next_term({}, asio::use_future).get().token() == term.token());

  asio::cancellation_signal signal;
  boost::system::error_code cancelled;
  auto second = elector.async_next_term(term, asio::use_future);
  elector.async_next_term(
      term, asio::bind_cancellation_slot(signal.slot(), [&](auto error, const Term&) { cancelled = error; }));
  signal.emit(asio::cancellation_type::terminal);
  sandbox.advance(1min);
  CHECK(cancelled == asio::error::operation_aborted);
  CHECK(second.wait_for(0s) == std::future_status::timeout);
  sandbox.expire("x");
  CHECK(second.get().token() > term.token());

  auto third = elector.async_next_term(elector.term(), asio::use_future);
  elector.stop();
  CHECK_THROWS_AS(third.get(), boost::system::system_error);
}

/// Waits to be cancelled, and then for `cleaning`.
asio::awaitable<void> tidy_work(asio::steady_timer& cleaning) {
  asio::steady_timer timer{co_await asio::this_coro::executor, 24h};
  std::exception_ptr aborted;
  try {
    co_await timer.async_wait(asio::use_awaitable);
  } catch (...) {
    aborted = std::current_exception();
  }
  co_await asio::this_coro::reset_cancellation_state();
  try {
    co_await cleaning.async_wait(asio::use_awaitable);
  } catch (...) {
    std::rethrow_exception(aborted);
  }
}

asio::awaitable<void> quick_work(bool fails) {
  if (fails) {
    throw std::runtime_error{"it died"};
  }
  co_return;
}

/// Ends as `a || b` does when both are aborted.
asio::awaitable<void> branching_work(asio::steady_timer& timer) {
  try {
    co_await timer.async_wait(asio::use_awaitable);
  } catch (...) {
    throw asio::multiple_exceptions{std::current_exception()};
  }
}

TEST_CASE("a coroutine is cancelled when its term ends, and awaited before the release") {
  asio::io_context io;
  ManualTerm leadership;
  asio::steady_timer cleaning{io, 24h};
  asio::cancellation_signal signal;
  std::string outcome;
  const auto start = [&](asio::awaitable<void> work) {
    const auto done = [&](const std::exception_ptr& failure, bool returned) {
      outcome = std::string{failure ? "threw" : ""} + (returned ? "returned" : "") + ".";
    };
    leasehold::async_while_leading(io.get_executor(), leadership.term(), std::move(work),
                                   asio::bind_cancellation_slot(signal.slot(), done));
    io.poll();
  };
  SECTION("work that waits") {
    start(tidy_work(cleaning));
    const bool by_caller = GENERATE(false, true);
    by_caller ? signal.emit(asio::cancellation_type::terminal) : leadership.begin_stop();
    io.poll();
    CHECK_FALSE(leadership.drained());
    CHECK(cleaning.cancel() == 1);
    io.poll();
    CHECK(outcome == (by_caller ? "threw." : "."));
  }
  SECTION("work that returns or throws") {
    const bool fails = GENERATE(false, true);
    start(quick_work(fails));
    CHECK(outcome == (fails ? "threw." : "returned."));
  }
  SECTION("work with branches") {
    start(branching_work(cleaning));
    leadership.end();
    io.poll();
    CHECK(outcome == ".");
  }
  SECTION("work that comes too late") {
    leadership.end();
    start(quick_work(true));
    CHECK(outcome == ".");
  }
  CHECK(leadership.drained());
}

TEST_CASE("a ManualTerm follows its own clock") {
  ManualTerm leadership{7, 10s};
  const Term term = leadership.term();
  leadership.advance(9s);
  leadership.renew();
  leadership.advance(9s);
  CHECK((term.token() == 7 && term.remaining() == 1s));
  leadership.advance(1s);
  leadership.renew();
  CHECK((!term.valid() && term.stop_token().stop_requested()));
}

TEST_CASE("health fails for a stuck elector, and not for a follower or an outage") {
  asio::io_context io;
  const auto clock = std::make_shared<leasehold::testing::ManualClock>();
  leasehold::testing::MemoryStore store{clock};
  leasehold::Elector elector{store.lock(io.get_executor(), "x"), {}, me()};
  CHECK(elector.status().state == State::not_started);
  elector.async_run([](auto) {});
  io.poll();
  CHECK(elector.status().state == State::leading);
  SECTION("an outage") {
    const auto cut = store.partition();
    for (int second = 0; second < 600; ++second) {
      clock->advance(1s);
      io.poll();
    }
    const auto status = elector.status();
    CHECK((status.healthy() && status.state == State::following));
    CHECK_THAT(status.trouble, contains("partitioned"));
    CHECK(status.counters.errors.at(leasehold::Errc::timed_out) > 0);
    CHECK(status.counters.slow_paths > 0);
  }
  SECTION("an executor that nobody runs") {
    clock->advance(17s);
    CHECK((elector.status().healthy() && !elector.status().leading()));
    clock->advance(1s);
    CHECK_THAT(elector.status().stuck, contains("due to run 16s ago"));
  }
}

}  // namespace
}  // namespace test::embedding
