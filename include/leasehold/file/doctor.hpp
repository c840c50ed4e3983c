#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/diagnosis.hpp>

#include <filesystem>
#include <functional>

namespace leasehold::file {

/// Checks that `directory` is on a local file system, and that a Lease can be watched, written and deleted there,
/// quickly enough for `timings`, up to the first step that fails. It creates the directory, and leaves no Lease in it.
///
/// Blocks, and calls `report` on this thread.
LEASEHOLD_API Diagnosis diagnose(const std::filesystem::path& directory, const Timings& timings,
                                 const std::function<void(const Finding&)>& report);

}  // namespace leasehold::file
