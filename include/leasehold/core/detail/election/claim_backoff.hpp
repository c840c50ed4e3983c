#pragma once

#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace leasehold::core::detail {

/// Spreads out the claims of the followers that see a Lease come free together (rule 7). They do not know their
/// number, but each race that one loses hints at it. One that has lost none claims at once.
class ClaimBackoff {
 public:
  ClaimBackoff(const Settings& settings, Random& random)
      : longest_{settings.spreads_load
                     ? std::min<Duration>(std::chrono::milliseconds{64}, settings.timings.retry_period / 16)
                     : Duration{}},
        random_{settings.spreads_load ? random.next() : 0} {}

  /// When to claim, or `never` before start().
  [[nodiscard]] Instant claim_at() const { return claim_at_; }

  /// The Lease may be claimed `now`. Draws the delay, once for each race.
  void start(Instant now) {
    if (claim_at_ == never) {
      claim_at_ = now + Duration{random_.below(static_cast<std::uint64_t>(window_.count()) + 1)};
    }
  }

  /// Another holds the Lease. If we had `claimed` it, we have lost a race.
  void see_holder(bool claimed) {
    claim_at_ = never;
    if (claimed) {
      window_ = std::min(longest_, std::max<Duration>(4 * window_, std::chrono::milliseconds{4}));
    }
  }

  void won() {
    claim_at_ = never;
    window_ = {};
  }

 private:
  Duration longest_;
  Random random_;
  Duration window_{};
  Instant claim_at_ = never;
};

}  // namespace leasehold::core::detail
