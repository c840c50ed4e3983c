#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace leasehold::detail {

inline constexpr std::size_t largest_file_bytes = std::size_t{4} << 20U;

/// Turns UTF-16 into UTF-8, drops a byte order mark, and ends lines with LF. Other bytes pass as they are. Throws Error
/// with Errc::invalid_config for UTF-16 with no mark.
std::string decode_text(std::string bytes);

/// Reads and decodes a file. Throws Error with Errc::invalid_config, in which the file is called `role`.
std::string read_text_file(const std::filesystem::path& path, std::string_view role);

}  // namespace leasehold::detail
