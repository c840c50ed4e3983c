#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/kubernetes/config.hpp>
#include <leasehold/kubernetes/lease_candidate.hpp>
#include <leasehold/lock_source.hpp>

#include <optional>
#include <string>

namespace leasehold {

struct LeaseOptions {
  /// If empty, the Config's.
  std::string namespace_name{};
  /// If set, the elector stands as this candidate, and the API server chooses the leader.
  std::optional<LeaseCandidate> candidate{};
};

/// A Lease in the cluster that load_config() finds, for a BackgroundElector or a BackgroundObserver.
///
/// Sends nothing. Throws Error with Errc::invalid_name or Errc::invalid_config.
LEASEHOLD_API LockSource lease(std::string name, LeaseOptions options = {});

/// The same in a given cluster. The arguments are checked when the result is used.
LEASEHOLD_API LockSource lease(Config config, std::string name, LeaseOptions options = {});

}  // namespace leasehold
