#pragma once

#include <chrono>
#include <csignal>
#include <cstdint>
#include <span>
#include <string_view>

namespace leasehold::cli {

// The guard is the parent of `run`'s command, and a process of its own, so that it can end the command when leasehold
// is killed or frozen. It is this same program, started as `lease-guard SOCKET COMMAND...`. That name is also one that
// `pkill leasehold` does not match.

inline constexpr std::string_view guard_name = "lease-guard";

/// From leasehold to the guard, one to a packet. Times are on CLOCK_BOOTTIME.
struct Order {
  enum class Kind : std::uint8_t {
    /// The term lasts until `time`. This is the first order.
    extend,
    /// Send `signal` to the command, unless it has been told to stop, and SIGKILL to all after `grace` at the latest.
    stop,
    /// The term is over: stop the command and all the rest at once, within the margin.
    abort,
    /// Send `signal` to the command.
    forward,
  };

  Kind kind = Kind::extend;
  /// With `extend`, what asks the command to stop when no order names another.
  int signal = 0;
  /// `signal` is for the command's whole process group.
  bool to_group = false;
  std::chrono::nanoseconds time{};
  /// With `extend`, how long what the command leaves behind gets between SIGTERM and SIGKILL.
  std::chrono::nanoseconds grace{};
  /// With `extend`, the same for when the term is over or leasehold is gone.
  std::chrono::nanoseconds margin{};
  /// With `extend`, the signals that the command starts by ignoring, as it would under nohup without us.
  sigset_t ignored{};
};

/// From the guard to leasehold.
struct Report {
  enum class Kind : std::uint8_t {
    /// `number` is the process group.
    started,
    /// The answer to each `extend`.
    alive,
    /// `number` is the errno.
    not_started,
    /// The term was ending before the command could start.
    too_late,
    /// The command has ended by itself, as `finished` will say again, but has left processes behind. A SIGCHLD follows.
    exited,
    // After these two every process is gone, and `number` is the exit code as a shell gives it.
    finished,
    stopped,
  };

  Kind kind = Kind::started;
  int number = 0;
  /// With the last three, the signal that killed the command, or 0 if it exited.
  int signal = 0;
};

/// The guard's main().
int run_guard(std::span<char*> words);

}  // namespace leasehold::cli
