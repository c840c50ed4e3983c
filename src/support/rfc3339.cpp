#include "support/rfc3339.hpp"

#include "support/strings.hpp"

#include <algorithm>

namespace leasehold::detail {
namespace {

namespace chrono = std::chrono;

constexpr core::WallTime earliest{chrono::sys_days{chrono::year{0} / 1 / 1}};
constexpr core::WallTime latest = chrono::sys_days{chrono::year{10000} / 1 / 1} - chrono::microseconds{1};

std::string padded(long long number, std::size_t width) {
  const auto digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

/// In `shape`, a 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char letter, char wanted) {
    return wanted == '0' ? letter >= '0' && letter <= '9' : letter == wanted;
  });
}

unsigned number_at(std::string_view text, std::size_t start, std::size_t length) {
  return parse_integer<unsigned>(text.substr(start, length)).value_or(0);
}

/// Reads "hh:mm".
std::optional<chrono::minutes> time_of_day(std::string_view text) {
  if (!has_shape(text, "00:00") || number_at(text, 0, 2) > 23 || number_at(text, 3, 2) > 59) {
    return std::nullopt;
  }
  return chrono::hours{number_at(text, 0, 2)} + chrono::minutes{number_at(text, 3, 2)};
}

std::optional<chrono::minutes> offset_of(std::string_view zone) {
  if (zone == "Z") {
    return chrono::minutes{0};
  }
  const auto size = zone.starts_with('+') || zone.starts_with('-') ? time_of_day(zone.substr(1)) : std::nullopt;
  return size && zone.starts_with('-') ? -*size : size;
}

}  // namespace

std::string format_time(core::WallTime time) {
  time = std::clamp(time, earliest, latest);
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{day};
  const chrono::hh_mm_ss clock{time - day};
  return padded(static_cast<int>(date.year()), 4) + "-" + padded(static_cast<unsigned>(date.month()), 2) + "-" +
         padded(static_cast<unsigned>(date.day()), 2) + "T" + padded(clock.hours().count(), 2) + ":" +
         padded(clock.minutes().count(), 2) + ":" + padded(clock.seconds().count(), 2) + "." +
         padded(clock.subseconds().count(), 6) + "Z";
}

std::optional<core::WallTime> parse_time(std::string_view text) {
  // The API server turns an offset into UTC, which can carry a time out of those years.
  const bool overflows = text.starts_with("10000-") || text.starts_with("-0001-");
  const auto edge = text.starts_with('-') ? earliest : latest;
  text.remove_prefix(overflows ? 1 : 0);

  constexpr std::string_view shape = "0000-00-00T00:00:00";
  if (!has_shape(text.substr(0, shape.size()), shape)) {
    return std::nullopt;
  }
  auto zone = text.substr(shape.size());
  std::string fraction;
  if (zone.starts_with('.')) {
    fraction = zone.substr(1, zone.find_first_not_of("0123456789", 1) - 1);
    zone.remove_prefix(fraction.empty() ? 0 : 1 + fraction.size());
  }
  fraction.resize(6, '0');

  const chrono::year_month_day date{chrono::year{static_cast<int>(number_at(text, 0, 4))},
                                    chrono::month{number_at(text, 5, 2)}, chrono::day{number_at(text, 8, 2)}};
  const auto minutes = time_of_day(text.substr(11, 5));
  const chrono::seconds seconds{number_at(text, 17, 2)};
  const auto offset = offset_of(zone);
  if (!date.ok() || !minutes || seconds.count() > 59 || !offset) {
    return std::nullopt;
  }
  const core::WallTime time =
      chrono::sys_days{date} + *minutes + seconds + chrono::microseconds{number_at(fraction, 0, 6)} - *offset;
  return overflows ? edge : std::clamp(time, earliest, latest);
}

}  // namespace leasehold::detail
