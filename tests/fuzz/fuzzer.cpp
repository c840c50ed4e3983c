// libFuzzer's entry points. FUZZ_TARGET chooses the parser, and FUZZ_CORPUS is given its examples.

#include "support/strings.hpp"
#include "targets.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace {

const test::FuzzTarget& chosen_target() {
  const auto& targets = test::fuzz_targets();
  static const auto found =
      std::ranges::find(targets, leasehold::detail::environment("FUZZ_TARGET"), &test::FuzzTarget::name);
  if (found == targets.end()) {
    for (const auto& target : targets) {
      std::cout << target.name << '\n';
    }
    std::exit(0);
  }
  return *found;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  const std::filesystem::path corpus = leasehold::detail::environment("FUZZ_CORPUS");
  int number = 0;
  for (const auto example : chosen_target().examples) {
    std::ofstream{corpus / ("example-" + std::to_string(++number))} << example;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_target().check({reinterpret_cast<const char*>(data), size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
