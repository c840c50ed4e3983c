#pragma once

#include <leasehold/core/settings.hpp>

#include "recipes/shards/shards_actions.hpp"

#include <algorithm>
#include <utility>

namespace leasehold::core::detail {

/// Says whether this member has just been cut off from the store. The others may have been too, and their retries bring
/// them back over several periods, so the first to return must not take their shards.
class OutageGrace {
 public:
  explicit OutageGrace(const Timings& timings)
      : longest_silence_{std::max(timings.lease_duration / 3, timings.retry_period) + timings.retry_period},
        grace_{std::min(5 * timings.retry_period, timings.lease_duration)} {}

  [[nodiscard]] bool lasts(ShardsStep& step) const { return awaits_session_ || !step.wait_until(until_); }

  /// Call at the start too.
  void store_answered(Instant now) {
    if (std::exchange(answered_at_, now) < now - longest_silence_) {
      until_ = now + grace_;
    }
  }

  void session_lapsed() { awaits_session_ = true; }

  void session_started(Instant now) {
    if (std::exchange(awaits_session_, false)) {
      until_ = now + grace_;
    }
  }

 private:
  Duration longest_silence_;
  Duration grace_;
  Instant answered_at_ = never;
  Instant until_ = long_ago;
  bool awaits_session_ = false;
};

}  // namespace leasehold::core::detail
