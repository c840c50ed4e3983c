#include <leasehold/testing/manual_term.hpp>

#include "catch.hpp"

namespace test::embedding {
namespace {

using leasehold::Term;
using leasehold::testing::ManualTerm;

TEST_CASE("a ManualTerm follows its own clock") {
  ManualTerm leadership{7, 10s};
  const Term term = leadership.term();
  leadership.advance(9s);
  leadership.renew();
  leadership.advance(9s);
  CHECK((term.token() == 7 && term.remaining() == 1s));
  leadership.advance(1s);
  leadership.renew();
  CHECK((!term.valid() && term.stop_token().stop_requested()));
}

}  // namespace
}  // namespace test::embedding
