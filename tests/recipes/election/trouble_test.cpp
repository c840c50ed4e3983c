#include "story.hpp"

#include <set>

namespace test {
namespace {

using core::Notice;
using core::Write;

TEST_CASE("an unanswered renewal is sent again on a fresh connection, more often near the deadline", "[rule-11]") {
  Story me;
  me.leads();
  CHECK_FALSE(me.at(2s).last<Write>().delivery.fresh_connection);
  CHECK(me.at(4s).last<Write>().delivery.fresh_connection);
  CHECK(me.at(8s).count<core::Cancel>() == 0);
  CHECK(me.at(20s).times<Write>() == Times{0s, 2s, 4s, 8s, 8500ms, 9s, 9500ms});
}

TEST_CASE("a reply is not late while the last ones were as slow, even near the deadline", "[rule-11]") {
  Story me;
  me.leads();
  const auto first = me.at(2s).last<Write>();
  me.at(6900ms).hears(first.id, stored(first, 11));
  const auto resent = me.count<Write>();
  for (core::Version round = 1; round <= 10; ++round) {
    CHECK_FALSE(me.last<Write>().delivery.fresh_connection);
    me.at(6900ms + 4900ms * round).accepts(11 + round);
  }
  CHECK(me.count<Write>() == resent + 10);
  CHECK(me.leading());
}

TEST_CASE("a follower gives way to a server under strain, but not to one that is down", "[rule-11]") {
  const auto longest_pause = [](Errc code) {
    Story me;
    me.sees_no_lease(1);
    Time longest{};
    for (Time sent{}; sent < 2min;) {
      const Time next = me.hears(me.last<Write>().id, code).next_write();
      longest = std::max(longest, next - std::exchange(sent, next));
    }
    return longest;
  };
  CHECK(longest_pause(Errc::unreachable) <= 2s);
  const Time throttled = longest_pause(Errc::throttled);
  CHECK((throttled > 6s && throttled <= 8s));
}

TEST_CASE("requests in flight are bounded, and the oldest is still heard", "[rule-11]") {
  Story me{{.timings = {15s, 10s, 100ms}}};
  me.leads();
  const auto oldest = me.at(100ms).last<Write>();
  me.at(4s);
  CHECK(me.count<Write>() - 1 - me.count<core::Cancel>() == 8);
  CHECK(me.hears(oldest.id, stored(oldest, 11)).count<core::ExtendTerm>() == 1);
}

TEST_CASE("a leader retries with jitter, never slower than a quarter of the period, and rides out 7 s", "[rule-11]") {
  Story me;
  me.leads();
  std::set<Time> pauses;
  for (Time sent = me.next_write(); sent < 9s;) {
    const Time next = me.hears(me.last<Write>().id, Errc::unreachable).next_write();
    pauses.insert(next - std::exchange(sent, next));
  }
  CHECK(*pauses.rbegin() <= 500ms);
  CHECK(pauses.size() > 10);
  me.accepts(11);
  CHECK(me.at(15s).leading());
}

TEST_CASE("a failure says nothing about the Lease", "[rule-12]") {
  const auto code = GENERATE(Errc::unauthorized, Errc::forbidden, Errc::throttled, Errc::server_error, Errc::bad_reply,
                             Errc::unsupported_server);
  Story me;
  me.leads();
  me.at(2s).hears(me.last<Write>().id, code).next_write();
  CHECK(me.last<Write>().delivery.fresh_connection);
  me.accepts(11);
  CHECK(me.count<core::EndTerm>() == 0);
}

TEST_CASE("Retry-After is honoured unless that would cost the term", "[rule-12]") {
  const auto retry_at = [](Time retry_after) {
    Story me;
    me.leads();
    return me.at(2s).hears(me.last<Write>().id, core::Failure{Errc::throttled, "", retry_after}).next_write();
  };
  CHECK(retry_at(3s) == 5s);
  CHECK(retry_at(32s) == 8s);

  Story follower;
  follower.sees_no_lease(1).hears(follower.last<Write>().id, core::Failure{Errc::throttled, "", 32s});
  CHECK(follower.next_write() == 32s);
}

TEST_CASE("trouble is told when it begins, changes and clears", "[rule-12]") {
  Story me;
  me.leads();
  me.at(2s);
  for (const auto code : {Errc::unreachable, Errc::unreachable, Errc::server_error, Errc::server_error}) {
    me.hears(me.last<Write>().id, code).next_write();
  }
  me.accepts(11);
  std::vector<Notice::Kind> kinds;
  std::ranges::transform(me.all<Notice>(), std::back_inserter(kinds), &Notice::kind);
  CHECK(kinds == std::vector{Notice::Kind::trouble, Notice::Kind::trouble, Notice::Kind::recovered});
}

TEST_CASE("a stop does not pass for the end of trouble", "[rule-12]") {
  Story me;
  me.sees_no_lease(1).hears(me.last<Write>().id, Errc::namespace_unavailable).next_write();
  CHECK(me.stops().hears(me.last<Write>().id, Errc::namespace_unavailable).count<Notice>() == 1);
}

TEST_CASE("a stop drains, ends the term, and only then releases", "[rule-13]") {
  Story me;
  me.leads();
  CHECK(me.at(1s).stops().count<core::Drain>() == 1);
  CHECK(me.at(2s).accepts(11).spec.holder == "me");
  CHECK(me.at(3s).drains().last<core::EndTerm>().reason == StopReason::released);
  CHECK(me.at(5s).count<Write>() == 3);
  CHECK(me.accepts(12).spec.holder == "me");  // A renewal, since the term has not closed.
  CHECK(me.count<core::ExtendTerm>() == 1);

  const auto release = me.closes().accepts(13);
  CHECK(release.spec.holder.empty());
  CHECK(release.spec.duration == 1s);
  CHECK_FALSE(release.mark);
  CHECK_FALSE(me.last<core::Finish>().error);
}

TEST_CASE("a release is retried only while the record is ours", "[rule-13]") {
  Story me;
  me.leads();
  const auto renewal = me.at(2s).last<Write>();
  me.stops().drains().closes().hears(me.last<Write>().id, Errc::conflict);
  SECTION("our own renewal got there first") {
    me.hears(me.last<core::Read>().id, stored(renewal, 11));
    CHECK(me.accepts(12).spec.holder.empty());
    CHECK(me.count<Write>() == 4);
  }
  SECTION("another holds it") { CHECK(me.hears(me.last<core::Read>().id, held_by("b", 11)).count<Write>() == 3); }
  CHECK(me.times<core::Finish>() == Times{2s});
}

TEST_CASE("a drain that times out ends the term, and leaves the Lease to expire", "[rule-13]") {
  Story me;
  me.leads();
  me.at(1s).stops();
  for (core::Version round = 1; round <= 10; ++round) {
    me.at(2s * round).accepts(10 + round);
  }
  CHECK(me.at(60s).last<core::EndTerm>().reason == StopReason::drain_timed_out);
  CHECK(me.times<core::Finish>() == Times{21s});
  CHECK(me.last<Write>().record.spec.holder == "me");
}

TEST_CASE("a claim in flight is awaited and released", "[rule-13]") {
  Story me;
  CHECK(me.sees_no_lease(1).stops().at(1s).count<core::Finish>() == 0);
  SECTION("it landed") {
    me.accepts(10);
    CHECK(me.accepts(11).spec.holder.empty());
  }
  SECTION("it was never sent") { me.hears(me.last<Write>().id, core::Failure{.maybe_applied = false}); }
  CHECK(me.count<core::StartTerm>() == 0);
  CHECK(me.times<core::Finish>() == Times{1s});
}

TEST_CASE("with no server, a stop gives up within the renew deadline", "[rule-13]") {
  Story me;
  SECTION("a follower has nothing to wait for") { CHECK(me.at(1s).stops().times<core::Finish>() == Times{1s}); }
  SECTION("a leader") {
    me.leads();
    CHECK(me.at(1s).stops().drains().closes().at(60s).times<core::Finish>() == Times{11s});
    CHECK(me.last<Notice>().kind == Notice::Kind::not_released);
  }
}

TEST_CASE("a lost term can be made to end the run", "[rule-13]") {
  Story me{{.after_loss = leasehold::AfterLoss::end_run}};
  me.leads();
  const auto error = me.sees(held_by("b", 11)).last<core::Finish>().error;
  CHECK((error && error->code() == Errc::leadership_lost));
}

TEST_CASE("impossible settings are refused with their values and the cure") {
  CHECK_THROWS_WITH(
      (Story{{.timings = {15s, 20s, 2s}}}),
      contains("renew_deadline (20s) is not shorter than lease_duration (15s)") && contains("Lower renew_deadline"));
  CHECK_THROWS_WITH((Story{{.timings = {15s, 10s, 10s}}}),
                    contains("retry_period (10s) is not shorter than renew_deadline (10s)"));
  CHECK_THROWS_WITH((Story{{.timings = {15s, 10s, -1s}}}), contains("retry_period (-1s) is under 1ms"));
  CHECK_THROWS_WITH((Story{{.timings = {25h, 10s, 2s}}}), contains("lease_duration (25h0m0s) is over the limit"));
  CHECK_THROWS_WITH((Story{{.priority = -1}}), contains("priority (-1) is negative"));
  CHECK_THROWS_WITH(core::validate({.identity = ""}), contains("identity"));
  CHECK_THROWS_WITH(core::validate({.identity = "a\nb"}), contains(R"("a\x0ab")"));
  CHECK_THROWS_WITH(core::validate({.identity = "a", .drain_timeout = 0s}), contains("drain_timeout (0s)"));
}

}  // namespace
}  // namespace test
