#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/core/time.hpp>

#include "support/this_process.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

namespace leasehold::detail {

/// What the copies of a Term share with their elector. Safe from any thread.
class TermState : public std::enable_shared_from_this<TermState> {
 public:
  /// `wake` is called when the last guard goes after a stop has begun, or the watchdog is brought forward. It runs on
  /// the thread that did so, under a lock.
  TermState(std::shared_ptr<const Clock> clock, std::uint64_t token, core::Instant deadline,
            std::function<void()> wake);

  [[nodiscard]] std::uint64_t token() const noexcept { return token_; }
  [[nodiscard]] std::stop_token stop_token() const noexcept { return stop_.get_token(); }
  /// Whether this is a forked child's copy. That is over, and its lock may be held for ever.
  [[nodiscard]] bool inherited() const noexcept { return home_ != this_process(); }

  core::Duration remaining() noexcept;

  /// Null if no more work may start.
  std::shared_ptr<void> keep();
  /// As keep(), but never refused.
  std::shared_ptr<void> hold();
  [[nodiscard]] bool idle() const;

  void arm_watchdog(core::Duration timeout);
  [[nodiscard]] core::Instant watchdog() const noexcept { return watchdog_; }

  /// Returns false if the term is over, or somebody has already seen it so.
  bool extend(core::Instant deadline) noexcept;
  /// Refuses guards from now on. The stop token is left to signal_stop(), which runs the application's code.
  void begin_stop();
  void end();
  void signal_stop() { stop_.request_stop(); }

  /// Before it is shared: ends this term with `session`, so that one renewal extends any number of terms.
  void depend_on(std::shared_ptr<TermState> session) { session_ = std::move(session); }

  /// Before it is shared: keeps `object` for as long as a copy of the Term, or a guard, exists.
  void keep_alive(std::shared_ptr<void> object) { kept_ = std::move(object); }

  /// `wake` is not running when this returns, and will not be called again.
  void detach();

 private:
  core::Duration own_remaining() noexcept;
  std::shared_ptr<void> counted_guard();
  void release_guard();

  std::shared_ptr<const Clock> clock_;
  ProcessTag home_ = this_process();
  std::uint64_t token_;
  std::shared_ptr<TermState> session_;
  /// core::long_ago once the term is over.
  std::atomic<core::Instant> deadline_;
  std::atomic<core::Instant> watchdog_ = core::never;
  std::stop_source stop_;
  std::shared_ptr<void> kept_;

  mutable std::mutex mutex_;
  std::size_t guards_ = 0;
  bool stopping_ = false;
  std::function<void()> wake_;
};

}  // namespace leasehold::detail
