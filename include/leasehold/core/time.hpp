#pragma once

#include <chrono>

namespace leasehold::core {

/// A length of time, in all of the core's decisions.
using Duration = std::chrono::nanoseconds;

/// Names the driver's elapsed-time clock, which never steps and keeps counting through a suspend.
struct ElapsedClock {};

/// A moment on the driver's clock. Every decision is made on these.
using Instant = std::chrono::time_point<ElapsedClock, Duration>;

/// A time of day as a Lease holds it. It never decides who leads.
using WallTime = std::chrono::sys_time<std::chrono::microseconds>;

inline constexpr Instant long_ago = Instant::min();  ///< Before every moment, so already due.
inline constexpr Instant never = Instant::max();     ///< After every moment, so never due.

/// Both clocks, read just before an input is handed to a state machine.
struct Now {
  Instant elapsed{};  ///< Decides what is due.
  WallTime wall{};    ///< Goes into the records that are written.
};

}  // namespace leasehold::core
