#pragma once

#include "recipes/witness/instance_files.hpp"

namespace leasehold::detail {

struct ReleaseHandlers {
  InstanceFiles::Log log{};
  std::function<void()> on_released{};
  /// Called last, and never inline.
  std::function<void()> on_done{};
  /// Called once, never inline, when the first attempt is over, whatever came of it. May be empty.
  std::function<void()> on_attempted{};
};

/// Releases `lease` if it is held by `dead`, or comes to be. Call it on its executor. It must outlive the result.
Operation release_for(const Instance& dead, Lock& lease, ReleaseHandlers handlers);

}  // namespace leasehold::detail
