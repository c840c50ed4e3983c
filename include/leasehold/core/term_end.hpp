#pragma once

#include <leasehold/core/stop_reason.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace leasehold {

/// What lay behind a StopReason.
enum class Cause : std::uint8_t {
  stalled,      ///< This process, or the elector's thread, did not run.
  unreachable,  ///< The store could not be reached, or did not answer.
  slow,         ///< The store answered, but too late.
  refused,      ///< The store answered the renewals with an error.
  overwritten,  ///< Somebody else changed the Lease.
  deleted,      ///< Somebody deleted the Lease.
  step_down,    ///< It was asked to make way, or withdrew.
  priority,     ///< It made way for a higher priority, or for the server's choice.
  stopped,      ///< It was asked to stop.
  application,  ///< The application's work did not drain, stopped making progress, failed or died.
};

/// The enumerator's name.
constexpr std::string_view to_string(Cause cause) {
  switch (cause) {
    case Cause::stalled: return "stalled";
    case Cause::unreachable: return "unreachable";
    case Cause::slow: return "slow";
    case Cause::refused: return "refused";
    case Cause::overwritten: return "overwritten";
    case Cause::deleted: return "deleted";
    case Cause::step_down: return "step_down";
    case Cause::priority: return "priority";
    case Cause::stopped: return "stopped";
    case Cause::application: return "application";
  }
  return "unknown";
}

/// Why a term ended.
struct TermEnd {
  StopReason reason = StopReason::released;  ///< What on_stopped_leading is told.
  Cause cause = Cause::stopped;              ///< Judged from what was known when the term ended.
  /// For people: the evidence, and what to do.
  std::string detail{};
};

/// Whether the term ended by choice, and not for a fault in its work.
inline bool is_routine(const TermEnd& end) { return is_by_choice(end.reason) && end.cause != Cause::application; }

/// One line: `reason (cause): detail`.
inline std::string to_string(const TermEnd& end) {
  return std::string{to_string(end.reason)} + " (" + std::string{to_string(end.cause)} + "): " + end.detail;
}

}  // namespace leasehold
