#pragma once

#include <leasehold/core/time.hpp>
#include <leasehold/detail/export.hpp>

#include <optional>
#include <string>

namespace leasehold {

/// A coordination.k8s.io LeaseCandidate: one replica's entry in an election that the API server decides.
///
/// To stand, set the versions and put it in LeaseOptions. The elector fills in the names and keeps the times.
struct LeaseCandidate {
  /// The server's own strategy: the lowest emulation version wins, then the lowest binary version, then the oldest.
  static constexpr const char* oldest_emulation_version = "OldestEmulationVersion";

  /// The replica's identity: up to 253 of A-Z, a-z, 0-9, '-', '_' and '.'.
  std::string name{};
  std::string lease_name{};  ///< The Lease that it stands for.
  /// A strict semantic version, such as "1.2.0".
  std::string binary_version{};
  /// The version that the binary behaves as: no later than `binary_version`, which is its default.
  std::string emulation_version{};
  /// Or a name like "example.com/x", for a controller of your own. v1alpha1 holds it in `preferredStrategies`.
  std::string strategy = oldest_emulation_version;
  /// When the server last asked whether the candidate is alive.
  std::optional<core::WallTime> ping_time{};
  /// When the candidate last said that it is.
  std::optional<core::WallTime> renew_time{};

  /// Compares every field.
  bool operator==(const LeaseCandidate&) const = default;
};

/// Throws Error with Errc::invalid_options or Errc::invalid_name for what the server would refuse. The names may be
/// empty.
LEASEHOLD_API void validate(const LeaseCandidate& candidate);

}  // namespace leasehold
