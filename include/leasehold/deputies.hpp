#pragma once

// For tools that look at replicas which ride out. A replica itself needs only Options::ride_out.

#include <leasehold/core/record.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/diagnosis.hpp>

#include <string>
#include <vector>

namespace leasehold {

class Lock;

/// A replica that is a deputy on some Lease, or has offered to be. Anybody who may write the Lease can set all this.
struct Deputy {
  std::string identity{};  ///< Its instance in hexadecimal, if its offer has been removed.
  std::string address{};   ///< Where it listens, or empty.
  bool named = false;      ///< The holder relies on it. Otherwise it is a spare, or does not answer.
};

/// The named ones come first.
LEASEHOLD_API std::vector<Deputy> deputies_of(const core::Record& lease);

/// Listens where a replica with this `peer_address` would, and sends itself a datagram. Call it once `lease` has had an
/// answer. It blocks for at most a second.
LEASEHOLD_API Finding try_peer_address(const Lock& lease, const std::string& peer_address = {});

}  // namespace leasehold
