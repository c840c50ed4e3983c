#pragma once

#include "support/async.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace leasehold::detail {

struct ChildCommand {
  /// The program, looked up in our PATH, and its arguments. As in Go, one that an empty or relative entry finds is not
  /// run.
  std::vector<std::string> words{};
  /// Set on top of our own. The last setting of a name wins.
  std::vector<std::pair<std::string, std::string>> environment{};
  bool shares_input = false;
  std::chrono::nanoseconds timeout{};
  std::size_t most_output_bytes = 0;
};

struct ChildResult {
  enum class End : std::uint8_t { not_started, in_working_folder, exited, signalled, timed_out, said_too_much };

  End end = End::not_started;
  /// The errno, the exit code or the signal.
  int number = 0;
  std::string output{};
};

/// Runs a program without a shell, off the executor, and collects its standard output. Unless it shares our terminal,
/// its standard error goes through our queue, so that a full pipe does not hold it up.
///
/// Cancelling kills it, and so does passing a limit, with its process group unless it shares our terminal.
Operation run_child(const Executor& executor, ChildCommand command, std::function<void(ChildResult)> handler);

}  // namespace leasehold::detail
