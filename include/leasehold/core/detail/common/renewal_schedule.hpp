#pragma once

#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/time.hpp>

#include <cstdint>
#include <optional>

namespace leasehold::core::detail {

/// When to renew (rule 5). A fixed point in the period keeps many Leases apart even after an outage has bunched them.
class RenewalSchedule {
 public:
  RenewalSchedule(const Settings& settings, Random& random) : period_{settings.timings.retry_period} {
    if (settings.spreads_load) {
      phase_ = Duration{random.below(static_cast<std::uint64_t>(period_.count()))};
    }
  }

  /// Later than `sent`, by at most a period.
  [[nodiscard]] Instant after(Instant sent) const {
    const Duration past_phase =
        phase_ ? ((sent.time_since_epoch() - *phase_) % period_ + period_) % period_ : Duration{};
    return sent + period_ - past_phase;
  }

 private:
  Duration period_;
  std::optional<Duration> phase_;
};

}  // namespace leasehold::core::detail
