#pragma once

#include <leasehold/core/time.hpp>

#include "flags.hpp"

#include <nlohmann/json.hpp>

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace leasehold::cli {

using Json = nlohmann::ordered_json;

/// On one line, in ASCII.
std::string to_line(const Json& json);

/// Prints one flushed line: `event` with monotonic_ns added, or the time of day and `sentence`. Returns false if that
/// has failed.
bool print_event(std::ostream& stream, Output output, Json event, const std::string& sentence);

/// A line on standard error, under the program's name.
void complain(std::string_view message);

/// Text from a server as it is, or quoted and escaped if it is anything but a plain word.
std::string shown(std::string_view text);

/// To about three figures.
std::string rounded(std::chrono::nanoseconds duration);

/// RFC 3339, in UTC.
std::string utc_time(core::WallTime time);

enum class Colour : std::uint8_t { bold = 1, green = 32, yellow = 33 };

/// Colours it only if standard output is a terminal, and NO_COLOR is not set.
std::string painted(Colour colour, const std::string& text);

}  // namespace leasehold::cli
