#pragma once

#include "background/background.hpp"
#include "elector/term_state.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>

namespace leasehold::detail {

/// Signals the stop tokens of many terms, away from the election's thread. Safe from any thread.
///
/// One thread does for all, until a stop callback blocks it. Then another starts, so that no shard holds up the rest.
class StopSignals : public std::enable_shared_from_this<StopSignals> {
 public:
  explicit StopSignals(Background& background) : background_{background} {}

  /// The term does not count as drained until its stop callbacks have returned.
  void signal(const std::shared_ptr<TermState>& term);

 private:
  static constexpr std::chrono::milliseconds patience{10};
  static constexpr std::size_t most_threads = 64;

  struct Queued {
    std::shared_ptr<TermState> term;
    std::shared_ptr<void> hold;
  };

  // Call these two under the lock.
  void add_thread();
  void check_later();

  void serve();

  Background& background_;
  std::mutex mutex_;
  std::deque<Queued> queue_;
  std::uint64_t taken_ = 0;
  std::size_t threads_ = 0;
  bool check_due_ = false;
};

}  // namespace leasehold::detail
