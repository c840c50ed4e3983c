#pragma once

#include <leasehold/core/text.hpp>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::detail {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// Keeps empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Whether it could stand in a header or a log line as it is.
bool is_free_of_controls(std::string_view text);

/// A server that echoes a credential must not get it into a log. A scheme before the secret is skipped.
void redact(std::string& text, const std::string& authorization);

/// The variable's value, or empty.
std::string environment(const char* name);

/// Escapes each byte but letters, digits and those in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "-._~");

std::string encode_base64(std::string_view bytes);

/// White space is skipped, and padding is required.
std::optional<std::string> decode_base64(std::string_view text);

/// Empty unless all of `text` is a number that fits.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{value} : std::nullopt;
}

}  // namespace leasehold::detail
