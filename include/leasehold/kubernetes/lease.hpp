#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/kubernetes/config.hpp>
#include <leasehold/kubernetes/lease_candidate.hpp>
#include <leasehold/kubernetes/metadata.hpp>
#include <leasehold/lock_source.hpp>

#include <optional>
#include <string>

namespace leasehold {

/// Where a Lease on Kubernetes is, and what is written beside the election.
struct LeaseOptions {
  /// If empty, the Config's.
  std::string namespace_name{};
  /// If set, the elector stands as this candidate, and the API server chooses the leader.
  std::optional<LeaseCandidate> candidate{};
  /// Put on the Lease if this creates it. Later writes add the labels and annotations that it lacks and, if it has
  /// owners at all, these too, so that it is not collected under its holder. An owner should outlive every replica,
  /// as a Deployment does. A Pod or a ReplicaSet earns a warning.
  Metadata metadata{};
  /// If false, a missing Lease is waited for, as a Role without `create` needs.
  bool create = true;
  /// Record an Event when a term starts or ends, as client-go does. It needs `create` on `events`. Events never
  /// delay a renewal or a release. One that does not get through is sent again while the elector runs.
  bool record_events = false;

  /// Compares every field.
  bool operator==(const LeaseOptions&) const = default;
};

/// A Lease in the cluster that load_config() finds, for a BackgroundElector or a BackgroundObserver.
///
/// Sends nothing. Throws Error with Errc::invalid_name or Errc::invalid_config.
LEASEHOLD_API LockSource lease(std::string name, LeaseOptions options = {});

/// The same in a given cluster. The arguments are checked when the result is used.
LEASEHOLD_API LockSource lease(Config config, std::string name, LeaseOptions options = {});

}  // namespace leasehold
