#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/diagnosis.hpp>
#include <leasehold/nomad/config.hpp>
#include <leasehold/nomad/variable.hpp>

#include <chrono>
#include <functional>
#include <string>

namespace leasehold::nomad {

/// What diagnose() checks Nomad for.
struct DiagnosisOptions {
  /// The Lease to check the permissions for. If empty, they must cover the whole prefix.
  std::string lease_name{};
  VariableOptions variable{};  ///< As the replicas have it.
  /// For each request.
  std::chrono::nanoseconds timeout = std::chrono::seconds{10};
  /// What the round trips are judged by.
  Timings timings{};
  Recipe recipe = Recipe::election;  ///< Whose permissions must be there.
};

/// Checks the configuration, the connection, the servers' leader, both permissions and the namespace, up to the first
/// step that fails. It changes no Variable.
///
/// Blocks, and calls `report` on this thread. Throws Error with Errc::invalid_name for a bad `lease_name`.
LEASEHOLD_API Diagnosis diagnose(const ConfigSource& source, const DiagnosisOptions& options,
                                 const std::function<void(const Finding&)>& report);

}  // namespace leasehold::nomad
