#include <leasehold/background_elector.hpp>
#include <leasehold/coroutine.hpp>
#include <leasehold/semaphore.hpp>
#include <leasehold/shards.hpp>
#include <leasehold/testing/sandbox.hpp>
#include <leasehold/testing/sleep.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "quiet_options.hpp"

#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <list>

namespace test::embedding {
namespace {

using leasehold::BackgroundElector;
using leasehold::testing::Sandbox;

TEST_CASE("the sandbox tells unnamed replicas apart, and refuses a name that it does not know") {
  Sandbox sandbox;
  const BackgroundElector first{sandbox.lease("x"), {}, me()};
  sandbox.advance();
  const BackgroundElector second{sandbox.lease("x"), {}, {.identity = "other"}};
  sandbox.expire("x");
  CHECK(second.leading());
  CHECK_THAT(error_from([&] { static_cast<void>(sandbox.partition("me")); }), contains("not the elector's identity"));
}

TEST_CASE("a replica that crashes leaves its Lease to expire, with no callback, and can be restarted") {
  Sandbox sandbox;
  std::atomic<int> stops = 0;
  std::optional<BackgroundElector> elector;
  elector.emplace(sandbox.lease("x", "me"), leasehold::Callbacks{nullptr, [&](auto) { ++stops; }}, me());
  const auto term = elector->wait_for_term().value();
  sandbox.add_rival("x");
  const auto pause = GENERATE(false, true) ? sandbox.pause("me") : leasehold::Operation{};
  sandbox.crash("me");
  CHECK((!term.valid() && term.stop_token().stop_requested()));
  elector.emplace(sandbox.lease("x", "me"), leasehold::Callbacks{}, me());
  sandbox.advance(14s);
  CHECK((sandbox.holder("x") == "me" && !elector->leading() && stops == 0));
  sandbox.crash("rival");
  sandbox.advance(2s);
  CHECK(elector->leading());
}

TEST_CASE("a replica that is paused hears nothing, though its term runs out") {
  Sandbox sandbox;
  const BackgroundElector elector{sandbox.lease("x"), {}, me()};
  const auto term = elector.wait_for_term().value();
  sandbox.add_rival("x");
  {
    const auto pause = sandbox.pause();
    sandbox.advance(16s);
    CHECK(sandbox.holder("x") == "rival");
    CHECK((!term.valid() && !term.stop_token().stop_requested()));
  }
  sandbox.advance();
  CHECK(term.stop_token().stop_requested());
  CHECK(elector.status().last_end->cause == leasehold::Cause::stalled);
}

TEST_CASE("expire() ends every term of a group, or of a semaphore") {
  Sandbox sandbox;
  std::list<leasehold::Shards> members;
  for (int count = 0; count < 2; ++count) {
    members.emplace_back(sandbox.open(), "g", leasehold::ShardOptions{.count = 2, .logger = me().logger})
        .async_run([](auto) {});
  }
  leasehold::Semaphore semaphore{sandbox.open(), "s", 2, {}, me()};
  semaphore.async_run([](auto) {});
  sandbox.advance(5s);
  sandbox.expire("g");
  for (const auto& member : members) {
    CHECK(member.status().terms_ended.at(leasehold::StopReason::deadline_passed) == 1);
  }
  const auto term = semaphore.slot().value().term;
  sandbox.expire("s");
  CHECK_FALSE(term.valid());
  CHECK_THAT(error_from([&] { sandbox.expire("h"); }), contains("no Lease, group or semaphore \"h\""));
}

TEST_CASE("a timer can bring a fault about, but not advance the time") {
  Sandbox sandbox;
  const BackgroundElector elector{sandbox.lease("x", "me"), {}, me()};
  const auto fault = sandbox.after(2s, [&] {
    sandbox.crash(sandbox.holder("x"));
    sandbox.add_rival("x");
  });
  sandbox.advance(20s);
  CHECK(sandbox.holder("x") == "rival");
  CHECK_THAT(error_from([&] { sandbox.crash("ME"); }), contains(R"(has: "me" "rival")"));
  const auto mistake = sandbox.after(1s, [&] { sandbox.advance(1s); });
  CHECK_THAT(error_from([&] { sandbox.advance(1s); }), contains("cannot be advanced from a timer"));
}

TEST_CASE("a timer runs on the sandbox's clock, unless it is cancelled") {
  Sandbox sandbox;
  std::vector<std::chrono::nanoseconds> rang;
  const auto timer = sandbox.after(1h, [&] { rang.push_back(sandbox.elapsed()); });
  static_cast<void>(sandbox.after(1min, [&] { rang.push_back(sandbox.elapsed()); }));
  sandbox.advance(2h);
  CHECK(rang == std::vector<std::chrono::nanoseconds>{1h});
}

boost::asio::awaitable<void> count_minutes(Sandbox& sandbox, int& minutes) {
  for (;; ++minutes) {
    co_await leasehold::testing::async_sleep(sandbox, co_await boost::asio::this_coro::executor, 1min,
                                             boost::asio::use_awaitable);
  }
}

TEST_CASE("a coroutine sleeps on the sandbox's clock, until its term ends") {
  Sandbox sandbox;
  leasehold::Elector elector{sandbox.lock("x")};
  elector.async_run([](auto) {});
  sandbox.advance();
  int minutes = 0;
  auto returned = leasehold::async_while_leading(elector.get_executor(), elector.term(),
                                                 count_minutes(sandbox, minutes), boost::asio::use_future);
  sandbox.advance(5min);
  elector.stop();
  CHECK_FALSE(returned.get());
  CHECK(minutes == 5);
}

}  // namespace
}  // namespace test::embedding
