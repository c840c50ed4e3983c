// Rules 35 to 38 as an elector's user sees them, on virtual time.

#include <leasehold/deputies.hpp>
#include <leasehold/metrics.hpp>

#include "basics.hpp"
#include "riders.hpp"

namespace test {
namespace {

using leasehold::Timings;

TEST_CASE("a term outlasts an outage on promises, and says so", "[rule-36]") {
  const Timings timings = GENERATE(Timings{}, quick_timings);
  Riders group{timings};
  group.settle({"a", "b", "c"});
  CHECK(group.deputies_of("a") == Identities{"b", "c"});
  CHECK(group.deputies_told.back() == Identities{"b", "c"});
  {
    const auto outage = group.sandbox.outage();
    group.sandbox.advance(5min);
    CHECK(group.term.remaining() <= timings.renew_deadline);
    const std::string metrics = to_prometheus(group["a"].status());
    CHECK_THAT(metrics, contains("leasehold_on_promises{name=\"x\"} 1\n"));
    CHECK_THAT(metrics, contains("leasehold_deputies{name=\"x\"} 2\n"));
  }
  group.sandbox.advance(1min);
  CHECK(group.leader() == "a");
  CHECK(group.terms == 1);
  CHECK_FALSE(group["a"].status().ride_out->on_promises);
  CHECK(group["a"].status().ride_out->rides == 1);
  CHECK(occurrences(group.logs["a"], R"(leading on the promises of "b" and "c")") == 1);
  CHECK(occurrences(group.logs["a"], "no longer leading on promises") == 1);
  CHECK_THAT(group.logs["b"], !contains("nobody has renewed"));
}

TEST_CASE("promises carry a term no further than the ride-out", "[rule-36]") {
  Riders group;
  group.settle({"a", "b"});
  {
    const auto outage = group.sandbox.outage();
    group.sandbox.advance(10min - 2s);
    CHECK(group.term.valid());
    group.sandbox.advance(2s);
    CHECK_FALSE(group.term.valid());
    CHECK_THAT(group["a"].status().last_end->detail, contains("until its ride-out of 10m0s had passed"));
    CHECK(group.deputies_of("a").empty());
  }
  group.sandbox.advance(15s);
  CHECK_FALSE(group.leader().empty());
}

TEST_CASE("a term ends if the store and a deputy fail together, and the account names that deputy", "[rule-36]") {
  Riders group;
  group.settle({"a", "b", "c"});
  const auto outage = group.sandbox.outage();
  group.sandbox.advance(1min);
  group.sandbox.crash("c");
  group.sandbox.advance(10s);
  CHECK_FALSE(group.term.valid());
  CHECK_THAT(group["a"].status().last_end->detail, contains("Its deputy \"c\" gave no more promises"));
}

TEST_CASE("short timings cost the store nothing, and replace a lost machine after L", "[rule-36][rule-37]") {
  Riders group{quick_timings};
  group.settle({"a", "b", "c"});
  const auto before = group.lease().version;
  group.sandbox.advance(100s);
  CHECK(group.lease().version - before == 50);
  CHECK(group.lease().spec.duration == 800s);

  const auto frozen = group.sandbox.pause("a");
  const auto lost_at = group.sandbox.elapsed();
  group.sandbox.advance(2s);
  CHECK(group.terms == 2);
  CHECK(group.started_at - lost_at >= 1750ms);
  CHECK_FALSE(group.leader().empty());
}

TEST_CASE("deputies that die or are replaced end no term", "[rule-36][rule-38]") {
  Riders group{quick_timings};
  group.settle({"a", "b"});
  for (int round = 0; round < 6; ++round) {
    round % 2 == 0 ? group.sandbox.crash("b") : group["b"].stop();
    group.sandbox.advance(round % 2 == 0 ? 400ms : 0ms);
    CHECK(group.deputies_of("a").empty());
    CHECK(group.finished_at.erase("b") == 1);
    group.join("b");
    group.sandbox.advance(2s);
    CHECK(group.deputies_of("a") == Identities{"b"});
  }
  CHECK(group.terms == 1);
  CHECK(group.leader() == "a");
}

TEST_CASE("a deputy that stops in an outage says goodbye, and the term goes on", "[rule-38]") {
  Riders group;
  group.settle({"a", "b"});
  const auto outage = group.sandbox.outage();
  const auto asked_at = group.sandbox.elapsed();
  group["b"].stop();
  group.sandbox.advance(5min);
  CHECK(group.finished_at.at("b") - asked_at >= 15s);
  CHECK(group.finished_at.at("b") - asked_at <= 17s);
  CHECK(group.term.valid());
  CHECK_THAT(group.logs["b"], contains("its stop can take up to 25s"));
}

TEST_CASE("a deputy that is destroyed in an outage says goodbye too", "[rule-38]") {
  Riders group;
  group.settle({"a", "b"});
  const auto outage = group.sandbox.outage();
  group.join("b");
  group.sandbox.advance(5min);
  CHECK(group.term.valid());
}

TEST_CASE("a holder that came while another was waited out is released L after that wait", "[rule-37]") {
  Riders group;
  group.settle({"a", "b"});
  group.sandbox.crash("a");
  group.sandbox.crash("b");
  group.join("c");
  group.sandbox.advance(1min);
  group.join("d");
  group.sandbox.advance(14min + 30s);
  REQUIRE(group.leader() == "c");
  group.sandbox.crash("c");
  group.sandbox.advance(45s);
  CHECK(group.leader() == "d");
}

TEST_CASE("a deputy that is stopping or has withdrawn still releases for a dead holder", "[rule-37][rule-38]") {
  Riders group;
  group.settle({"a", "b"});
  group.join("plain", 0s);
  group.sandbox.crash("a");
  GENERATE(true, false) ? group["b"].stop() : group["b"].withdraw();
  group.sandbox.advance(15s);
  CHECK(group.leader() == "plain");
}

TEST_CASE("a leader that alone is cut off from the store is replaced", "[rule-38]") {
  Riders group;
  group.settle({"a", "b"});
  const auto cut = group.sandbox.store().partition("a");
  group.sandbox.advance(47s);
  CHECK(group.leader() == "b");
}

TEST_CASE("a holder with no deputy is replaced after L, by itself or by a replica with no ride-out", "[rule-37]") {
  Riders group;
  group.join("a");
  group.sandbox.advance(1min);
  CHECK_THAT(group.logs["a"], contains("has had no deputy for 21s"));
  CHECK_THAT(group.logs["a"], contains("No other replica has offered itself"));
  group.sandbox.crash("a");
  const auto restarted_at = group.sandbox.elapsed();
  group.join("a", GENERATE(0min, 10min));
  group.sandbox.advance(1min);
  CHECK(group.leader() == "a");
  CHECK(group.started_at - restarted_at == 15s);
  CHECK_THAT(group.logs["a"], !contains("nobody has renewed"));
}

TEST_CASE("the price: if the holder and its deputies all die, nobody leads for the long duration", "[rule-37]") {
  Riders group;
  group.settle({"a", "b"});
  group.sandbox.crash("a");
  group.sandbox.crash("b");
  group.join("c");
  group.sandbox.advance(15min - 1ms);
  CHECK(group.leader().empty());
  CHECK_THAT(group.logs["c"], contains("unless a deputy releases it"));
  group.sandbox.advance(1ms);
  CHECK(group.leader() == "c");
}

TEST_CASE("deputies that are edited out of the mark, or hidden by an old copy, free nothing early", "[rule-37]") {
  Riders group;
  group.join("a");
  const auto old_copy = group.lease();
  group.settle({"b"});
  group.join("plain", 0s);
  const auto cut = group.sandbox.store().partition("a");
  auto edited = group.lease();
  edited.mark->ride_out->deputies.clear();
  group.sandbox.store().put("x", GENERATE(true, false) ? edited : old_copy);
  group.sandbox.advance(14min);
  CHECK(group.terms == 1);
  group.sandbox.advance(1min);
  CHECK_FALSE(group.leader().empty());
}

TEST_CASE("a crowd makes few offers, and those of the dead make room", "[rule-35]") {
  Riders group;
  const Identities all{"a", "b", "c", "d", "e", "f", "g", "h"};
  group.settle(all);
  const auto offered = leasehold::deputies_of(group.lease());
  REQUIRE(offered.size() == 4);
  CHECK(std::ranges::count(offered, true, &leasehold::Deputy::named) == 2);
  for (const auto& each : offered) {
    group.sandbox.crash(each.identity);
  }
  group.sandbox.advance(12s);
  CHECK(group.deputies_of("a").size() == 2);
  CHECK(leasehold::deputies_of(group.lease()).size() == 3);
  CHECK(group.terms == 1);
}

TEST_CASE("a hand-over keeps the offers, and a stop leaves none behind", "[rule-35]") {
  Riders group;
  group.settle({"a", "b", "c"});
  group["a"].stop();
  group.sandbox.advance(1s);
  const std::string next = group.leader();
  CHECK(group.started_at == 5s);
  CHECK(group.deputies_of(next).size() == 1);
  group["b"].stop();
  group["c"].stop();
  group.sandbox.advance();
  CHECK(group.finished_at.size() == 3);
  CHECK_FALSE(group.lease().notes.contains("offers"));
}

TEST_CASE("with no ride-out, nothing on the Lease or in the metrics tells of deputies") {
  Riders group;
  group.join("a", 0s);
  group.join("b");
  group.sandbox.advance(1min);
  CHECK(group.lease().spec.duration == 15s);
  CHECK_FALSE(group.lease().mark->ride_out);
  CHECK_FALSE(group.lease().notes.contains("offers"));
  CHECK_THAT(to_prometheus(group["a"].status()), !contains("leasehold_deputies{"));
}

TEST_CASE("a ride-out that cannot work is refused, with the cure") {
  const auto refusal = [](const leasehold::RideOut& ride_out) {
    return error_from([&] { validate(leasehold::Options{.ride_out = ride_out}); });
  };
  CHECK_THAT(refusal(10s), contains("is not longer than renew_deadline (10s)"));
  CHECK_THAT(refusal(-1min), contains("is not longer than renew_deadline"));
  CHECK_THAT(refusal(32h + 1s), contains("over the limit of 48h"));
  CHECK_THAT(refusal(std::chrono::nanoseconds::max()), contains("over the limit of 48h"));
  CHECK(refusal(32h) == "no error");
  for (const char* address : {"7946", "localhost", "10.0.0.7:65536", "10.0.0.7:", "[::1", "224.0.0.1", "1.2.3.4:x"}) {
    CHECK_THAT(error_from([&] { leasehold::RideOut{1min, address}; }), contains("Write it as in 10.0.0.7, :7946"));
  }
  for (const char* address : {"", ":7946", "10.0.0.7", " 10.0.0.7:1\n", "fd00::7", "[fd00::7]", "[::]:7946"}) {
    CHECK(refusal({1min, address}) == "no error");
  }
}

}  // namespace
}  // namespace test
