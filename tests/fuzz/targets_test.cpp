#include "fuzz/targets.hpp"

#include <leasehold/core/detail/common/random.hpp>

#include "catch.hpp"

namespace test {
namespace {

using leasehold::core::detail::Random;

std::string mutated(std::string text, Random& random) {
  for (auto edits = random.below(4); edits > 0 && !text.empty(); --edits) {
    const auto at = random.below(text.size());
    switch (random.below(4)) {
      case 0: text[at] = static_cast<char>(random.next()); break;
      case 1: text[at] = text[random.below(text.size())]; break;
      case 2: text.erase(at, 1 + random.below(4)); break;
      default: text.insert(at, text.substr(random.below(text.size()), 1 + random.below(8)));
    }
  }
  return text;
}

TEST_CASE("every parser keeps its properties on damaged input") {
  Random random{1};
  for (const auto& target : fuzz_targets()) {
    int accepted = 0;
    for (int round = 0; round < 1500; ++round) {
      const auto input = mutated(std::string{target.examples.at(random.below(target.examples.size()))}, random);
      CAPTURE(target.name, input);
      accepted += target.check(input) ? 1 : 0;
    }
    CAPTURE(target.name, accepted);
    CHECK((accepted > 100 && accepted < 1500));
  }
}

}  // namespace
}  // namespace test
