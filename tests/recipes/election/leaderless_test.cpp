// Nobody leads, no request fails, and the log must still say why.

#include "story.hpp"

namespace test {
namespace {

std::string log_of(const Story& story) {
  std::string log;
  for (const auto& notice : story.all<core::Notice>()) {
    log += notice.message + "\n";
  }
  return log;
}

TEST_CASE("a write that the server alters is told of once, and is not blamed on a twin", "[rule-3]") {
  using Edit = std::pair<std::string, void (*)(core::Record&)>;
  const auto [field, alter] =
      GENERATE(Edit{"renewTime", [](core::Record& lease) { *lease.spec.renew_time += 1us; }},
               Edit{"acquireTime", [](core::Record& lease) { lease.spec.acquire_time.reset(); }},
               Edit{"the holder", [](core::Record& lease) { lease.spec.holder = "ME"; }},
               Edit{"leasehold/holder", [](core::Record& lease) { lease.mark.reset(); }});
  const bool echo_comes_first = GENERATE(false, true);
  Story me;
  me.sees(released(5));
  for (core::Version version = 6; version < 9; ++version) {
    const auto write = me.last<core::Write>();
    auto lease = stored(write, version);
    alter(lease);
    echo_comes_first ? me.sees(lease).hears(write.id, lease) : me.hears(write.id, lease).sees(lease);
    me.next_write();
  }
  CHECK_FALSE(me.leading());
  CHECK(me.count<core::Notice>() == 1);
  CHECK_THAT(log_of(me), contains("changed " + field + " in it") && contains("mutating admission webhooks"));

  me.accepts(9);
  CHECK(me.leading());
  CHECK(me.last<core::Notice>().kind == core::Notice::Kind::recovered);
}

TEST_CASE("a duration that is waited out long after the last renewal is told of once", "[rule-8]") {
  Story me;
  auto lease = held_by("other", 5, 2147483647s);
  me.sees(lease);
  if (GENERATE(false, true)) {
    lease.version = 6;
    lease.spec.duration = 1s;
    me.sees(lease);
  }
  CHECK(me.at(16s).count<core::Notice>() == 0);
  CHECK(me.at(10min).count<core::Notice>() == 1);
  CHECK_THAT(log_of(me), contains("stated a duration of 596523h14m7s"));
}

TEST_CASE("an ordinary expiry is not told of", "[rule-8]") {
  Story me;
  me.sees(held_by("other", 5, GENERATE(15s, 20s)));
  CHECK(me.at(1min).count<core::Notice>() == 0);
}

TEST_CASE("claims that meet nothing but conflicts are told of once", "[rule-1]") {
  Story me;
  me.sees(released(5));
  for (Time now = 0s; now < 1min; now = me.next_write()) {
    me.hears(me.last<core::Write>().id, Errc::conflict).hears(me.last<core::Read>().id, released(5));
  }
  CHECK(me.count<core::Notice>() == 1);
  CHECK_THAT(log_of(me), contains("has met a conflict"));
}

TEST_CASE("work that keeps a replica from leading again is told of once", "[rule-13]") {
  Story me;
  me.leads();
  me.sees_no_lease(11);
  CHECK(me.at(1min).count<core::Notice>() == 1);
  CHECK_THAT(log_of(me), contains("work of the last term is still running"));
}

TEST_CASE("a watch that holds changes back is told of once", "[rule-10]") {
  Story me;
  me.sees(held_by("other", 5));
  for (core::Version version = 6; version < 12; ++version) {
    me.at(5s * (version - 5)).hears(me.last<core::Read>().id, held_by("other", version));
    me.sees(held_by("other", version));
  }
  CHECK(me.count<core::Notice>() == 1);
  CHECK_THAT(log_of(me), contains("missed a change, which a read found after 5s") && contains("buffers"));
}

TEST_CASE("a read that overtakes the watch in a race for an expired Lease does not blame it", "[rule-10]") {
  Story me;
  me.sees(held_by("other", 5));
  for (const auto moment : {5s, 10s}) {
    me.at(moment).hears(me.last<core::Read>().id, held_by("other", 5));
  }
  REQUIRE(me.at(15s).count<core::Write>() == 1);
  const auto read = me.last<core::Read>().id;
  if (GENERATE(false, true)) {
    me.hears(me.last<core::Write>().id, Errc::conflict);
  }
  me.hears(read, held_by("rival", 6));
  CHECK_THAT(log_of(me), !contains("missed a change"));
}

TEST_CASE("a follower registers again once it is a second younger than the holder", "[rule-17]") {
  Story me{{.coordinated = true}};
  me.sees_candidate({{.uid = "c", .version = 2, .renew_time = core::WallTime{}, .ranked_by_age = true}});
  me.sees(held_by("other", 5)).at(10s);
  CHECK(me.times<core::DeleteCandidate>().at(0) == 1500ms);
  CHECK_FALSE(me.deletes_candidate().last<core::WriteCandidate>().record.version > 0);
}

TEST_CASE("a holder yields only to a preference that outlasts the ties", "[rule-17]") {
  Story me{{.timings = {60s, 40s, 10s}, .coordinated = true}};
  me.sees_candidate({{.uid = "c", .version = 2, .renew_time = core::WallTime{}, .ranked_by_age = true}});
  me.sees({.uid = "uid", .version = 5, .spec = {"me", 5s, std::nullopt, core::WallTime{}}});
  const auto prefer_other = [&](core::Record lease) {
    ++lease.version;
    lease.spec.preferred_holder = "other";
    me.sees(lease);
  };
  prefer_other(me.accepts(6));
  CHECK(me.next_write() == 3s);
  CHECK(me.count<core::Drain>() == 0);
  CHECK_FALSE(me.last<core::Write>().record.spec.preferred_holder);

  prefer_other(me.accepts(8));
  CHECK(me.count<core::Drain>() == 1);
}

}  // namespace
}  // namespace test
