#pragma once

#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/testing/sandbox.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/system/error_code.hpp>

#include <chrono>
#include <utility>

namespace leasehold::testing {

namespace detail {
LEASEHOLD_API void start_sleep(Sandbox& sandbox, const boost::asio::any_io_executor& executor,
                               std::chrono::nanoseconds delay,
                               boost::asio::any_completion_handler<void(boost::system::error_code)> handler);
}

/// Waits for `delay` on the sandbox's clock, as a steady_timer does on the real one. It completes on `executor`, which
/// is usually a recipe's, and with asio::error::operation_aborted if it is cancelled.
template <boost::asio::completion_token_for<void(boost::system::error_code)> Token>
auto async_sleep(Sandbox& sandbox, const boost::asio::any_io_executor& executor, std::chrono::nanoseconds delay,
                 Token&& token) {
  return boost::asio::async_initiate<Token, void(boost::system::error_code)>(
      [&sandbox, executor, delay](auto handler) { detail::start_sleep(sandbox, executor, delay, std::move(handler)); },
      token);
}

}  // namespace leasehold::testing
