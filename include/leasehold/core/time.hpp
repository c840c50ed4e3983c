#pragma once

#include <chrono>

namespace leasehold::core {

using Duration = std::chrono::nanoseconds;

/// Names the driver's elapsed-time clock, which never steps and keeps counting through a suspend.
struct ElapsedClock {};

/// A moment on the driver's clock. Every decision is made on these.
using Instant = std::chrono::time_point<ElapsedClock, Duration>;

/// A time of day as a Lease holds it. It is written for other readers and never decides anything.
using WallTime = std::chrono::sys_time<std::chrono::microseconds>;

inline constexpr Instant long_ago = Instant::min();
inline constexpr Instant never = Instant::max();

/// Both clocks, read just before an input is handed to a state machine.
struct Now {
  Instant elapsed{};
  WallTime wall{};
};

}  // namespace leasehold::core
