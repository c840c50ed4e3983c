#pragma once

#include <leasehold/core/members.hpp>
#include <leasehold/lock.hpp>

#include <map>
#include <optional>
#include <string>

namespace leasehold::detail {

/// Throws Error for a failure.
inline std::optional<core::Record> lease_in(const core::Reply& reply) {
  if (const auto* failure = std::get_if<core::Failure>(&reply)) {
    throw Error{failure->code, failure->diagnostic};
  }
  return std::get<core::Snapshot>(reply).record;
}

/// Throws Error for a failure.
inline std::map<std::string, core::Record> leases_in(core::Listing listing) {
  if (const auto* failure = std::get_if<core::Failure>(&listing)) {
    throw Error{failure->code, failure->diagnostic};
  }
  std::map<std::string, core::Record> leases;
  for (auto& [name, snapshot] : std::get<0>(listing)) {
    leases[name] = std::move(*snapshot.record);
  }
  return leases;
}

inline void require_lease(const std::optional<core::Record>& lease, const Lock& lock) {
  if (!lease) {
    throw Error{Errc::rejected, "there is no Lease " + lock.name() + ". Check its name, and where it is kept."};
  }
}

}  // namespace leasehold::detail
