#include "support/strings.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <locale>
#include <memory>

namespace leasehold::detail {
namespace {

constexpr std::string_view white_space = " \t\r\n";

const unsigned char* as_bytes(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* as_writable_bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(white_space)));
  return text.substr(0, text.find_last_not_of(white_space) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  std::use_facet<std::ctype<char>>(std::locale::classic()).tolower(lower.data(), lower.data() + lower.size());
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

std::string percent_encode(std::string_view text, std::string_view kept) {
  const auto& letters = std::use_facet<std::ctype<char>>(std::locale::classic());
  std::string encoded;
  for (const char letter : text) {
    if (letters.is(std::ctype_base::alnum, letter) || kept.find(letter) != std::string_view::npos) {
      encoded += letter;
    } else {
      encoded += "%" + to_hex(static_cast<unsigned char>(letter), 2);
      letters.toupper(&encoded[encoded.size() - 2], encoded.data() + encoded.size());
    }
  }
  return encoded;
}

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(as_writable_bytes(text), as_bytes(bytes), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> decode_base64(std::string_view text) {
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> state{EVP_ENCODE_CTX_new(),
                                                                              EVP_ENCODE_CTX_free};
  if (!state) {
    throw std::bad_alloc{};
  }
  EVP_DecodeInit(state.get());
  std::string bytes(text.size(), '\0');
  unsigned char* const out = as_writable_bytes(bytes);
  int most = 0;
  int rest = 0;
  // OpenSSL takes a dash for the end of a PEM block, and ignores what follows.
  if (text.find('-') != std::string_view::npos ||
      EVP_DecodeUpdate(state.get(), out, &most, as_bytes(text), static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(state.get(), out + most, &rest) < 0) {
    return std::nullopt;
  }
  return bytes.substr(0, static_cast<std::size_t>(most) + static_cast<std::size_t>(rest));
}

}  // namespace leasehold::detail
