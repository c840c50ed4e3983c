#include "support/text_file.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "support/descriptor.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <system_error>

namespace leasehold::detail {
namespace {

void append_utf8(std::string& text, std::uint32_t point) {
  constexpr std::array<std::uint32_t, 4> lead{0x00, 0xc0, 0xe0, 0xf0};
  unsigned trailing = 0;
  for (const std::uint32_t limit : {0x80U, 0x800U, 0x10000U}) {
    trailing += point >= limit ? 1 : 0;
  }
  text += static_cast<char>(lead.at(trailing) | (point >> (6 * trailing)));
  while (trailing-- > 0) {
    text += static_cast<char>(0x80U | ((point >> (6 * trailing)) & 0x3fU));
  }
}

std::string from_utf16(std::string_view bytes, bool little_endian) {
  const auto unit = [&](std::size_t at) {
    const std::uint32_t first = static_cast<unsigned char>(bytes[at]);
    const std::uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return little_endian ? (second << 8U) | first : (first << 8U) | second;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t point = unit(at);
    if ((point >> 10U) == 0x36 && at + 3 < bytes.size() && (unit(at + 2) >> 10U) == 0x37) {
      at += 2;
      point = 0x10000 + ((point & 0x3ffU) << 10U) + (unit(at) & 0x3ffU);
    }
    append_utf8(text, point);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string bytes) {
  // Without a mark, the zero half of a first ASCII character gives UTF-16 away.
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0')) {
    bytes = from_utf16(bytes, true);
  } else if (bytes.starts_with("\xfe\xff") || bytes.starts_with('\0')) {
    bytes = from_utf16(bytes, false);
  }
  // CR CR LF is what converting CR LF once more leaves.
  boost::replace_all(bytes, "\r\r\n", "\n");
  boost::replace_all(bytes, "\r\n", "\n");
  std::ranges::replace(bytes, '\r', '\n');
  return bytes.starts_with("\xef\xbb\xbf") ? bytes.substr(3) : bytes;
}

std::string read_text_file(const std::filesystem::path& path, std::string_view role) {
  const auto fail = [&](const std::string& cause) {
    return Error{Errc::invalid_config, "cannot read " + std::string{role} + " " + quote(path.string()) + ": " + cause};
  };
  const auto system_failure = [&] {
    const int error = errno;
    const bool tilde = path.string().find("/~/") != std::string::npos || path.string().starts_with('~');
    return fail(explain_errno(error, tilde ? "A ~ is not expanded: write the whole path."
                                           : "Check the path, and that this user may read the file."));
  };

  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) {
    throw system_failure();
  }
  std::string bytes;
  std::array<char, 16384> block{};
  for (;;) {
    const auto count = ::read(file.get(), block.data(), block.size());
    if (count == 0) {
      return decode_text(std::move(bytes));
    }
    if (count > 0) {
      bytes.append(block.data(), static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      throw system_failure();
    }
    if (bytes.size() > largest_file_bytes) {
      throw fail("it is over the limit of 4 MiB. Check that it is the right file, or remove what is not needed.");
    }
  }
}

}  // namespace leasehold::detail
