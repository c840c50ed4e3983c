#pragma once

#include <leasehold/core/printing.hpp>
#include <leasehold/core/settings.hpp>

#include <cstdint>
#include <string>

namespace leasehold {

/// The outcome of one step of diagnose().
struct Finding {
  /// How a step went.
  enum class Verdict : std::uint8_t {
    ok,       ///< Nothing needs doing.
    warning,  ///< An election can run, but something deserves a look.
    failed    ///< An election cannot run until this is mended.
  };

  Verdict verdict = Verdict::ok;  ///< Only `failed` counts against Diagnosis::healthy.
  std::string step{};             ///< A short name for what was checked.
  /// What was found, and what to do about it if it is not ok.
  std::string detail{};
};

/// The enumerator's name.
constexpr std::string_view to_string(Finding::Verdict value) {
  return detail::name_among(value, "ok", "warning", "failed");
}

/// What a diagnosis must find the permissions for. It warns of any that only the other recipes would lack.
enum class Recipe : std::uint8_t {
  election,    ///< An elector, a semaphore or a job.
  heartbeat,   ///< A Heartbeat, which also deletes its Lease.
  membership,  ///< A Membership, which lists and watches many Leases.
  shards       ///< A member of a group of shards.
};

/// The enumerator's name.
constexpr std::string_view to_string(Recipe value) {
  return detail::name_among(value, "election", "heartbeat", "membership", "shards");
}

/// The outcome of all the steps of diagnose().
struct Diagnosis {
  /// Whether an election can run. Warnings do not count against it.
  bool healthy = false;
  /// If any permission is missing, what grants it: a Role and its RoleBinding in YAML, or a Nomad policy.
  std::string missing_grant{};
};

}  // namespace leasehold
