#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/diagnosis.hpp>
#include <leasehold/kubernetes/config.hpp>

#include <chrono>
#include <functional>
#include <string>

namespace leasehold {

/// What diagnose() checks a cluster for.
struct DiagnosisOptions {
  /// The Lease to check the permissions for. If empty, they must cover the whole namespace.
  std::string lease_name{};
  /// Also check all that a coordinated election needs.
  bool coordinated = false;
  /// For each request.
  std::chrono::nanoseconds timeout = std::chrono::seconds{10};
  /// What the round trips are judged by.
  Timings timings{};
  Recipe recipe = Recipe::election;  ///< Whose permissions must be there.
};

/// Checks the configuration, the connection, TLS, who we are, the API versions, each permission and the namespace,
/// up to the first step that fails. It changes nothing in the cluster.
///
/// Blocks, and calls `report` on this thread. Throws Error with Errc::invalid_name for a bad `lease_name`.
LEASEHOLD_API Diagnosis diagnose(const ConfigSource& source, const DiagnosisOptions& options,
                                 const std::function<void(const Finding&)>& report);

}  // namespace leasehold
