#include <leasehold/background_elector.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "quiet_options.hpp"

namespace test::embedding {
namespace {

using leasehold::BackgroundElector;
using leasehold::testing::Sandbox;

TEST_CASE("the sandbox tells unnamed replicas apart, and refuses a name that it does not know") {
  Sandbox sandbox;
  const BackgroundElector first{sandbox.lease("x"), {}, me()};
  sandbox.advance();
  const BackgroundElector second{sandbox.lease("x"), {}, {.identity = "other"}};
  sandbox.expire("x");
  CHECK(second.leading());
  CHECK_THAT(error_from([&] { static_cast<void>(sandbox.partition("me")); }), contains("not the elector's identity"));
}

}  // namespace
}  // namespace test::embedding
