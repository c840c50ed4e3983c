#include "story.hpp"

namespace test {
namespace {

using core::EndTerm;
using core::Write;
using core::WriteCandidate;

core::Record naming(core::Record lease, const std::string& successor, std::int32_t priority) {
  lease.successor = core::Successor{successor, priority};
  return lease;
}

core::Record with_version(core::Record lease, core::Version version) {
  lease.version = version;
  return lease;
}

/// Shows `lease` renewed every second until `until`, or until the replica writes. Returns when it wrote.
Time follows(Story& me, core::Record lease, Time from, Time until) {
  const auto writes = me.count<Write>();
  for (Time now = from; now <= until && me.count<Write>() == writes; now += 1s) {
    lease.version = 100 + static_cast<core::Version>(now / 1s) * 10;
    lease.spec.renew_time = core::WallTime{std::chrono::seconds{lease.version}};
    me.at(now).sees(lease);
  }
  return me.count<Write>() == writes ? Time::max() : me.times<Write>().back();
}

TEST_CASE("a follower with a priority names itself after a lease duration, and changes nothing else", "[rule-15]") {
  Story me{{.priority = 2}};
  auto held = marked(held_by("b", 1));
  held.mark->priority = 5;
  CHECK(follows(me, naming(held, "lesser", 1), 0s, 60s) == 15s);
  const auto written = me.all<Write>().at(0).record;
  CHECK(written.spec.holder == "b");
  CHECK(written.mark == held.mark);
  CHECK((written.successor->identity == "me" && written.successor->priority == 2));
}

TEST_CASE("a follower does not name itself without cause", "[rule-15]") {
  auto lease = marked(held_by("b", 1));
  std::int32_t priority = 2;
  SECTION("it has no priority") { priority = 0; }
  SECTION("an equal is named") { lease = naming(lease, "c", 2); }
  SECTION("the holder is client-go") { lease.mark.reset(); }
  SECTION("a step-down is pending") { lease.step_down = lease.spec.acquire_time; }
  Story me{{.priority = priority}};
  CHECK(follows(me, lease, 0s, 60s) == Time::max());
}

TEST_CASE("a follower waits after a step-down, and twice as long after a turn that it missed", "[rule-15]") {
  Story me{{.priority = 2}};
  auto next = marked(held_by("c", 1));
  next.spec.acquire_time = next.mark->acquire_time = core::WallTime{9s};
  SECTION("a step-down") {
    auto release = naming(released(205), "c", 0);
    release.step_down = core::WallTime{1s};
    follows(me, marked(held_by("b", 1)), 0s, 10s);
    me.sees(release);
    CHECK(follows(me, next, 11s, 60s) == 25s);
  }
  SECTION("a missed turn") {
    follows(me, marked(held_by("b", 1)), 0s, 60s);
    me.accepts(255);
    CHECK(follows(me, next, 16s, 90s) == 46s);
  }
}

TEST_CASE("a follower whose writes are each overtaken unanswered tries a fresh connection", "[rule-11][rule-15]") {
  Story me{{.priority = 2}};
  follows(me, marked(held_by("b", 1)), 0s, 60s);
  follows(me, marked(held_by("b", 1)), 16s, 60s);
  CHECK(me.last<Write>().delivery.fresh_connection);
}

TEST_CASE("a named follower updates or withdraws its entry", "[rule-15]") {
  Story me{{.priority = 2}};
  follows(me, marked(held_by("b", 1)), 0s, 60s);
  me.accepts(255);
  SECTION("its priority changes") { CHECK(me.sets_priority(1).accepts(256).successor->priority == 1); }
  SECTION("its priority goes") { CHECK_FALSE(me.sets_priority(0).accepts(256).successor); }
  SECTION("it stops") {
    CHECK(me.stops().count<core::Finish>() == 0);
    CHECK_FALSE(me.accepts(256).successor);
    CHECK(me.count<core::Finish>() == 1);
  }
}

TEST_CASE("the holder yields to a strictly higher priority, or to a step-down of its own term", "[rule-15]") {
  Story me{{.priority = 2}};
  auto lease = with_version(me.leads(), 11);
  bool yields = true;
  SECTION("a higher priority") { lease = naming(lease, "b", 3); }
  SECTION("a step-down") { lease.step_down = lease.spec.acquire_time; }
  SECTION("an equal") {
    lease = naming(lease, "b", 2);
    yields = false;
  }
  SECTION("a step-down of another term") {
    lease.step_down = core::WallTime{1s};
    yields = false;
  }
  REQUIRE(me.at(1s).sees(lease).count<core::Drain>() == (yields ? 1 : 0));
  if (yields) {
    CHECK(me.drains().last<EndTerm>().reason == StopReason::yielded);
    const auto release = me.closes().accepts(12);
    CHECK(release.spec.holder.empty());
    CHECK(release.successor == lease.successor);
    CHECK(me.next_write() == 5s);
  }
}

TEST_CASE("the others leave a free Lease to its successor for one period", "[rule-16]") {
  const auto claims_at = [](const core::Record& later, const std::string& named) {
    Story me{{.priority = 1}};
    me.sees(naming(marked(held_by("b", 1)), named, 1)).at(1s).sees(naming(later, named, 1));
    return me.count<Write>() > 0 ? 1s : me.next_write();
  };
  CHECK(claims_at(released(2), "me") == 1s);
  CHECK(claims_at(released(2), "c") == 3s);
  CHECK(claims_at(marked(held_by("b", 2)), "me") == 16s);
  CHECK(claims_at(marked(held_by("b", 2)), "c") == 18s);

  CHECK(Story{{.priority = 1}}.sees(naming(released(2), "me", 2)).next_write() == 2s);  // The turn of a better twin.
}

TEST_CASE("whoever steps down names its heir, holds back until it has seen another, and clears both on acquiring",
          "[rule-16]") {
  Story me;
  me.leads();
  const auto release = me.steps_down("b").drains().closes().accepts(11);
  CHECK(release.successor->identity == "b");
  CHECK(release.step_down);
  SECTION("nobody comes") {
    CHECK(me.next_write() == 4s);
    CHECK_FALSE((me.last<Write>().record.successor || me.last<Write>().record.step_down));
  }
  SECTION("another comes and goes") {
    CHECK(me.at(1s).sees(held_by("b", 12)).sees(released(13)).times<Write>().back() == 1s);
  }
}

// Coordinated election

/// As the server writes it, over whatever was there.
core::Record granted(core::Version version, core::Record before = {.uid = "uid"}) {
  before.version = version;
  before.spec = {.holder = "me", .duration = 5s, .renew_time = core::WallTime{2s}, .strategy = "Oldest"};
  return before;
}

/// It has seen `lease`, and has registered.
Story candidate(const core::Record& lease, leasehold::WithoutCoordination without = {}) {
  Story me{{.coordinated = true, .without_coordination = without, .advice_when_idle = "Check the gate."}};
  me.sees(lease).sees_candidate(std::nullopt).accepts_candidate(2);
  return me;
}

TEST_CASE("a candidate answers pings, renews itself and comes back", "[rule-17]") {
  Story me = candidate(held_by("b", 1, 3600s));
  auto entry = me.last<WriteCandidate>().record;
  entry.uid = "c";
  entry.version = 3;
  SECTION("a ping from a clock that is ahead") {
    entry.ping_time = core::WallTime{2000h};
    CHECK(me.at(1s).sees_candidate(entry).last<WriteCandidate>().record.renew_time == *entry.ping_time + 1us);
  }
  SECTION("five minutes") { CHECK(me.at(300s).times<WriteCandidate>() == Times{0s, 300s}); }
  SECTION("a deletion") { CHECK(me.at(1s).sees_candidate(std::nullopt, 3).times<WriteCandidate>() == Times{0s, 1s}); }
  CHECK(me.count<Write>() == 0);
}

TEST_CASE("a Lease without a holder's field is mended before a candidate is registered", "[rule-17]") {
  Story me{{.coordinated = true}};
  me.sees_candidate(std::nullopt).sees({.uid = "uid", .version = 1, .lacks_holder_field = true});
  CHECK(me.count<WriteCandidate>() == 0);
  CHECK(me.accepts(2).spec == core::Spec{});
  CHECK(me.count<WriteCandidate>() == 1);
}

TEST_CASE("a dead holder is given up although the server keeps changing its preference", "[rule-17]") {
  auto lease = held_by("dead", 1);
  Story me = candidate(lease);
  for (Time now = 5s; now <= 35s; now += 5s) {
    ++lease.version;
    lease.spec.preferred_holder = lease.version % 2 == 0 ? "me" : "other";
    me.at(now).sees(lease);
  }
  REQUIRE(me.count<Write>() > 0);
  CHECK(me.last<Write>().record.spec.holder.empty());
}

TEST_CASE("a candidate never acquires by itself, unless it may fall back", "[rule-17]") {
  const core::Failure absent{Errc::coordination_unavailable, "no API"};
  SECTION("it waits, and says once that no election runs") {
    Story me = candidate(released(1));
    CHECK(me.at(120s).count<Write>() == 0);
    CHECK(me.times<core::Notice>() == Times{20s});
    CHECK_THAT(me.last<core::Notice>().message, contains("no election has run. Check the gate."));
  }
  SECTION("it falls back when no election runs, until one does") {
    auto stale = released(1);
    stale.spec.preferred_holder = "gone";
    Story me = candidate(stale, leasehold::WithoutCoordination::fall_back);
    CHECK(me.next_write() == 20s);
    auto lease = me.accepts(2);
    CHECK_FALSE(lease.mark->coordinated);
    CHECK(me.count<core::Drain>() == 0);
    lease.spec.preferred_holder = "gone";
    CHECK(me.sees(with_version(lease, 3)).count<core::Drain>() == 1);
  }
  SECTION("it falls back at once when the API is absent") {
    CHECK(candidate(released(1)).candidate_fails(absent).count<Write>() == 0);
    CHECK(candidate(released(1), leasehold::WithoutCoordination::fall_back).candidate_fails(absent).count<Write>() ==
          1);
  }
}

TEST_CASE("a candidate releases an expired Lease that the server would leave alone", "[rule-17]") {
  const std::string holder = GENERATE("me", "one whose clock was fast");
  Story me = candidate(marked(held_by(holder, 1)));
  CHECK(me.next_write() == (holder == "me" ? 15s : 35s));
  CHECK(me.last<Write>().record.spec.holder.empty());
}

TEST_CASE("a coordinated holder yields to the preferred holder, and to nothing else", "[rule-17]") {
  Story me = candidate(released(1));
  auto lease = naming(with_version(me.sees(granted(2)).accepts(3), 4), "b", 9);
  lease.spec.preferred_holder = "me";
  CHECK(me.sees(lease).count<core::Drain>() == 0);
  lease.spec.preferred_holder = "b";
  CHECK(me.sees(with_version(lease, 5)).drains().last<EndTerm>().reason == StopReason::yielded);
  CHECK(me.closes().accepts(6).spec.strategy == "Oldest");
}

TEST_CASE("a grant becomes a term only by our own write", "[rule-18]") {
  Story me = candidate(released(1));
  CHECK_FALSE(me.sees(granted(2)).leading());
  CHECK(has_live_mark(me.accepts(3)));
  CHECK(me.last<core::StartTerm>().token == 3);
}

TEST_CASE("a grant is kept, unmarked, until a holder that did not release is waited out", "[rule-18]") {
  const auto held = marked(held_by("b", 1));
  const auto claims_at = [&](Story me, bool consecutive) {
    me.at(4s).hears(me.last<core::Watch>().id, core::Snapshot{granted(2, held), 0, consecutive});
    for (core::Version version = 3;; ++version) {
      const Time time = me.next_write();
      if (const auto lease = me.accepts(version); lease.spec.acquire_time || lease.mark != held.mark) {
        return time;
      }
    }
  };
  CHECK(claims_at(candidate(held), true) == 15s);
  CHECK(claims_at(candidate(held), false) == 19s);
  CHECK(claims_at(Story{{.coordinated = true}}, false) == 19s);

  Story me = candidate(held);
  CHECK(me.sees(granted(2, held)).next_write() < 5s);
  CHECK(me.accepts(3).spec.holder == "me");
  CHECK(me.stops().deletes_candidate().count<Write>() == 1);
  CHECK(me.count<core::Finish>() == 1);
}

TEST_CASE("a newcomer waits out the mark under another replica's grant", "[rule-18]") {
  auto lease = granted(2, marked(held_by("b", 1, 137s)));
  lease.spec.holder = "other";
  CHECK(Story{}.sees(lease).next_write() == 137s);
}

TEST_CASE("the candidate is deleted before the Lease is released", "[rule-19]") {
  Story me = candidate(released(1));
  me.sees(granted(2)).accepts(3);
  CHECK(me.stops().drains().closes().count<Write>() == 1);
  SECTION("as soon as it is") { CHECK(me.at(1s).deletes_candidate().times<Write>().back() == 1s); }
  SECTION("but not for ever") { CHECK(me.next_write() == 4s); }
  CHECK(me.accepts(4).spec.holder.empty());
  CHECK(me.count<core::Finish>() == 1);
}

TEST_CASE("a withdrawn replica leaves its twin the time to claim the next grant", "[rule-19]") {
  Story me = candidate(released(1));
  me.withdraws().deletes_candidate();
  CHECK(me.at(1s).sees(granted(2)).accepts(3).spec.holder.empty());
  CHECK(me.sees(granted(4)).count<Write>() == 1);
  SECTION("and hands it back if nobody does") { CHECK(me.next_write() == 3s); }
  SECTION("but a stop does not wait") { CHECK(me.stops().times<Write>() == Times{1s, 1s}); }
}

TEST_CASE("a release of a grant that fails is retried as any other", "[rule-19]") {
  Story me = candidate(released(1));
  me.withdraws().deletes_candidate().sees(granted(2));
  CHECK(me.hears(me.last<Write>().id, Errc::server_error).next_write() < 100ms);
  CHECK(me.last<core::Notice>().kind == core::Notice::Kind::trouble);
}

TEST_CASE("a backlog of changes is not answered with a write each", "[rule-11]") {
  const bool coordinated = GENERATE(false, true);
  Story me = coordinated ? candidate(released(1)) : Story{};
  for (core::Version version = 10; version < 100; version += 2) {
    me.sees(coordinated ? released(version) : held_by("b", version));
    me.sees(coordinated ? granted(version + 1) : released(version + 1));
  }
  CHECK(me.count<Write>() == 4);
  SECTION("and the first answer ends the wait") {
    CHECK(me.hears(me.all<Write>().front().id, Errc::conflict).count<Write>() == 5);
  }
  SECTION("and silence does not prolong it") { CHECK(me.next_write() == 500ms); }
  CHECK(me.last<Write>().record.version == 99);
}

}  // namespace
}  // namespace test
