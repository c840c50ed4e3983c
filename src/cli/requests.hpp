#pragma once

#include <leasehold/lock.hpp>

#include <optional>
#include <stdexcept>

namespace leasehold::cli {

/// Throws Error for a failure.
inline std::optional<core::Record> lease_in(const core::Reply& reply) {
  if (const auto* failure = std::get_if<core::Failure>(&reply)) {
    throw Error{failure->code, failure->diagnostic};
  }
  return std::get<core::Snapshot>(reply).record;
}

inline void require_lease(const std::optional<core::Record>& lease, const Lock& lock) {
  if (!lease) {
    throw std::runtime_error{"there is no Lease " + lock.name() + ". Check its name and namespace."};
  }
}

}  // namespace leasehold::cli
