#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/core/time.hpp>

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
  /// `on_idle` is called when the last guard goes after a stop has begun, on that guard's thread, under a lock.
  TermState(std::shared_ptr<const Clock> clock, std::uint64_t token, core::Instant deadline,
            std::function<void()> on_idle);

  [[nodiscard]] std::uint64_t token() const noexcept { return token_; }
  [[nodiscard]] std::stop_token stop_token() const noexcept { return stop_.get_token(); }
  core::Duration remaining() noexcept;

  /// Null if no more work may start.
  std::shared_ptr<void> keep();
  [[nodiscard]] bool idle() const;

  /// Returns false if the term is over, or somebody has already seen it so.
  bool extend(core::Instant deadline) noexcept;
  void begin_stop();
  void end();

  /// `on_idle` is not running when this returns, and will not be called again.
  void detach();

 private:
  void release_guard();

  std::shared_ptr<const Clock> clock_;
  std::uint64_t token_;
  /// core::long_ago once the term is over.
  std::atomic<core::Instant> deadline_;
  std::stop_source stop_;

  mutable std::mutex mutex_;
  std::size_t guards_ = 0;
  bool stopping_ = false;
  std::function<void()> on_idle_;
};

}  // namespace leasehold::detail
