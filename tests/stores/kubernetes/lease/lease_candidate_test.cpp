#include <leasehold/kubernetes/lease_candidate.hpp>

#include "basics.hpp"
#include "catch.hpp"

#include <array>

namespace test {
namespace {

TEST_CASE("a candidate is validated by the server's rules") {
  const auto refusal = [](const leasehold::LeaseCandidate& candidate) {
    return error_from([&] { validate(candidate); });
  };
  for (const char* version :
       {"", "1.2", "v1.2.0", "01.2.0", "1.2.0.0", "1.2.0-", "1.2.0-01", "1.2.0+", "1.2.0 ", "1.-2.0"}) {
    CHECK_THAT(refusal({.binary_version = version}), contains("is not a strict semantic version"));
  }
  const std::array rising{"0.0.1", "1.2.0-2", "1.2.0-10", "1.2.0-rc", "1.2.0-rc.1+x-y", "1.2.0", "1.10.0"};
  for (std::size_t index = 1; index < rising.size(); ++index) {
    CHECK(refusal({.binary_version = rising.at(index), .emulation_version = rising.at(index - 1)}) == "no error");
    CHECK_THAT(refusal({.binary_version = rising.at(index - 1), .emulation_version = rising.at(index)}),
               contains("is later than"));
  }
  CHECK_THAT(refusal({.binary_version = "0.0.0"}), contains("0.0.1 or later"));
  CHECK(refusal({.name = "Pod_A.1", .binary_version = "1.0.0", .strategy = "example.com/Mine"}) == "no error");
  CHECK_THAT(refusal({.name = "a/b", .binary_version = "1.0.0"}), contains("cannot name a LeaseCandidate"));
  CHECK_THAT(refusal({.name = "..", .binary_version = "1.0.0"}), contains("cannot name a LeaseCandidate"));
  CHECK_THAT(refusal({.binary_version = "1.0.0", .strategy = "Newest"}), contains("is unknown"));
}

}  // namespace
}  // namespace test
