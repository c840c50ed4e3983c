#include <leasehold/elector.hpp>
#include <leasehold/testing/manual_clock.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "catch.hpp"
#include "quiet_options.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include <future>

namespace test::embedding {
namespace {

namespace asio = boost::asio;
using leasehold::Term;
using leasehold::testing::Sandbox;
using State = leasehold::Status::State;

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
