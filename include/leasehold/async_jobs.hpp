#pragma once

// Jobs and schedules for coroutines. Each runs on its elector's executor, and so must not block.

#include <leasehold/coroutine.hpp>
#include <leasehold/elector.hpp>
#include <leasehold/jobs.hpp>

#include <exception>
#include <functional>
#include <string>
#include <utility>

namespace leasehold {

namespace detail {
LEASEHOLD_API void start_once(Elector& elector, const std::string& key,
                              std::function<boost::asio::awaitable<void>(Term)> work,
                              boost::asio::any_completion_handler<void(std::exception_ptr, bool)> handler);
}

/// Runs `elector`, in place of async_run(), until the job for `key` is done, by this replica or another.
///
/// `work` is cancelled when its term ends. That run does not count, and a later term starts another. This completes,
/// never inline, with true if `work` did the job, with false if another replica did, or with what `work` threw. After
/// a cancellation or stop() it completes with asio::error::operation_aborted. Throws Error for a bad key.
template <boost::asio::completion_token_for<void(std::exception_ptr, bool)> Token>
auto async_run_once(Elector& elector, std::string key, std::function<boost::asio::awaitable<void>(Term)> work,
                    Token&& token) {
  return boost::asio::async_initiate<Token, void(std::exception_ptr, bool)>(
      [&elector, key = std::move(key), work = std::move(work)](auto handler) {
        detail::start_once(elector, key, work, std::move(handler));
      },
      token);
}

/// As BackgroundElector::run_every(). It needs async_run() beside it. `work` is cancelled when it is told to stop.
LEASEHOLD_API void run_every(Elector& elector, const Schedule& schedule,
                             std::function<boost::asio::awaitable<void>(Tick, Term)> work);

}  // namespace leasehold
