#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold {

namespace detail {

/// In lower case, with leading zeros up to `width`.
inline std::string to_hex(std::uint64_t number, std::size_t width = 0) {
  std::array<char, 16> digits{};
  const std::string text{digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number, 16).ptr};
  return std::string(width - std::min(width, text.size()), '0') + text;
}

/// Removes and returns what comes before `separator`, which it removes too.
inline std::string_view take_until(std::string_view& text, char separator) {
  const auto part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

}  // namespace detail

/// Quotes text from a user or a server for a message: escaped to printable ASCII, and cut after `limit` bytes.
inline std::string quote(std::string_view text, std::size_t limit = 300) {
  std::string out = "\"";
  for (const char letter : text.substr(0, limit)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') {
      out += {'\\', letter};
    } else if (byte < ' ' || byte > '~') {
      out += "\\x" + detail::to_hex(byte, 2);
    } else {
      out += letter;
    }
  }
  return out + (text.size() > limit ? "\"..." : "\"");
}

namespace detail {

inline bool is_printable(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

/// `value / unit` in decimal, without trailing zeros. The unit is a power of ten.
inline std::string decimal(std::uint64_t value, std::uint64_t unit) {
  std::string fraction = std::to_string(unit + (value % unit)).substr(1);
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return std::to_string(value / unit) + (fraction.empty() ? "" : "." + fraction);
}

/// Removes and returns the longest prefix made of `letters`.
inline std::string_view take_span(std::string_view& text, std::string_view letters) {
  const auto span = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(span.size());
  return span;
}

/// Removes one number and its unit, such as "1.5s", and returns it in nanoseconds.
inline std::optional<std::int64_t> take_duration_part(std::string_view& text) {
  struct Unit {
    std::string_view name;
    std::int64_t length_ns;
  };
  constexpr std::array<Unit, 8> units{{{"ns", 1},
                                       {"us", 1'000},
                                       {"\u00b5s", 1'000},
                                       {"\u03bcs", 1'000},
                                       {"ms", 1'000'000},
                                       {"s", 1'000'000'000},
                                       {"m", 60'000'000'000},
                                       {"h", 3'600'000'000'000}}};
  constexpr std::string_view digits = "0123456789";
  constexpr auto most = std::numeric_limits<std::int64_t>::max();

  const auto whole = take_span(text, digits);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_span(text, digits);
  }
  const auto* unit = std::ranges::find_if(units, [&](const Unit& each) { return text.starts_with(each.name); });
  if (unit == units.end() || (whole.empty() && fraction.empty())) {
    return std::nullopt;
  }
  text.remove_prefix(unit->name.size());

  std::int64_t fraction_ns = 0;
  for (std::size_t place = fraction.size(); place-- > 0;) {
    fraction_ns = (fraction_ns + (fraction[place] - '0') * unit->length_ns) / 10;
  }
  const std::int64_t most_units = (most - fraction_ns) / unit->length_ns;
  std::int64_t count = 0;
  for (const char digit : whole) {
    if (count > (most_units - (digit - '0')) / 10) {
      return std::nullopt;
    }
    count = count * 10 + (digit - '0');
  }
  return count * unit->length_ns + fraction_ns;
}

}  // namespace detail

/// Writes a duration as Go does: "500ms", "1m30s".
inline std::string format_duration(std::chrono::nanoseconds duration) {
  constexpr std::uint64_t second = 1'000'000'000;
  const auto bits = static_cast<std::uint64_t>(duration.count());
  const std::uint64_t size = duration.count() < 0 ? 0 - bits : bits;
  std::string out = duration.count() < 0 ? "-" : "";
  if (size > 0 && size < second) {
    if (size >= 1'000'000) {
      return out + detail::decimal(size, 1'000'000) + "ms";
    }
    return out + (size >= 1'000 ? detail::decimal(size, 1'000) + "us" : std::to_string(size) + "ns");
  }
  const std::uint64_t minutes = size / (60 * second);
  if (minutes >= 60) {
    out += std::to_string(minutes / 60) + "h";
  }
  if (minutes > 0) {
    out += std::to_string(minutes % 60) + "m";
  }
  return out + detail::decimal(size % (60 * second), second) + "s";
}

/// Reads a duration as Go does. Empty if it is malformed, lacks a unit or overflows.
inline std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) {
    text.remove_prefix(1);
  }
  if (text == "0") {
    return std::chrono::nanoseconds{0};
  }
  std::int64_t total = 0;
  for (bool first = true; first || !text.empty(); first = false) {
    const auto part = detail::take_duration_part(text);
    if (!part || *part > std::numeric_limits<std::int64_t>::max() - total) {
      return std::nullopt;
    }
    total += *part;
  }
  return std::chrono::nanoseconds{negative ? -total : total};
}

}  // namespace leasehold
