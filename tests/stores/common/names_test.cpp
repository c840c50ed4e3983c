#include "stores/common/names.hpp"

#include "catch.hpp"
#include "stores/kubernetes/rest/object_names.hpp"

#include <vector>

namespace test {
namespace {

using namespace leasehold::detail;

TEST_CASE("names follow the server's rules") {
  CHECK_NOTHROW(check_lease_name("a-1.b." + std::string(247, 'c')));
  for (const std::string& name :
       std::vector<std::string>{"", "A", "a_b", "-a", "a.", "a..b", "a/../b", "a?x", std::string(254, 'a')}) {
    CHECK_THROWS_WITH(check_lease_name(name), contains("is not a valid Lease name. Use"));
  }
  CHECK_THROWS_WITH(check_namespace_name("a.b"), contains("is not a valid namespace"));
}

}  // namespace
}  // namespace test
