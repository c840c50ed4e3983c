#pragma once

#include "coverage.hpp"

#include <cstdint>
#include <optional>
#include <string>

namespace simulator {

struct Result {
  std::optional<std::string> violation{};
  Coverage coverage{};
  Service service{};
  /// Empty unless asked for.
  std::string timeline{};
};

/// One whole story, which depends on nothing but the seed: faults, a calm, one more fault that is too short to cost
/// the term, and a shutdown.
Result run(std::uint64_t seed, bool with_timeline);

}  // namespace simulator
