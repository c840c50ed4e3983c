#include "common/output.hpp"

#include <leasehold/clock.hpp>
#include <leasehold/core/text.hpp>

#include "support/descriptor.hpp"
#include "support/log_queue.hpp"
#include "support/repeated_warnings.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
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

std::atomic<Output> log_format = Output::text;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

std::string log_line(const LogEntry& entry) {
  const auto time = calendar_text(Clock::system()->wall(), ::gmtime_r, "%FT%T", 3) + "Z";
  if (log_format == Output::text) {
    return time + " leasehold: " + std::string{to_string(entry.level)} + ": " + to_string(entry) + "\n";
  }
  Json line{{"time", time}, {"level", to_string(entry.level)}, {"message", entry.message}};
  for (const auto& [key, value] : entry.fields) {
    line[std::string{key}] = value;
  }
  return to_line(line);
}

// Neither is ever destroyed, since their threads may run on during exit().
detail::LogQueue& stderr_queue() {
  static auto& queue = *new detail::LogQueue{[](const std::string& message) {
    return detail::write_all(STDERR_FILENO, log_line({LogLevel::warning, message, {}})) == 0;
  }};
  return queue;
}

detail::RepeatedWarnings& repeated_warnings() {
  static auto& warnings =
      *new detail::RepeatedWarnings{[](const LogEntry& entry) { print_on_stderr(log_line(entry)); }};
  return warnings;
}

}  // namespace

std::string to_line(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n"; }

Json with_token(Json object, std::uint64_t token) {
  object["token"] = token;
  object["token_text"] = std::to_string(token);
  return object;
}

void print(std::string_view text) {
  if (const int error = detail::write_all(STDOUT_FILENO, text); error != 0) {
    throw std::runtime_error{"cannot write to standard output: " + detail::explain_errno(error)};
  }
}

void print_on_stderr(std::string text) {
  stderr_queue().submit([text = std::move(text)] { return detail::write_all(STDERR_FILENO, text) == 0; });
}

void set_log_format(Output format) {
  ::tzset();  // gmtime_r() would read a file, which the first line must not wait for.
  log_format = format;
}

void complain(std::string_view message) {
  print_on_stderr(log_format == Output::json ? log_line({LogLevel::error, message, {}})
                                             : "leasehold: " + std::string{message} + "\n");
}

void tell_on_stderr(const std::string& sentence) {
  print_on_stderr(log_format == Output::json ? log_line({LogLevel::info, sentence, {}})
                                             : time_of_day() + "  " + sentence + "\n");
}

void log_entry(const LogEntry& entry) { repeated_warnings().submit(entry); }

void flush_stderr() {
  repeated_warnings().report();
  stderr_queue().flush(std::chrono::steady_clock::now() + detail::longest_log_flush);
}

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

std::string aligned(std::vector<Row> rows) {
  std::vector<std::size_t> widths;
  for (Row& row : rows) {
    widths.resize(row.cells.size());
    std::ranges::replace(row.cells, "", "-");
    std::ranges::transform(row.cells, widths, widths.begin(),
                           [](const auto& cell, auto width) { return std::max(cell.size(), width); });
  }
  std::string table;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      const auto& cell = row.cells.at(column);
      line += cell + std::string(column + 1 < widths.size() ? widths.at(column) - cell.size() + 2 : 0, ' ');
    }
    table += (row.colour ? painted(*row.colour, line) : line) + "\n";
  }
  return table;
}

}  // namespace leasehold::cli
