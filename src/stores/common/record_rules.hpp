#pragma once

#include <leasehold/core/record.hpp>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace leasehold::detail {

inline core::Failure invalid_lease(const std::string& fault) {
  return {.code = Errc::rejected, .diagnostic = "the Lease is invalid: " + fault, .maybe_applied = false};
}

/// The API server's checks on the numbers in a spec, for stores that make none.
inline std::optional<core::Failure> refusal_of(const core::Spec& spec) {
  if (spec.duration &&
      (spec.duration->count() <= 0 || spec.duration->count() > std::numeric_limits<std::int32_t>::max())) {
    return invalid_lease("leaseDurationSeconds must be above 0 and fit 32 bits");
  }
  if (spec.transitions.value_or(0) < 0) {
    return invalid_lease("leaseTransitions must not be negative");
  }
  return std::nullopt;
}

}  // namespace leasehold::detail
