#include <leasehold/core/text.hpp>
#include <leasehold/log.hpp>

#include "support/descriptor.hpp"
#include "support/log_queue.hpp"
#include "support/logging.hpp"
#include "support/repeated_warnings.hpp"
#include "support/this_process.hpp"

#include <cstdlib>

namespace leasehold {

std::string to_string(const LogEntry& entry) {
  std::string line{entry.message};
  for (const auto& [key, value] : entry.fields) {
    const bool plain = !value.empty() && value.find_first_of(" \"=\\") == std::string_view::npos;
    line.append(" ").append(key).append("=").append(plain ? std::string{value} : quote(value));
  }
  return line;
}

namespace {

std::string line_of(const LogEntry& entry) {
  return "leasehold: " + std::string{to_string(entry.level)} + ": " + to_string(entry) + "\n";
}

struct StandardError {
  StandardError() { static_cast<void>(std::atexit(detail::flush_stderr)); }

  detail::LogQueue queue{[](const std::string& message) {
    return detail::write_all(STDERR_FILENO, line_of({LogLevel::warning, message, {}})) == 0;
  }};
  detail::RepeatedWarnings repeats{[](const LogEntry& entry) { detail::write_to_stderr(line_of(entry)); }};
};

}  // namespace

void log_to_stderr(const LogEntry& entry) { detail::one_for_this_process<StandardError>().repeats.submit(entry); }

void detail::write_to_stderr(std::string text) {
  one_for_this_process<StandardError>().queue.submit(
      [text = std::move(text)] { return write_all(STDERR_FILENO, text) == 0; });
}

void detail::flush_stderr() {
  one_for_this_process<StandardError>().repeats.report();
  one_for_this_process<StandardError>().queue.flush(JobThread::Time::now() + longest_log_flush);
}

}  // namespace leasehold
