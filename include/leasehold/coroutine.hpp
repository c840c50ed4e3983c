#pragma once

#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/term.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/async_result.hpp>

#include <exception>
#include <utility>

// After <utility>, which Boost 1.81's header needs and does not include.
#include <boost/asio/awaitable.hpp>

namespace leasehold {

namespace detail {
LEASEHOLD_API void start_while_leading(const boost::asio::any_io_executor& executor, Term term,
                                       boost::asio::awaitable<void> work,
                                       boost::asio::any_completion_handler<void(std::exception_ptr, bool)> handler);
}

/// Runs `work` on a strand of `executor` for as long as `term` lasts, and holds back the release until it has ended.
///
/// When a stop begins or the term is lost, `work` gets a terminal cancellation, as it does if this is cancelled. This
/// completes, never inline, once `work` has ended: with true if it returned, with false if the term's end aborted it
/// or kept it from starting, and otherwise with what it threw.
template <boost::asio::completion_token_for<void(std::exception_ptr, bool)> Token>
auto async_while_leading(const boost::asio::any_io_executor& executor, const Term& term,
                         boost::asio::awaitable<void> work, Token&& token) {
  return boost::asio::async_initiate<Token, void(std::exception_ptr, bool)>(
      [executor, term](auto handler, boost::asio::awaitable<void> started) {
        detail::start_while_leading(executor, term, std::move(started), std::move(handler));
      },
      token, std::move(work));
}

}  // namespace leasehold
