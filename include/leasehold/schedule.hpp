#pragma once

#include <leasehold/core/printing.hpp>
#include <leasehold/core/time.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace leasehold {

/// The time of day, in UTC, at which a run is due.
using Tick = core::WallTime;

/// What becomes of the ticks that could not start within two lease durations.
enum class Missed : std::uint8_t {
  latest,  ///< The latest is run, and the others are skipped.
  all,     ///< Each is run, the oldest first, up to the latest 100.
  none,    ///< They are skipped.
};

/// When some work is due: at each multiple of `period` since 1970 in UTC, plus `offset`.
struct Schedule {
  std::chrono::microseconds period{};  ///< From 100 ms to ten years.
  std::chrono::microseconds offset{};  ///< From zero to just under `period`.
  Missed missed = Missed::latest;      ///< See Missed.
  /// A run that takes longer is told to stop, and its tick counts as done. If it then goes on for drain_timeout, the
  /// term is given up.
  std::optional<std::chrono::nanoseconds> max_run{};
  /// How long a run may go on once its replica has begun to stop or to step down, before it is told to stop. By
  /// default, three quarters of drain_timeout.
  std::optional<std::chrono::nanoseconds> finish_within{};
};

/// How a tick came to be done.
enum class TickOutcome : std::uint8_t {
  succeeded,  ///< Its run returned.
  failed,     ///< Its run threw, or its command did not exit 0.
  timed_out,  ///< Its run passed Schedule::max_run, or its watchdog ran out.
  skipped,    ///< It was missed.
  none,       ///< It came before the schedule first had a leader.
};

/// The latest tick that is done, as a Lease records it.
struct DoneTick {
  Tick tick{};                                 ///< No run starts for this or an earlier one.
  TickOutcome outcome = TickOutcome::skipped;  ///< See TickOutcome.
  std::chrono::microseconds period{};          ///< That of the replica which last wrote the Lease.
  std::chrono::microseconds offset{};          ///< The same.

  /// The first tick that is not done.
  [[nodiscard]] constexpr Tick next() const {
    const auto past = ((tick.time_since_epoch() - offset) % period + period) % period;
    return tick - past + period;
  }

  /// Compares every field.
  bool operator==(const DoneTick&) const = default;
};

/// What one replica knows of a schedule.
struct ScheduleStatus {
  std::optional<DoneTick> last{};  ///< On any replica. Empty until the schedule has had a leader.
  std::optional<Tick> running{};   ///< The tick that this replica is running.
  /// How many ticks this replica has run, or skipped as missed.
  std::map<TickOutcome, std::uint64_t> ticks{};
};

/// The enumerator's name.
constexpr std::string_view to_string(Missed value) { return detail::name_among(value, "latest", "all", "none"); }

/// The enumerator's name.
constexpr std::string_view to_string(TickOutcome value) {
  return detail::name_among(value, "succeeded", "failed", "timed_out", "skipped", "none");
}

}  // namespace leasehold
