#pragma once

#include <leasehold/core/record.hpp>

#include <chrono>
#include <optional>

namespace leasehold::cli {

/// Tells a store that refuses this replica from one that is away or busy, for --no-wait. Waiting cures only the latter.
class StoreRefusals {
 public:
  /// Whether `failure` is a refusal that comes at least `patience` after the first. A single one may be due to a token
  /// that has just been replaced, or to a server that is starting.
  [[nodiscard]] bool persist(const core::Failure& failure, core::Duration patience) {
    if (failure.code != Errc::forbidden && failure.code != Errc::unauthorized && failure.code != Errc::rejected &&
        failure.code != Errc::namespace_unavailable) {
      return false;
    }
    const auto now = std::chrono::steady_clock::now();
    first_ = first_.value_or(now);
    return now - *first_ >= patience;
  }

 private:
  std::optional<std::chrono::steady_clock::time_point> first_;
};

}  // namespace leasehold::cli
