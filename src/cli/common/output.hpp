#pragma once

#include <leasehold/core/time.hpp>

#include "common/flags.hpp"

#include <nlohmann/json.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace leasehold::cli {

using Json = nlohmann::ordered_json;

/// On one line, in ASCII.
std::string to_line(const Json& json);

/// Adds the token as a number, and as text for readers that round numbers of more than 53 bits.
Json with_token(Json object, std::uint64_t token);

/// For a command that holds no Lease: blocks until `text` is on standard output. Throws std::runtime_error.
void print(std::string_view text);

// None of these waits for a reader of standard error. What it does not take in time is dropped, and counted.

void print_on_stderr(std::string text);

/// One line, under the program's name.
void complain(std::string_view message);

/// An event, for a command whose standard output is not its own.
void tell_on_stderr(const std::string& sentence);
void set_log_format(Output format);
void log_entry(const LogEntry& entry);

/// Waits a little for what is left.
void flush_stderr();

/// The local date and time.
std::string time_of_day();

/// Text from a server as it is, or quoted and escaped if it is anything but a plain word.
std::string shown(std::string_view text);

/// To about three figures.
std::string rounded(std::chrono::nanoseconds duration);

/// RFC 3339, in UTC.
std::string utc_time(core::WallTime time);

enum class Colour : std::uint8_t { bold = 1, green = 32, yellow = 33 };

/// Colours it only if standard output is a terminal, and NO_COLOR is not set.
std::string painted(Colour colour, const std::string& text);

struct Row {
  std::vector<std::string> cells;
  std::optional<Colour> colour{};
};

/// A table, with a dash for each empty cell.
std::string aligned(std::vector<Row> rows);

}  // namespace leasehold::cli
