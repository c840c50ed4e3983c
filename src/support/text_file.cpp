#include "support/text_file.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "support/descriptor.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/endian/conversion.hpp>
#include <boost/nowide/utf/convert.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace leasehold::detail {
namespace {

std::string from_utf16(std::string_view bytes) {
  std::u16string units(bytes.size() / 2, u'\0');
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  if (!units.starts_with(u'\ufeff')) {
    std::ranges::for_each(units, [](char16_t& unit) { boost::endian::endian_reverse_inplace(unit); });
  }
  return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

}  // namespace

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    bytes = from_utf16(bytes);
  } else if (bytes.find('\0') < 2) {
    throw Error{Errc::invalid_config, "binary data, or UTF-16 with no byte order mark, where UTF-8 is expected"};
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
      break;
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
  try {
    return decode_text(std::move(bytes));
  } catch (const Error& error) {
    throw fail("it holds " + std::string{error.what()} + ". Save it as UTF-8.");
  }
}

}  // namespace leasehold::detail
