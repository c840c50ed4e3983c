#pragma once

#include <leasehold/lock.hpp>

#include <optional>
#include <stdexcept>

namespace leasehold::detail {

/// Throws Error for a failure.
inline std::optional<core::Record> lease_in(const core::Reply& reply) {
  if (const auto* failure = std::get_if<core::Failure>(&reply)) {
    throw Error{failure->code, failure->diagnostic};
  }
  return std::get<core::Snapshot>(reply).record;
}

inline void require_lease(const std::optional<core::Record>& lease, const Lock& lock) {
  if (!lease) {
    throw Error{Errc::rejected, "there is no Lease " + lock.name() + ". Check its name, and where it is kept."};
  }
}

}  // namespace leasehold::detail
