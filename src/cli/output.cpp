#include "output.hpp"

#include <leasehold/core/text.hpp>

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <iostream>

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

}  // namespace

std::string to_line(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n"; }

bool print_event(std::ostream& stream, Output output, Json event, const std::string& sentence) {
  using namespace std::chrono;
  event["monotonic_ns"] = nanoseconds{steady_clock::now().time_since_epoch()}.count();
  const auto line =
      output == Output::json
          ? to_line(event)
          : calendar_text(floor<microseconds>(system_clock::now()), ::localtime_r, "%F %T", 3) + "  " + sentence + "\n";
  return (stream << line << std::flush).good();
}

void complain(std::string_view message) { std::cerr << "leasehold: " + std::string{message} + "\n"; }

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
