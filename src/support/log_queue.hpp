#pragma once

#include "support/job_thread.hpp"

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace leasehold::detail {

/// Writes a log without ever waiting for its reader. What cannot be written is dropped, and counted in a later line.
/// Safe from any thread.
class LogQueue {
 public:
  /// Writes one line, and may block. Returns false if it has failed.
  using Write = std::function<bool()>;
  /// The same, for a warning of the queue's own.
  using Warn = std::function<bool(const std::string& message)>;

  static constexpr std::size_t most_queued = 1000;

  explicit LogQueue(Warn warn) : tally_{std::make_shared<Tally>(std::move(warn))} {}

  void submit(Write write) {
    const auto job = [tally = tally_, write = std::move(write)] {
      tally->dropped += write() ? 0U : 1U;
      tally->report();
    };
    if (thread_.backlog() < most_queued && thread_.submit(job)) {
      thread_.await_briefly();
    } else {
      ++tally_->dropped;
    }
  }

  /// Returns whether nothing is left to write.
  bool flush(JobThread::Time::time_point until = JobThread::Time::time_point::max()) {
    return thread_.await_idle(until);
  }

 private:
  struct Tally {
    explicit Tally(Warn warn_of_drops) : warn{std::move(warn_of_drops)} {}

    void report() {
      const std::size_t count = dropped;
      if (count > 0 && warn(std::to_string(count) + (count == 1 ? " log line was" : " log lines were") +
                            " dropped, since the log could not be written in time")) {
        dropped -= count;
      }
    }

    Warn warn;
    std::atomic<std::size_t> dropped = 0;
  };

  std::shared_ptr<Tally> tally_;
  JobThread thread_;
};

/// How long a process that is leaving waits for a log that nobody reads.
inline constexpr std::chrono::milliseconds longest_log_flush{500};

}  // namespace leasehold::detail
