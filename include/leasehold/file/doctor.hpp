#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/diagnosis.hpp>

#include <chrono>
#include <filesystem>
#include <functional>

/// Checks for the store that file_store() makes.
namespace leasehold::file {

/// What diagnose() judges a directory by.
struct DiagnosisOptions {
  /// For each request.
  std::chrono::nanoseconds timeout = std::chrono::seconds{10};
  /// What the round trips are judged by.
  Timings timings{};
};

/// Checks that `directory` is on a local file system, and that a Lease can be watched, written and deleted there,
/// quickly enough for the timings, up to the first step that fails. It creates the directory, and leaves no Lease in
/// it.
///
/// Blocks, and calls `report` on this thread.
LEASEHOLD_API Diagnosis diagnose(const std::filesystem::path& directory, const DiagnosisOptions& options,
                                 const std::function<void(const Finding&)>& report);

}  // namespace leasehold::file
