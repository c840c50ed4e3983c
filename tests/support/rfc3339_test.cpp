#include "support/rfc3339.hpp"

#include "catch.hpp"

namespace test {
namespace {

using namespace leasehold::detail;
namespace core = leasehold::core;

TEST_CASE("times are RFC 3339") {
  CHECK(format_time(core::WallTime{1'000'000'000'000'001us}) == "2001-09-09T01:46:40.000001Z");
  CHECK(parse_time("2001-09-09T03:16:40.0000019+01:30") == core::WallTime{1'000'000'000'000'001us});
  for (const char* text :
       {"", "2001-02-29T00:00:00Z", "2001-09-09T24:00:00Z", "2001-09-09T01:46:40", "2001-09-09T01:46:40.Z"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_time(text));
  }
}

}  // namespace
}  // namespace test
