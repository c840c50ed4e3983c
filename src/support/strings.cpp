#include "support/strings.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

namespace leasehold::detail {
namespace {

constexpr std::string_view white_space = " \t\r\n";
constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(white_space)));
  return text.substr(0, text.find_last_not_of(white_space) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

bool is_free_of_controls(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
}

void redact(std::string& text, const std::string& authorization) {
  const auto secret = authorization.substr(authorization.find(' ') + 1);
  constexpr std::size_t shortest_secret = 8;  // A shorter one would match innocent text.
  for (auto at = text.find(secret); secret.size() >= shortest_secret && at != std::string::npos;
       at = text.find(secret, at + secret.size())) {
    text.replace(at, secret.size(), secret.size(), '*');
  }
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string to_hex(std::uint64_t number) {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number, 16).ptr};
}

std::string encode_base64(std::string_view bytes) {
  std::string text;
  std::uint32_t bits = 0;
  unsigned count = 0;
  for (const char byte : bytes) {
    bits = (bits << 8U) | static_cast<unsigned char>(byte);
    for (count += 8; count >= 6; count -= 6) {
      text += base64_digits[(bits >> (count - 6)) % 64];
    }
  }
  if (count > 0) {
    text += base64_digits[(bits << (6 - count)) % 64];
  }
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string bytes;
  std::uint32_t bits = 0;
  unsigned count = 0;
  unsigned padding = 0;
  for (const char letter : text) {
    const auto digit = base64_digits.find(letter);
    if (letter == '=') {
      ++padding;
    } else if (digit != std::string_view::npos && padding == 0) {
      bits = (bits << 6U) | static_cast<std::uint32_t>(digit);
      count += 6;
      if (count >= 8) {
        count -= 8;
        bytes += static_cast<char>(bits >> count);
      }
    } else if (white_space.find(letter) == std::string_view::npos) {
      return std::nullopt;
    }
  }
  return padding <= 2 && count == 2 * padding ? std::optional{bytes} : std::nullopt;
}

}  // namespace leasehold::detail
