#include "cli/output.hpp"

#include <leasehold/core/text.hpp>

#include "support/descriptor.hpp"
#include "support/log_queue.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

namespace leasehold::cli {
namespace {

std::string calendar_text(core::WallTime time, std::tm* (*convert)(const std::time_t*, std::tm*), const char* format,
                          std::size_t decimals) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::tm parts{};
  convert(&seconds, &parts);
  std::array<char, 64> text{};
  return std::string{text.data(), std::strftime(text.data(), text.size(), format, &parts)} + "." +
         std::to_string(1'000'000 + (time - whole).count()).substr(1, decimals);
}

bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDOUT_FILENO) == 1 && (refusal == nullptr || *refusal == '\0') &&
         (terminal == nullptr || std::string_view{terminal} != "dumb");
}

std::string log_line(const LogEntry& entry) {
  return "leasehold: " + std::string{to_string(entry.level)} + ": " + to_string(entry) + "\n";
}

detail::LogQueue& stderr_queue() {
  static detail::LogQueue queue{[](const std::string& message) {
    return detail::write_all(STDERR_FILENO, log_line({LogLevel::warning, message, {}})) == 0;
  }};
  return queue;
}

}  // namespace

std::string to_line(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n"; }

void print(std::string_view text) {
  if (const int error = detail::write_all(STDOUT_FILENO, text); error != 0) {
    throw std::runtime_error{"cannot write to standard output: " + detail::explain_errno(error)};
  }
}

void print_on_stderr(std::string text) {
  stderr_queue().submit([text = std::move(text)] { return detail::write_all(STDERR_FILENO, text) == 0; });
}

void complain(std::string_view message) { print_on_stderr("leasehold: " + std::string{message} + "\n"); }

void log_entry(const LogEntry& entry) { print_on_stderr(log_line(entry)); }

void flush_stderr() { stderr_queue().flush(std::chrono::steady_clock::now() + detail::longest_log_flush); }

std::string time_of_day() {
  return calendar_text(std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()), ::localtime_r,
                       "%F %T", 3);
}

std::string shown(std::string_view text) {
  const auto quoted = quote(text);
  return quoted.size() == text.size() + 2 && text.find(' ') == std::string_view::npos ? std::string{text} : quoted;
}

std::string rounded(std::chrono::nanoseconds duration) {
  std::chrono::nanoseconds unit{1};
  while (unit < std::chrono::seconds{1} && std::chrono::abs(duration) >= 1000 * unit) {
    unit *= 10;
  }
  return format_duration(duration / unit * unit);
}

std::string utc_time(core::WallTime time) { return calendar_text(time, ::gmtime_r, "%FT%T", 6) + "Z"; }

std::string painted(Colour colour, const std::string& text) {
  static const bool wanted = wants_colour();
  return wanted ? "\x1b[" + std::to_string(static_cast<int>(colour)) + "m" + text + "\x1b[0m" : text;
}

}  // namespace leasehold::cli
