// The parts of the benchmark. They measure and report, and fail only if they cannot measure.

#include "catch.hpp"
#include "control_plane.hpp"
#include "parts.hpp"

namespace bench {
namespace {

/// As a server runs by default, not as the tests throttle it.
void start_server() {
  test::ControlPlane::shared().reconfigure(
      {"--enable-priority-and-fairness=true", "--max-mutating-requests-inflight=200"});
}

TEST_CASE("races") {
  start_server();
  race_on_kubernetes(LEASEHOLD_SOURCE "/docs/hand-over.svg");
}

TEST_CASE("footprint") { measure_footprint(); }

TEST_CASE("releases") {
  start_server();
  measure_releases();
  race_releases();
}

TEST_CASE("jobs") {
  start_server();
  race_sidecars_and_slots();
}

TEST_CASE("schedules") {
  start_server();
  measure_schedules();
}

TEST_CASE("status") {
  start_server();
  measure_status();
}

TEST_CASE("python") {
  start_server();
  measure_python();
}

TEST_CASE("nomad") { race_on_nomad(); }

TEST_CASE("files") { race_on_files(); }

TEST_CASE("witness") {
  start_server();
  race_with_witness();
}

TEST_CASE("ride-out") {
  start_server();
  measure_rides();
}

TEST_CASE("shards") {
  start_server();
  measure_shards();
}

TEST_CASE("shard-troubles") {
  start_server();
  measure_shard_troubles();
}

TEST_CASE("overload") {
  start_server();
  measure_overload();
}

TEST_CASE("crowded-agent") { measure_crowded_agent(); }

TEST_CASE("shards-largest", "[.]") {
  start_server();
  measure_largest_groups();
}

TEST_CASE("thousand", "[.]") {
  start_server();
  hold_a_thousand(10min);
}

TEST_CASE("thousand-briefly", "[.]") {
  start_server();
  hold_a_thousand(40s);
}

TEST_CASE("growth", "[.]") {
  start_server();
  measure_growth();
}

}  // namespace
}  // namespace bench
