#pragma once

#include <leasehold/detail/asio.hpp>
#include <leasehold/operation.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <utility>

namespace leasehold::detail {

class JobThread;

using Executor = boost::asio::any_io_executor;

/// Calls `handler` on `executor` after `delay`, never inline. The wait counts as work of the executor.
Operation after(const Executor& executor, std::chrono::nanoseconds delay, std::function<void()> handler);

/// Runs `work`, which may block, on a thread of its own, and then `done` on `executor`.
///
/// Nobody waits for that thread, not even a context that is being destroyed, so `work` must own all that it touches.
Operation in_background(const Executor& executor, std::function<void()> work, std::function<void()> done);

/// The same on `thread`, after its earlier jobs. `work` is left out if it is cancelled before its turn.
Operation in_background(const Executor& executor, std::shared_ptr<JobThread> thread, std::function<void()> work,
                        std::function<void()> done);

/// Makes a Job, calls its start(), and returns the Operation that owns it.
///
/// A job is cancelled by being destroyed, along with the Operations that it owns in turn. Since its handler may do
/// that, a job calls a copy of the handler, and touches itself no more.
template <class Job, class... Arguments>
Operation start_job(Arguments&&... arguments) {
  auto job = std::make_shared<Job>(std::forward<Arguments>(arguments)...);
  job->start();
  return Operation{[job = std::move(job)] {}};
}

/// Keeps `owner` alive until `operation` has been cancelled.
inline Operation holding(std::shared_ptr<void> owner, Operation operation) {
  using Both = std::pair<std::shared_ptr<void>, Operation>;
  return Operation{[both = std::make_shared<Both>(std::move(owner), std::move(operation))] {}};
}

}  // namespace leasehold::detail
