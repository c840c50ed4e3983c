// The files are what release 0.1.0 left on a real API server and a real Nomad.

#include "basics.hpp"
#include "catch.hpp"
#include "stores/kubernetes/lease/lease_codec.hpp"
#include "stores/nomad/variable_codec.hpp"

namespace test::released {
namespace {

namespace core = leasehold::core;
namespace detail = leasehold::detail;

/// Also checks that writing it back would change nothing.
core::Record open_stored(const std::string& kind, const std::string& state) {
  auto stored = detail::parse_json(read_file(LEASEHOLD_RELEASED "/" + kind + "-" + state + ".json"));
  if (kind == "variable") {
    auto record = detail::decode_variable(stored, "leasehold/test~1");
    CHECK(detail::parse_json(detail::encode_variable(record))["Items"] == stored["Items"]);
    return record;
  }
  auto record = detail::decode_lease(stored);
  auto written = detail::parse_json(detail::encode_lease(record, "x"));
  CHECK(written["spec"] == stored["spec"]);
  CHECK(written["metadata"]["annotations"] == stored["metadata"]["annotations"]);
  return record;
}

TEST_CASE("what 0.1.0 stored opens whole") {
  const std::string kind = GENERATE("lease", "variable");
  const auto held = open_stored(kind, "held");
  CHECK((held.spec.holder == "pod-a" && held.spec.duration == 3s && held.spec.transitions == 0));
  REQUIRE(has_live_mark(held));
  CHECK(held.mark == core::Mark{kind == "lease" ? 0x6eaed93a6239aa59U : 0x4d6967cfb9af9c72U, 3s,
                                held.spec.acquire_time.value(), 3, false, "10.0.0.1:80"});
  CHECK(held.successor == core::Successor{"pod-b", 2, kind == "lease" ? 0x8cce8e3948edd682U : 0x9ea5e8d9be50a809U});

  const auto yielded = open_stored(kind, "yielded");
  CHECK((yielded.spec.holder.empty() && yielded.spec.duration == 1s && !yielded.mark && yielded.notes.empty()));
  CHECK((yielded.step_down == held.spec.acquire_time && yielded.successor == held.successor));
}

}  // namespace
}  // namespace test::released
