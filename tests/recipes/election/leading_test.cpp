#include "story.hpp"

#include <limits>

namespace test {
namespace {

using core::EndTerm;
using core::Read;
using core::StartTerm;
using core::Write;

TEST_CASE("a write names the uid and version last seen, and keeps what others put there", "[rule-1][rule-6]") {
  Story me;
  auto lease = released(7);
  lease.rest = "labels";
  lease.spec.strategy = "example.com/x";
  lease.spec.preferred_holder = "other";
  const auto written = me.sees(lease).last<Write>().record;
  CHECK(written.uid == "uid");
  CHECK(written.version == 7);
  CHECK(written.rest == "labels");
  CHECK(written.spec.strategy == lease.spec.strategy);
  CHECK(written.spec.preferred_holder == lease.spec.preferred_holder);
}

TEST_CASE("an older version from the watch is not believed", "[rule-1]") {
  Story me;
  me.sees(held_by("b", 9)).sees(released(8));
  CHECK(me.next_write() == 15s);
}

TEST_CASE("a 404 is believed only from a read sent after the newest observation", "[rule-1]") {
  Story me;
  me.leads();
  me.at(2s).hears(me.last<Write>().id, Errc::conflict);
  const auto read = me.last<Read>().id;
  SECTION("overtaken") {
    me.sees(stored(me.last<Write>(), 11)).hears(read, core::Snapshot{});
    CHECK(me.leading());
  }
  SECTION("newest") { CHECK(me.hears(read, core::Snapshot{}).last<EndTerm>().reason == StopReason::lease_deleted); }
}

TEST_CASE("versions that go backwards are followed, after a full wait", "[rule-1][rule-9]") {
  Story me;
  me.sees(held_by("b", 900)).at(5s).hears(me.last<Read>().id, released(20));
  CHECK(me.count<core::Watch>() == 2);
  CHECK(me.next_write() == 20s);
  CHECK(me.last<Write>().record.version == 20);
}

TEST_CASE("a slow reply does not lengthen the term", "[rule-2]") {
  Story me;
  me.sees_no_lease(1).at(1s).accepts(10);
  CHECK(me.at(9999ms).leading());
  CHECK(me.at(10s).last<EndTerm>().reason == StopReason::deadline_passed);
}

TEST_CASE("the deadline follows the attempt that landed, however it is heard of", "[rule-2]") {
  Story me;
  me.leads();
  const auto first = me.at(2s).last<Write>();
  const auto resend = me.at(4s).last<Write>();
  CHECK(resend.record.spec.renew_time != first.record.spec.renew_time);
  SECTION("the first") { CHECK(me.at(5s).sees(stored(first, 11)).at(60s).times<EndTerm>() == Times{12s}); }
  SECTION("the resend") { CHECK(me.at(5s).sees(stored(resend, 11)).at(60s).times<EndTerm>() == Times{14s}); }
}

TEST_CASE("a paused leader's term is not revived by the reply that was waiting", "[rule-2]") {
  Story me;
  me.leads();
  me.at(2s).wakes_at(11s).accepts(11);
  CHECK(me.count<core::ExtendTerm>() == 0);
  CHECK_FALSE(me.leading());
}

TEST_CASE("a claim that is acknowledged after its deadline starts no term, and is given back", "[rule-2]") {
  Story me;
  me.sees_no_lease(1).wakes_at(10s).accepts(10);
  CHECK(me.count<StartTerm>() == 0);
  CHECK(me.last<Write>().record.spec.holder.empty());
}

TEST_CASE("a twin with our name is a rival, and earns one warning", "[rule-3]") {
  Story me;
  me.sees(marked(held_by("me", 5)));
  CHECK(me.count<core::Notice>() == 0);  // It may be ourselves, from before a restart.
  me.at(2s).sees(marked(held_by("me", 6))).at(4s).sees(marked(held_by("me", 7)));
  REQUIRE(me.count<core::Notice>() == 1);
  CHECK(me.last<core::Notice>().kind == core::Notice::Kind::twin);
  CHECK(me.next_write() == 19s);
  CHECK(me.last<Write>().record.spec.transitions == 4);  // All that client-go may have to tell us apart by.
}

TEST_CASE("a client-go twin that renews our record takes it from us", "[rule-3]") {
  Story me;
  auto lease = me.leads();
  lease.version = 11;
  lease.spec.renew_time = core::WallTime{5s};
  CHECK(me.at(1s).sees(lease).last<EndTerm>().reason == StopReason::lease_changed);
  CHECK(me.closes().next_write() == 16s);
}

TEST_CASE("a lapsed term's record is taken afresh, but only once its work is gone", "[rule-3][rule-4]") {
  Story me;
  const auto first = me.leads();
  const auto writes = me.at(10s).count<Write>();
  CHECK(me.at(40s).count<Write>() == writes);
  const auto second = me.closes().accepts(25);
  CHECK(second.spec.acquire_time != first.spec.acquire_time);
  CHECK(second.spec.transitions == 0);
  CHECK(me.all<StartTerm>().at(0).token == 10);
  CHECK(me.all<StartTerm>().at(1).token == 25);
}

TEST_CASE("a server whose versions are not numbers ends the run", "[rule-4]") {
  Story me;
  const auto error = me.hears(me.last<core::Watch>().id, Errc::unsupported_server).last<core::Finish>().error;
  CHECK((error && error->code() == Errc::unsupported_server));
}

TEST_CASE("a healthy leader renews every retry period, and does nothing else", "[rule-5]") {
  Story me;
  me.leads();
  for (core::Version round = 1; round <= 4; ++round) {
    me.at(2s * round + 100ms).accepts(10 + round);
  }
  CHECK(me.times<Write>() == Times{0s, 2s, 4s, 6s, 8s});
  CHECK(me.count<Read>() + me.count<core::Notice>() == 0);
  CHECK(me.count<core::NewLeader>() == 1);
}

TEST_CASE("after a conflict the leader reads, and goes on only if the record is its own", "[rule-5]") {
  Story me;
  auto lease = me.leads();
  me.at(2s).hears(me.last<Write>().id, Errc::conflict);
  SECTION("annotated") {
    lease.version = 11;
    me.hears(me.last<Read>().id, lease);
    CHECK(me.times<Write>() == Times{0s, 2s, 2s});
    CHECK(me.last<Write>().record.version == 11);
  }
  SECTION("taken") {
    me.hears(me.last<Read>().id, held_by("b", 11));
    CHECK(me.times<EndTerm>() == Times{2s});
    CHECK(me.last<core::NewLeader>().identity == "b");
  }
  SECTION("unexplained, which must not spin") {
    me.hears(me.last<Read>().id, lease);
    CHECK(me.times<Write>() == Times{0s, 2s});
    CHECK(me.next_write() <= 2500ms);
  }
}

TEST_CASE("the duration written leaves client-go a second to spare", "[rule-6]") {
  const auto written = [](leasehold::Timings timings) { return Story{{.timings = timings}}.leads().spec.duration; };
  CHECK(written({}) == 15s);
  CHECK(written({15100ms, 10s, 2s}) == 16s);
  CHECK(written({400ms, 300ms, 100ms}) == 2s);
  CHECK(written(leasehold::Timings::tolerant()) == 137s);
}

TEST_CASE("transitions start at 0, rise with each new holder, and saturate", "[rule-6]") {
  const auto after = [](std::optional<std::int32_t> transitions) {
    auto lease = released(5);
    lease.spec.transitions = transitions;
    return Story{}.sees(lease).last<Write>().record.spec.transitions;
  };
  constexpr auto most = std::numeric_limits<std::int32_t>::max();
  CHECK(Story{}.leads().spec.transitions == 0);
  CHECK(after(std::nullopt) == 0);
  CHECK(after(3) == 4);
  CHECK(after(most) == most);
}

TEST_CASE("renewTime goes on rising by whole seconds when the wall clock steps back, until it has caught up",
          "[rule-6]") {
  Story me;
  const auto start = me.leads().spec.renew_time.value_or(core::WallTime{});
  me.step_wall_clock(-3s);
  Times stamps;
  for (core::Version round = 1; round <= 4; ++round) {
    stamps.emplace_back(me.at(2s * round).accepts(10 + round).spec.renew_time.value_or(start) - start);
  }
  CHECK(stamps == Times{1s, 2s, 3s, 5s});
}

}  // namespace
}  // namespace test
