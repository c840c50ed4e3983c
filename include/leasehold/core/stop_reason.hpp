#pragma once

#include <leasehold/core/printing.hpp>

#include <cstdint>
#include <string_view>

namespace leasehold {

/// Why a term ended.
enum class StopReason : std::uint8_t {
  released,          ///< It was asked to stop, and its work has drained. The release follows.
  yielded,           ///< It made way for another replica, and its work has drained. The release follows.
  deadline_passed,   ///< No renewal was acknowledged within renew_deadline.
  lease_changed,     ///< Somebody else overwrote or emptied the Lease.
  lease_deleted,     ///< Somebody deleted the Lease.
  drain_timed_out,   ///< It was asked to stop or yield, but a guard outlived drain_timeout.
  callback_failed,   ///< A callback threw.
  watchdog_expired,  ///< The work did not call Term::arm_watchdog() again in time.
};

/// Whether the term was given up after a drain, so that no successor starts before its work has ended.
constexpr bool is_by_choice(StopReason reason) {
  return reason == StopReason::released || reason == StopReason::yielded;
}

/// The enumerator's name.
constexpr std::string_view to_string(StopReason reason) {
  switch (reason) {
    case StopReason::released: return "released";
    case StopReason::yielded: return "yielded";
    case StopReason::deadline_passed: return "deadline_passed";
    case StopReason::lease_changed: return "lease_changed";
    case StopReason::lease_deleted: return "lease_deleted";
    case StopReason::drain_timed_out: return "drain_timed_out";
    case StopReason::callback_failed: return "callback_failed";
    case StopReason::watchdog_expired: return "watchdog_expired";
  }
  return "unknown";
}

}  // namespace leasehold
