#pragma once

#include <leasehold/core/printing.hpp>
#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/term.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/async_result.hpp>

#include <chrono>
#include <cstdint>
#include <exception>
#include <string_view>
#include <utility>

// After <utility>, which Boost 1.81's header needs and does not include.
#include <boost/asio/awaitable.hpp>

namespace leasehold {

/// What becomes of a coroutine when a stop by choice begins. When its term ends, it is cancelled in any case.
enum class OnStop : std::uint8_t {
  cancel,  ///< It is cancelled at once, wherever it waits.
  /// It may finish what it has begun, for up to drain_timeout. It must heed the stop token, as idle_for() does.
  finish,
};

/// The enumerator's name.
constexpr std::string_view to_string(OnStop value) { return value == OnStop::cancel ? "cancel" : "finish"; }

namespace detail {
LEASEHOLD_API void start_while_leading(const boost::asio::any_io_executor& executor, Term term,
                                       boost::asio::awaitable<void> work, OnStop on_stop,
                                       boost::asio::any_completion_handler<void(std::exception_ptr, bool)> handler);
}

/// Runs `work` on a strand of `executor` for as long as `term` lasts, and holds back the release until it has ended.
///
/// `work` gets a terminal cancellation when the term ends, when this is cancelled, and as `on_stop` says. This
/// completes, never inline, once `work` has ended: with true if it returned, with false if the term's end aborted it
/// or kept it from starting, and otherwise with what it threw.
template <boost::asio::completion_token_for<void(std::exception_ptr, bool)> Token>
auto async_while_leading(const boost::asio::any_io_executor& executor, const Term& term,
                         boost::asio::awaitable<void> work, OnStop on_stop, Token&& token) {
  return boost::asio::async_initiate<Token, void(std::exception_ptr, bool)>(
      [executor, term, on_stop](auto handler, boost::asio::awaitable<void> started) {
        detail::start_while_leading(executor, term, std::move(started), on_stop, std::move(handler));
      },
      token, std::move(work));
}

/// The same, with OnStop::cancel.
template <boost::asio::completion_token_for<void(std::exception_ptr, bool)> Token>
auto async_while_leading(const boost::asio::any_io_executor& executor, const Term& term,
                         boost::asio::awaitable<void> work, Token&& token) {
  return async_while_leading(executor, term, std::move(work), OnStop::cancel, std::forward<Token>(token));
}

/// Waits for `time` between two pieces of work, and returns whether another may start. It returns false as soon as a
/// stop begins or the term is lost. It counts on the term's clock, which in a testing::Sandbox is virtual.
[[nodiscard]] LEASEHOLD_API boost::asio::awaitable<bool> idle_for(Term term, std::chrono::nanoseconds time);

}  // namespace leasehold
