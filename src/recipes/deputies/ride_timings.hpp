#pragma once

#include <leasehold/core/detail/election/short_wait.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/text.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>

namespace leasehold::core::detail {

/// An elector's timings, and what follows from them once it rides out for G.
struct RideTimings : Timings {
  /// G.
  Duration ride_out{};

  /// What the holder states, with the same room for clocks that differ as L has over D.
  [[nodiscard]] std::chrono::seconds long_duration() const {
    const double scaled = static_cast<double>(ride_out.count()) * static_cast<double>(lease_duration.count()) /
                          static_cast<double>(renew_deadline.count()) / 1e9;
    // A millisecond's slack absorbs the rounding, and the cap keeps an absurd ratio within the type.
    const std::chrono::seconds whole{static_cast<std::int64_t>(std::ceil(std::min(scaled - 1e-3, 1e9)))};
    return std::max(whole, std::chrono::ceil<std::chrono::seconds>(ride_out) + std::chrono::seconds{1});
  }

  /// How late an answer may be before the holder stops relying on that deputy. It leaves time for a renewal.
  [[nodiscard]] Duration slack() const { return std::min(retry_period, renew_deadline - retry_period) / 2; }

  /// How often to renew while every deputy answers.
  [[nodiscard]] Duration calm_period() const {
    return std::max(retry_period, std::min<Duration>(calm_renewal_period, ride_out - renew_deadline + retry_period));
  }
};

/// The timings must be valid. Throws Error with Errc::invalid_options.
inline void validate(const RideTimings& timings, bool coordinated) {
  const auto ride_out = "ride_out (" + format_duration(timings.ride_out) + ")";
  if (coordinated) {
    throw Error{Errc::invalid_options,
                "a coordinated election cannot ride out, since there the server judges expiry. Leave out one of them."};
  }
  if (timings.ride_out <= timings.renew_deadline) {
    throw Error{Errc::invalid_options, ride_out + " is not longer than renew_deadline (" +
                                           format_duration(timings.renew_deadline) +
                                           "), which a term survives anyway. Give the longest outage, such as 10m."};
  }
  if (timings.long_duration() > 2 * longest_wait) {
    throw Error{Errc::invalid_options, ride_out +
                                           " times lease_duration / renew_deadline is over the limit of 48h. Lower "
                                           "it, since nobody may lead for that long after a crash."};
  }
}

}  // namespace leasehold::core::detail
