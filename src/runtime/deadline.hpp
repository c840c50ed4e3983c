#pragma once

#include <leasehold/core/time.hpp>

#include <atomic>

namespace leasehold::detail {

/// A moment that can be moved until somebody has seen it pass. Safe from any thread, and takes no lock.
class Deadline {
 public:
  explicit Deadline(core::Instant moment) : moment_{moment} {}

  /// core::long_ago once it has been seen to pass.
  [[nodiscard]] core::Instant moment() const noexcept { return moment_; }

  /// Read the clock first, or a pause in between could pass for a missed deadline.
  core::Duration left_at(core::Instant now) noexcept {
    auto moment = moment_.load();
    while (moment != core::long_ago && now >= moment && !moment_.compare_exchange_weak(moment, core::long_ago)) {
    }
    return now < moment ? moment - now : core::Duration::zero();
  }

  /// Returns what it was. If that is core::long_ago, it has not moved.
  core::Instant move_to(core::Instant next) noexcept {
    auto moment = moment_.load();
    while (moment != core::long_ago && !moment_.compare_exchange_weak(moment, next)) {
    }
    return moment;
  }

 private:
  static_assert(std::atomic<core::Instant>::is_always_lock_free);

  std::atomic<core::Instant> moment_;
};

}  // namespace leasehold::detail
