#include <leasehold/core/text.hpp>

#include "catch.hpp"

namespace test {
namespace {

using leasehold::format_duration;
using leasehold::parse_duration;

TEST_CASE("durations are written as Go writes them") {
  CHECK(parse_duration("1m30s") == 90s);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration(".5ms") == 500us);
  CHECK(parse_duration("0") == 0s);
  CHECK(format_duration(90500ms) == "1m30.5s");
  CHECK(format_duration(1500us) == "1.5ms");
  for (const char* text : {"", "15", "s", "1d", "1 s", "1s1", ".s", "--1s", "9223372037s", "9223372036s1s"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_duration(text));
  }
}

}  // namespace
}  // namespace test
