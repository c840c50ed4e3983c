#include <leasehold/metrics.hpp>

#include "catch.hpp"

#include <vector>

namespace test {
namespace {

TEST_CASE("metrics escape their labels, and tell two Leases of one name apart") {
  const std::vector<leasehold::Status> statuses{{.lease = "a/x"}, {.lease = "b/x"}, {.lease = "a/q\"\\\n"}};
  CHECK_THAT(to_prometheus(statuses),
             contains("status{name=\"a/x\"} 0\nleader_election_master_status{name=\"b/x\"} 0\n") &&
                 contains(R"({name="q\"\\?"})"));
}

}  // namespace
}  // namespace test
