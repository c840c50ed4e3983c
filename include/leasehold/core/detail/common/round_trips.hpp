#pragma once

#include <leasehold/core/time.hpp>

namespace leasehold::core::detail {

/// How long the store has lately taken to answer, by which a request is judged late (rule 11).
class RoundTrips {
 public:
  /// Zero where nothing recent is known.
  struct Estimate {
    Duration latest{};
    /// Half as much again as the longest.
    Duration patience{};
  };

  explicit RoundTrips(Duration memory) : memory_{memory} {}

  void measure(Instant sent, Instant answered) {
    latest_ = {answered - sent, answered};
    if (latest_.length >= recall(longest_, answered)) {
      longest_ = latest_;
    }
  }

  [[nodiscard]] Estimate at(Instant now) const { return {recall(latest_, now), recall(longest_, now) * 3 / 2}; }

 private:
  struct Sample {
    Duration length{};
    Instant taken = long_ago;
  };

  [[nodiscard]] Duration recall(const Sample& sample, Instant now) const {
    return now < sample.taken + memory_ ? sample.length : Duration{};
  }

  Duration memory_;
  Sample latest_;
  Sample longest_;
};

}  // namespace leasehold::core::detail
