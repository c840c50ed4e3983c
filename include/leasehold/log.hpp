#pragma once

#include <leasehold/core/printing.hpp>
#include <leasehold/detail/export.hpp>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace leasehold {

/// How much an entry matters, from least to most.
enum class LogLevel : std::uint8_t {
  debug,    ///< Detail for finding a fault.
  info,     ///< Ordinary changes, such as a term's start.
  warning,  ///< Trouble that may clear by itself.
  error,    ///< Something has failed.
  off       ///< As a Logger's level, drops every entry.
};

/// The enumerator's name.
constexpr std::string_view to_string(LogLevel value) {
  return detail::name_among(value, "debug", "info", "warning", "error", "off");
}

/// One fact that goes with a LogEntry. Its views last until the hook returns.
struct LogField {
  std::string_view key;    ///< Such as `lease`.
  std::string_view value;  ///< Not quoted.
};

/// One line for the log. Its views last until the hook returns. It holds no credential and no control character.
struct LogEntry {
  LogLevel level = LogLevel::info;   ///< At least the Logger's level.
  std::string_view message;          ///< A sentence for people.
  std::span<const LogField> fields;  ///< What it is about, such as the Lease.
};

/// The message, then the fields as `key=value`.
LEASEHOLD_API std::string to_string(const LogEntry& entry);

/// The hook that is used unless another is given. A thread of its own does the writing, so a reader that stalls holds
/// nobody up. Past 1000 waiting lines it drops them, and says how many once it can. A warning that keeps coming, for
/// one Lease or for many, is written once and then counted.
LEASEHOLD_API void log_to_stderr(const LogEntry& entry);

/// Where an object logs. Changes are logged, not attempts: a healthy leader is silent.
struct Logger {
  /// Entries below this level are dropped.
  LogLevel level = LogLevel::warning;
  /// Runs on the object's executor, or in its constructor, and must not block. A Client's must not throw. The
  /// Background classes call it on a thread of its own instead, where it may block.
  std::function<void(const LogEntry&)> hook = log_to_stderr;
};

}  // namespace leasehold
