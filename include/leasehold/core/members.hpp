#pragma once

#include <leasehold/core/printing.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace leasehold {

/// The holder of one Lease in a group.
struct Member {
  std::string identity{};  ///< The holder that the Lease names.
  /// The Lease's name.
  std::string lease{};
  /// The Lease's acquireTime, by the holder's clock, if it has one.
  std::optional<core::WallTime> since{};

  /// Compares every field.
  bool operator==(const Member&) const = default;
};

/// One member's coming or going.
struct MemberChange {
  /// What became of the member.
  enum class Kind : std::uint8_t {
    joined,  ///< Its Lease got a holder, or was renewed after it had expired.
    /// Its Lease was deleted, emptied, acquired afresh, or no longer belongs to the group.
    left,
    /// Its Lease has not changed for its duration, on our clock, and the server has confirmed that.
    expired,
  };

  Kind kind = Kind::joined;  ///< Whether it came or went.
  Member member{};           ///< As it was last seen.
  /// For one that is gone: how long before that its Lease was last seen to change.
  core::Duration silence{};
};

/// The enumerator's name.
constexpr std::string_view to_string(MemberChange::Kind value) {
  return detail::name_among(value, "joined", "left", "expired");
}

/// News of a group.
struct MembershipUpdate {
  /// False when we have lost touch with the server, which says nothing of the members. The changes that were missed
  /// come when it is true again.
  bool known = true;
  /// In the order in which they were seen.
  std::vector<MemberChange> changes{};
};

namespace core {

/// The state of one Lease of many.
struct Sighting {
  std::string name{};   ///< The Lease's name in its store.
  Snapshot snapshot{};  ///< It has no record if the Lease is gone.
};

/// Every Lease that there was has been sighted. What follows is a change.
struct Listed {};

/// The Leases that there are, or why that is not known.
using Listing = std::variant<std::vector<Sighting>, Failure>;

/// What a watch of many Leases tells.
using DirectoryEvent = std::variant<Sighting, Listed, Failure>;

}  // namespace core
}  // namespace leasehold
