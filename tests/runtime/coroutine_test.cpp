#include <leasehold/blocking.hpp>
#include <leasehold/testing/manual_term.hpp>

#include "catch.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <latch>

namespace test::embedding {
namespace {

namespace asio = boost::asio;
using leasehold::testing::ManualTerm;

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

asio::awaitable<void> patient_work(leasehold::Term term, asio::steady_timer& publishing) {
  CHECK_FALSE(co_await leasehold::idle_for(term, 1h));
  co_await publishing.async_wait(asio::use_awaitable);
}

TEST_CASE("with OnStop::finish, a stop ends only idle_for(), and the term's end cancels the rest") {
  asio::io_context io;
  ManualTerm leadership;
  asio::steady_timer publishing{io, 24h};
  bool is_over = false;
  leasehold::async_while_leading(
      io.get_executor(), leadership.term(), patient_work(leadership.term(), publishing), leasehold::OnStop::finish,
      [&](const std::exception_ptr& failure, bool returned) { is_over = !failure && !returned; });
  io.poll();
  leadership.begin_stop();
  io.poll();
  CHECK((!is_over && !leadership.drained()));
  leadership.end();
  io.poll();
  CHECK((is_over && leadership.drained()));
}

asio::awaitable<void> querying_work(asio::any_io_executor pool, std::latch& answered) {
  const std::string query(100, 'q');
  for (;;) {
    const auto size = co_await leasehold::call_blocking(pool, [&] {
      answered.wait();
      return query.size();
    });
    CHECK(size == 100);
  }
}

TEST_CASE("a coroutine that is cancelled while it calls a thread pool waits for the call") {
  asio::io_context io;
  asio::thread_pool pool{1};
  ManualTerm leadership;
  std::latch answered{1};
  leasehold::async_while_leading(io.get_executor(), leadership.term(), querying_work(pool.get_executor(), answered),
                                 [](const std::exception_ptr& failure, bool) { CHECK_FALSE(failure); });
  io.poll();
  leadership.end();
  // Delivered while the pool is busy, the cancellation of a co_spawn would outlive its target in Boost 1.81.
  if (GENERATE(false, true)) {
    io.poll();
  }
  CHECK_FALSE(leadership.drained());
  answered.count_down();
  io.run();
  CHECK(leadership.drained());
}

}  // namespace
}  // namespace test::embedding
