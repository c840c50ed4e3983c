#pragma once

#include <leasehold/coroutine.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <functional>
#include <type_traits>
#include <utility>

namespace leasehold {

namespace detail {
// It takes a std::function, since g++ 12 warns of a coroutine in a header that holds a local lambda.
template <class Result>
boost::asio::awaitable<Result> calling(std::function<Result()> function) {
  co_return function();
}
}  // namespace detail

/// Calls `function`, which may block, on `executor`, such as a thread pool's. Returns its result, or throws what it
/// did.
///
/// A cancellation waits for the call to return, so `function` may refer to the coroutine's variables, and a term's
/// guard covers it. Use this in place of `co_spawn` onto a pool, whose cancellation reads freed memory in Boost 1.81.
template <class Function>
[[nodiscard]] boost::asio::awaitable<std::invoke_result_t<Function&>> call_blocking(
    const boost::asio::any_io_executor& executor, Function function) {
  namespace asio = boost::asio;
  return asio::co_spawn(executor, detail::calling<std::invoke_result_t<Function&>>(std::move(function)),
                        asio::bind_cancellation_slot(asio::cancellation_slot{}, asio::use_awaitable));
}

}  // namespace leasehold
