#pragma once

#include "support/quiet_thread.hpp"

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <system_error>
#include <utility>

namespace leasehold::detail {

/// Runs jobs that may block, in order, for callers that must not. Its thread starts with the first job, and nobody
/// joins it, so a job must own all that it touches. Safe from any thread.
class JobThread {
 public:
  using Time = std::chrono::steady_clock;

  JobThread() = default;
  JobThread(const JobThread&) = delete;
  JobThread& operator=(const JobThread&) = delete;

  /// The jobs that are queued still run.
  ~JobThread() {
    const std::scoped_lock lock{state_->mutex};
    state_->closed = true;
    state_->changed.notify_all();
  }

  /// Returns false, and drops the job, if no thread can be started.
  bool submit(std::function<void()> job) {
    std::unique_lock lock{state_->mutex};
    if (!state_->started) {
      try {
        start_quiet_thread([state = state_] { serve(*state); }).detach();
      } catch (const std::system_error&) {
        return false;
      }
      state_->started = true;
    }
    state_->jobs.push_back({std::move(job), Time::now()});
    lock.unlock();  // Or the thread would wake only to wait for it.
    state_->changed.notify_all();
    return true;
  }

  /// The jobs that have not returned.
  [[nodiscard]] std::size_t backlog() const {
    const std::scoped_lock lock{state_->mutex};
    return state_->jobs.size();
  }

  /// When the oldest of those was submitted, or Time::time_point::max().
  [[nodiscard]] Time::time_point busy_since() const {
    const std::scoped_lock lock{state_->mutex};
    return state_->jobs.empty() ? Time::time_point::max() : state_->jobs.front().submitted;
  }

  /// Returns whether every job has returned.
  bool await_idle(Time::time_point until = Time::time_point::max()) {
    std::unique_lock lock{state_->mutex};
    return state_->changed.wait_until(lock, until, [this] { return state_->jobs.empty(); });
  }

  /// Gives the jobs a moment, so that those which do not block are as good as done in place: in order with what the
  /// caller does next, even if that is _exit(). Jobs that do block cost the caller little, however many there are.
  void await_briefly() {
    std::unique_lock lock{state_->mutex};
    const auto began = Time::now();
    // Each wait is paid for with a rest nine times as long, of which a little may be owed.
    if (state_->rested_at - began < longest_wait * 5) {
      state_->changed.wait_for(lock, longest_wait, [this] { return state_->jobs.empty(); });
      state_->rested_at = std::max(state_->rested_at, began) + (Time::now() - began) * 10;
    }
  }

 private:
  static constexpr std::chrono::milliseconds longest_wait{10};

  struct Job {
    std::function<void()> code;
    Time::time_point submitted;
  };

  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    /// The first stays here while it runs.
    std::deque<Job> jobs;
    Time::time_point rested_at;
    bool started = false;
    bool closed = false;
  };

  static void serve(State& state) {
    std::unique_lock lock{state.mutex};
    for (;;) {
      state.changed.wait(lock, [&] { return state.closed || !state.jobs.empty(); });
      if (state.jobs.empty()) {
        return;
      }
      auto code = std::exchange(state.jobs.front().code, nullptr);
      lock.unlock();
      std::exchange(code, nullptr)();
      lock.lock();
      state.jobs.pop_front();
      lock.unlock();
      state.changed.notify_all();
      lock.lock();
    }
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace leasehold::detail
