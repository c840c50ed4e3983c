// What all recipes have alike.

#include <leasehold/background_shards.hpp>
#include <leasehold/core/history.hpp>
#include <leasehold/diagnosis.hpp>
#include <leasehold/heartbeat.hpp>
#include <leasehold/membership.hpp>
#include <leasehold/observer.hpp>
#include <leasehold/semaphore.hpp>
#include <leasehold/shards.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "catch.hpp"

#include <boost/asio/use_future.hpp>

#include <sstream>

namespace test::likeness {
namespace {

using namespace leasehold;
using boost::asio::use_future;

template <class Result>
bool is_ready(const std::future<Result>& future) {
  return future.wait_for(0s) == std::future_status::ready;
}

TEST_CASE("every recipe runs on its store's executor") {
  testing::Sandbox sandbox;
  const auto store = sandbox.open();
  CHECK(Observer{store->lock("x")}.get_executor() == store->get_executor());
  CHECK(Heartbeat{store->lock("x")}.get_executor() == store->get_executor());
  CHECK(Membership{store->directory("")}.get_executor() == store->get_executor());
}

TEST_CASE("a slot can be awaited as a term can") {
  testing::Sandbox sandbox;
  sandbox.add_rival("x-slot-0");
  Semaphore semaphore{sandbox.open(), "x", 2, {}, {.logger = {LogLevel::off}}};
  auto first = semaphore.async_next_slot({}, use_future);
  semaphore.async_run([](auto) {});
  sandbox.advance(3s);
  const Slot slot = first.get();
  CHECK((slot.index == 1 && slot.term.valid()));

  auto second = semaphore.async_next_slot(slot.term, use_future);
  sandbox.advance(10s);
  CHECK_FALSE(is_ready(second));
  semaphore.step_down();
  sandbox.advance(10s);
  const Term later = second.get().term;
  CHECK(later > slot.term);

  auto never = semaphore.async_next_slot(later, use_future);
  semaphore.stop();
  CHECK_THROWS_AS(never.get(), boost::system::system_error);
}

TEST_CASE("a shard can be awaited as a term can") {
  testing::Sandbox sandbox;
  Shards member{sandbox.open(), "g", {.on_started = nullptr}, {.count = 2, .logger = {LogLevel::off}}};
  CHECK_THROWS_WITH(member.async_next_term(2, {}, use_future), contains("from 0 to 1"));
  auto first = member.async_next_term(1, {}, use_future);
  member.async_run([](auto) {});
  sandbox.advance(1s);
  const Term term = first.get();
  CHECK(term == member.term(1));

  auto next = member.async_next_term(1, term, use_future);
  auto never = member.async_next_term(0, member.term(0).value(), use_future);
  term.arm_watchdog(1s);
  sandbox.advance(5s);
  CHECK(next.get() > term);
  CHECK_FALSE(is_ready(never));
  member.stop();
  CHECK_THROWS_AS(never.get(), boost::system::system_error);
}

TEST_CASE("a thread can wait for a shard") {
  testing::Sandbox sandbox;
  const BackgroundShards member{sandbox.source(), "g", {.on_stopped = nullptr}, {.count = 2}};
  CHECK_FALSE(member.wait_for_term(1, 0s));
  CHECK_THROWS_WITH(member.wait_for_term(2, 0s), contains("from 0 to 1"));
  auto awaited = std::async(std::launch::async, [&] { return member.wait_for_term(1); });
  sandbox.advance(1s);
  CHECK(awaited.get() == member.term(1).value());
}

TEST_CASE("enums, a leader and an ending can be written to a stream") {
  std::ostringstream text;
  text << StopReason::released << ' ' << Cause::slow << ' ' << Errc::conflict << ' ' << LogLevel::off << ' '
       << Status::State::finished << ' ' << AfterLoss::end_run << ' ' << WithoutCoordination::fall_back << ' '
       << MemberChange::Kind::expired << ' ' << Finding::Verdict::failed << ' ' << Recipe::shards << ' '
       << core::LeaseKind::heartbeat << ' ' << core::Ending::witness << '\n'
       << Leader{} << ' ' << Leader{"a\n", "10.0.0.1"} << ' ' << TermEnd{.detail = "why"};
  CHECK(text.str() ==
        "released slow conflict off finished end_run fall_back expired failed shards heartbeat witness\n"
        R"x(nobody "a\x0a" ("10.0.0.1") released (stopped): why)x");
}

}  // namespace
}  // namespace test::likeness
