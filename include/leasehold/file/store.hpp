#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/store_source.hpp>

#include <filesystem>

namespace leasehold {

/// Leases in a directory, for the processes of one machine. It needs no server, and creates the directory when it
/// first watches or writes.
///
/// Opening it throws Error with Errc::invalid_config if `directory` is on a network file system, or is a file.
[[nodiscard]] LEASEHOLD_API StoreSource file_store(const std::filesystem::path& directory);

}  // namespace leasehold
