#pragma once

#include <string_view>
#include <vector>

namespace test {

/// A parser of ours, and what must hold of it for any input. libFuzzer and the seeded tests share these.
struct FuzzTarget {
  std::string_view name;
  /// Returns whether the parser accepted the input. Throws std::logic_error if a property fails.
  bool (*check)(std::string_view input);
  /// Valid inputs to start from.
  std::vector<std::string_view> examples;
};

const std::vector<FuzzTarget>& fuzz_targets();

}  // namespace test
