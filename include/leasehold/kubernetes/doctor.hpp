#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/kubernetes/config.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace leasehold {

/// The outcome of one step of diagnose().
struct Finding {
  enum class Verdict : std::uint8_t { ok, warning, failed };

  Verdict verdict = Verdict::ok;
  std::string step{};
  /// What was found, and what to do about it if it is not ok.
  std::string detail{};
};

struct DiagnosisOptions {
  /// The Lease to check the permissions for. If empty, they must cover the whole namespace.
  std::string lease_name{};
  /// Also check all that a coordinated election needs.
  bool coordinated = false;
  /// For each request.
  std::chrono::nanoseconds timeout = std::chrono::seconds{10};
};

struct Diagnosis {
  /// Whether an election can run. Warnings do not count against it.
  bool healthy = false;
  /// A Role and its RoleBinding in YAML, if any permission is missing.
  std::string missing_role{};
};

/// Checks the configuration, the connection, TLS, who we are, the API versions, each permission and the namespace,
/// up to the first step that fails. It changes nothing in the cluster.
///
/// Blocks, and calls `report` on this thread. Throws Error with Errc::invalid_name for a bad `lease_name`.
LEASEHOLD_API Diagnosis diagnose(const ConfigSource& source, const DiagnosisOptions& options,
                                 const std::function<void(const Finding&)>& report);

}  // namespace leasehold
