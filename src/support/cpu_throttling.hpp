#pragma once

#include <chrono>
#include <string>

namespace leasehold::detail {

/// For how long this process's cgroup has been held to its CPU limit, in all. Zero if that is not known. It reads
/// only files that the kernel makes up, so it does not block. `root` is for tests.
std::chrono::nanoseconds read_cpu_throttling(const std::string& root = {});

/// The same, as of at most half a second ago, so that many electors share one reading. Safe from any thread.
std::chrono::nanoseconds recent_cpu_throttling();

}  // namespace leasehold::detail
