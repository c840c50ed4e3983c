#include "story.hpp"

namespace test {
namespace {

using core::Notice;
using core::Read;
using core::Watch;
using core::Write;

TEST_CASE("a follower watches, and sends nothing else", "[rule-7]") {
  Story me;
  for (core::Version round = 0; round < 50; ++round) {
    me.at(2s * round).sees(held_by("b", 1 + round));
  }
  CHECK(me.count<Watch>() == 1);
  CHECK(me.count<Read>() + me.count<Write>() + me.count<Notice>() == 0);
}

TEST_CASE("a watch that ends is opened again at once, unless it ended at once", "[rule-7]") {
  Story me;
  me.sees(held_by("b", 1)).at(3s).hears(me.last<Watch>().id, Errc::watch_ended);
  CHECK(me.times<Watch>() == Times{0s, 3s});
  me.sees(held_by("b", 2)).hears(me.last<Watch>().id, Errc::watch_ended);
  CHECK(me.count<Watch>() == 2);
  CHECK(me.at(4s).count<Watch>() == 3);
  CHECK(me.count<Notice>() == 0);
}

TEST_CASE("a follower that may not watch polls, says so once, and tries again", "[rule-7]") {
  Story me;
  for (core::Version round = 0; round < 4; ++round) {
    me.at(2s * round).hears(me.last<Watch>().id, Errc::forbidden).hears(me.last<Read>().id, held_by("b", 1 + round));
  }
  CHECK(me.times<Read>() == Times{0s, 2s, 4s, 6s});
  CHECK(me.times<Watch>() == Times{0s, 2s, 6s});
  REQUIRE(me.count<Notice>() == 1);
  CHECK(me.last<Notice>().kind == Notice::Kind::polling);

  const auto reads = me.at(14s).sees(held_by("b", 8)).count<Read>();
  CHECK(me.at(16s).sees(held_by("b", 9)).at(20s).count<Read>() == reads);
  CHECK(me.last<Notice>().kind == Notice::Kind::watching);
}

TEST_CASE("a Lease expires after its holder's duration, on our clock", "[rule-8]") {
  Story me;
  auto lease = held_by("b", 1);
  Time expected = 16s;
  SECTION("as long as ours") {}
  SECTION("longer") {
    lease.spec.duration = 100s;
    expected = 101s;
  }
  SECTION("shorter") {
    lease.spec.duration = 4s;
    expected = 5s;
  }
  SECTION("not given") { lease.spec.duration.reset(); }
  SECTION("with no times") { lease.spec.renew_time = lease.spec.acquire_time = std::nullopt; }
  SECTION("with times in the future") { lease.spec.renew_time = core::WallTime{9999h}; }
  SECTION("shortened by an operator, against the mark") {
    lease = marked(lease);
    lease.spec.duration = 1s;
  }
  CHECK(me.at(1s).sees(lease).next_write() == expected);
  CHECK(me.last<core::NewLeader>().identity.empty());
}

TEST_CASE("a renewal extends a Lease, and a change of metadata does not", "[rule-8]") {
  Story me;
  auto lease = marked(held_by("b", 2));
  me.sees(marked(held_by("b", 1))).at(2s).sees(lease);
  lease.version = 3;
  SECTION("a label") { lease.rest = "label"; }
  SECTION("the mark removed") { lease.mark.reset(); }
  CHECK(me.at(9s).sees(lease).next_write() == 17s);
}

TEST_CASE("a release is taken at once", "[rule-9]") {
  Story me;
  auto before = marked(held_by("b", 1));
  auto after = released(2);
  SECTION("by leasehold") {}
  SECTION("by client-go") { before.mark.reset(); }
  SECTION("by client-go, which carries a dead mark along") {
    before.spec.acquire_time = after.spec.acquire_time = core::WallTime{50s};
    after.mark = before.mark;
  }
  CHECK(me.sees(before).at(1s).sees(after).times<Write>() == Times{1s});
}

TEST_CASE("at first sight, a missing or empty Lease is free unless it has a live mark", "[rule-9]") {
  auto dead_mark = marked(released(1));
  dead_mark.spec.acquire_time = core::WallTime{50s};
  CHECK(Story{}.sees_no_lease(1).count<Write>() == 1);
  CHECK(Story{}.sees({.uid = "uid", .version = 1}).count<Write>() == 1);
  CHECK(Story{}.sees(dead_mark).count<Write>() == 1);
  CHECK(Story{}.sees(marked(held_by("", 1, 40s))).next_write() == 40s);
}

TEST_CASE("whatever else takes a holder off the Lease is waited out from when we learn of it", "[rule-9]") {
  Story me;
  const auto held = marked(held_by("b", 1, 20s));
  me.sees(held).at(4s);
  auto lease = released(2);
  SECTION("deleted") { me.sees_no_lease(2); }
  SECTION("deleted and declared again") { me.sees_no_lease(2).sees({.uid = "new", .version = 3}); }
  SECTION("replaced by what looks like a release") {
    lease.uid = "new";
    me.sees(lease);
  }
  SECTION("emptied") { me.sees(held_by("", 2, 20s)); }
  SECTION("released by a deposed client-go leader") {
    lease.mark = held.mark;
    lease.spec.acquire_time = core::WallTime{50s};
    me.sees(lease);
  }
  SECTION("given to another, for a second") { me.sees(held_by("intruder", 2, 1s)); }
  SECTION("given to another, who releases") { me.sees(held_by("intruder", 2)).sees(released(3)); }
  CHECK(me.next_write() == 24s);
}

TEST_CASE("a leader takes its deleted Lease back once it has drained, but only if its term was still valid",
          "[rule-9]") {
  Story me;
  me.leads();
  SECTION("valid") {
    CHECK(me.at(1s).sees_no_lease(11).at(3s).count<Write>() == 1);
    CHECK(me.closes().times<Write>() == Times{0s, 3s});
  }
  SECTION("lapsed") { CHECK(me.wakes_at(10s).sees_no_lease(11).closes().next_write() == 25s); }
}

TEST_CASE("once a displaced holder is back, its release counts again", "[rule-9]") {
  Story me;
  auto again = marked(held_by("b", 3));
  auto release = released(4);
  again.uid = release.uid = "new";
  CHECK(me.sees(marked(held_by("b", 1))).sees_no_lease(2).sees(again).at(1s).sees(release).times<Write>() == Times{1s});
}

TEST_CASE("a release of an old copy does not vouch for the holder that it overwrote", "[rule-25]") {
  Story me;
  auto old_copy = marked(held_by("dead", 2), 78);
  bool consecutive = true;
  SECTION("it has no more transitions") { old_copy.spec.transitions = 3; }
  SECTION("it has no more transitions, and changes before it may have been missed") {
    old_copy.spec.transitions = 3;
    consecutive = false;
  }
  SECTION("it is from before the Lease was created again, and has more") { old_copy.spec.transitions = 9; }
  me.sees(marked(held_by("b", 1))).at(1s);
  me.hears(me.last<Watch>().id, core::Snapshot{.record = old_copy, .consecutive = consecutive});
  CHECK(me.sees(released(3)).next_write() >= 15s);
}

TEST_CASE("a release with fewer transitions is that of an old copy, which was missed", "[rule-25]") {
  Story me;
  auto held = marked(held_by("b", 1));
  auto release = released(3);
  held.spec.transitions = 4;
  release.spec.transitions = GENERATE(3, 4);
  CHECK((me.sees(held).at(1s).sees(release).next_write() >= 15s) == (release.spec.transitions == 3));
}

TEST_CASE("a silent watch is checked, and replaced if it missed something", "[rule-10]") {
  Story me;
  me.sees(held_by("b", 1, 30s)).at(10s);
  REQUIRE(me.times<Read>() == Times{10s});
  CHECK_FALSE(me.last<Read>().delivery.fresh_connection);
  SECTION("the check is unanswered") {
    CHECK(me.at(33s).times<Read>() == Times{10s, 12s, 16s, 24s, 32s});
    CHECK(me.last<Read>().delivery.fresh_connection);
  }
  SECTION("its successor misses one too") {
    me.hears(me.last<Read>().id, held_by("b", 5, 30s)).sees(held_by("b", 5, 30s));
    CHECK(me.at(20s).hears(me.last<Read>().id, held_by("b", 6, 30s)).count<Watch>() == 2);
    CHECK(me.at(30s).hears(me.last<Read>().id, held_by("b", 7, 30s)).count<Watch>() == 3);
  }
  SECTION("it missed nothing") {
    CHECK(me.hears(me.last<Read>().id, held_by("b", 1, 30s)).at(20s).times<Read>() == Times{10s, 20s});
    CHECK(me.count<Watch>() == 1);
  }
  SECTION("it missed a renewal") {
    const auto silent = me.last<Watch>().id;
    CHECK(me.hears(me.last<Read>().id, held_by("b", 5, 30s)).last<core::Cancel>().id == silent);
    CHECK(me.times<Watch>() == Times{0s, 10s});
    CHECK(me.next_write() == 40s);
  }
}

TEST_CASE("a follower that keeps losing races hesitates, within a bound, and one that has lost none does not",
          "[rule-7]") {
  Story me{{.spreads_load = true}};
  me.sees(held_by("a", 10));
  Times waits;
  for (core::Version round = 1; round <= 20; ++round) {
    const Time freed = std::chrono::seconds{round};
    const auto before = me.count<core::Write>();
    me.at(freed).sees(released(10 + 2 * round));
    waits.push_back(me.count<core::Write>() > before ? 0s : me.next_write() - freed);
    me.sees(held_by("a", 11 + 2 * round));
  }
  CHECK(waits[0] == 0s);
  CHECK(waits[1] <= 4ms);
  CHECK((std::ranges::max(waits) > 16ms && std::ranges::max(waits) <= 64ms));
}

TEST_CASE("renewals keep to their own point of the period, also after an outage", "[rule-5]") {
  Story me{{.seed = 3, .spreads_load = true}};
  me.leads();
  const Time first = me.next_write();
  CHECK((first > 0s && first < 2s));
  me.accepts(11);
  CHECK(me.next_write() == first + 2s);
  me.hears(me.last<core::Write>().id, Errc::server_error).next_write();
  me.accepts(12);
  CHECK(me.next_write() == first + 4s);
}

}  // namespace
}  // namespace test
