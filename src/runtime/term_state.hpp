#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/core/stop_reason.hpp>
#include <leasehold/core/time.hpp>
#include <leasehold/term.hpp>

#include "runtime/deadline.hpp"
#include "support/this_process.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>

namespace leasehold::detail {

/// One spell of holding a Lease, on which any number of terms rest, so that one renewal extends them all. Safe from any
/// thread.
struct Tenure {
  Tenure(std::shared_ptr<Clock> on, core::Instant until, std::shared_ptr<void> keeps = nullptr)
      : clock{std::move(on)}, deadline{until}, kept{std::move(keeps)} {}

  bool lasts() noexcept { return deadline.left_at(clock->elapsed()) > core::Duration::zero(); }

  const std::shared_ptr<Clock> clock;
  Deadline deadline;
  /// Why it is over, once it is.
  std::atomic<StopReason> end_reason = StopReason::deadline_passed;
  /// Lives for as long as a copy of one of its terms, or a guard.
  const std::shared_ptr<void> kept;
};

/// What the copies of a Term share with their driver. Safe from any thread.
class TermState : public std::enable_shared_from_this<TermState> {
 public:
  /// `wake` is called when the last guard goes after a stop has begun, or the watchdog is brought forward. It runs on
  /// the thread that did so, under a lock.
  TermState(std::shared_ptr<Tenure> tenure, std::uint64_t token, std::function<void()> wake)
      : tenure_{std::move(tenure)}, token_{token}, wake_{std::move(wake)} {}

  /// Null for a term that never was.
  static const std::shared_ptr<TermState>& of(const Term& term) { return term.state_; }

  [[nodiscard]] Tenure& tenure() const noexcept { return *tenure_; }
  [[nodiscard]] const std::shared_ptr<Tenure>& shared_tenure() const noexcept { return tenure_; }
  [[nodiscard]] std::uint64_t token() const noexcept { return token_; }
  [[nodiscard]] std::stop_token stop_token() const noexcept { return stop_.get_token(); }
  /// Signalled by end(), wherever that runs, so its callbacks must only post.
  [[nodiscard]] std::stop_token end_token();
  /// Whether this is a forked child's copy. That is over, and its lock may be held for ever.
  [[nodiscard]] bool inherited() const noexcept { return home_ != this_process(); }

  core::Duration remaining() noexcept;

  /// Null if no more work may start.
  std::shared_ptr<void> keep();
  /// As keep(), but never refused.
  std::shared_ptr<void> hold();
  [[nodiscard]] bool idle() const;
  /// Whether guards are refused, which begins just before the stop token is signalled.
  [[nodiscard]] bool stopping() const noexcept { return stopping_; }

  void arm_watchdog(core::Duration timeout);
  Deadline& watchdog() noexcept { return watchdog_; }

  /// Refuses guards from now on. The stop token is left to signal_stop(), which runs the application's code.
  void begin_stop();
  void end();
  void signal_stop() { stop_.request_stop(); }

  void wake() const;
  /// `wake` is not running when this returns, and will not be called again.
  void detach();

 private:
  std::shared_ptr<void> counted_guard();
  void release_guard();

  const std::shared_ptr<Tenure> tenure_;
  const ProcessTag home_ = this_process();
  const std::uint64_t token_;
  std::atomic<bool> ended_ = false;
  Deadline watchdog_{core::never};
  std::stop_source stop_;

  mutable std::mutex mutex_;
  std::size_t guards_ = 0;
  std::atomic<bool> stopping_ = false;
  /// Made on demand, since most terms have no use for it.
  std::stop_source end_{std::nostopstate};
  std::function<void()> wake_;
};

}  // namespace leasehold::detail
