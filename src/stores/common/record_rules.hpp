#pragma once

#include <leasehold/core/record.hpp>

#include "stores/common/names.hpp"

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace leasehold::detail {

inline core::Failure invalid_lease(const std::string& fault) {
  return {.code = Errc::rejected, .diagnostic = "the Lease is invalid: " + fault, .maybe_applied = false};
}

/// The stored format's rules for a spec, for stores that have no server to check them.
inline std::optional<core::Failure> refusal_of(const core::Spec& spec) {
  if (spec.duration &&
      (spec.duration->count() <= 0 || spec.duration->count() > std::numeric_limits<std::int32_t>::max())) {
    return invalid_lease("leaseDurationSeconds must be above 0 and fit 32 bits");
  }
  if (spec.transitions.value_or(0) < 0) {
    return invalid_lease("leaseTransitions must not be negative");
  }
  if (spec.strategy && *spec.strategy != "OldestEmulationVersion" && !is_qualified_name(*spec.strategy)) {
    return invalid_lease("strategy must be OldestEmulationVersion, or a name like example.com/x");
  }
  if (!spec.preferred_holder.value_or("").empty() && !spec.strategy) {
    return invalid_lease("preferredHolder needs a strategy");
  }
  return std::nullopt;
}

}  // namespace leasehold::detail
