#include "recipes/membership/membership_machine.hpp"

#include "story.hpp"

namespace test {
namespace {

using core::detail::MembershipMachine;
using leasehold::MemberChange;
using leasehold::MembershipUpdate;

/// A membership at 15/10/2 s, on a clock that the test owns. At 0 s it lists one member, "a", whose duration is 3 s.
class MembershipStory : public ActionLog<MembershipMachine::Output> {
 public:
  using List = MembershipMachine::WatchAll;
  using Check = MembershipMachine::Check;

  static core::Record lease(core::Version version = 1) { return held_by("a", version, 3s); }

  MembershipStory() { at(0s).lists(lease()); }

  MembershipStory& at(Time time) {
    while (machine_.wake_at() <= core::Instant{time}) {
      now_ = std::max(core::Instant{now_}, machine_.wake_at()).time_since_epoch();
      append(now_, machine_.tick(now()));
    }
    now_ = time;
    return *this;
  }

  MembershipStory& sees(const core::DirectoryEvent& event) {
    append(now_, machine_.on_event(now(), last<List>().id, event));
    return *this;
  }

  MembershipStory& lists(const core::Record& record) {
    return sees(core::Sighting{"a", {record}}).sees(core::Listed{});
  }

  MembershipStory& reads(const core::Reply& reply) {
    append(now_, machine_.on_reply(now(), last<Check>().id, reply));
    return *this;
  }

  [[nodiscard]] bool has_expired() const {
    return std::ranges::any_of(all<MembershipUpdate>(), [](const MembershipUpdate& update) {
      return std::ranges::count(update.changes, MemberChange::Kind::expired, &MemberChange::kind) > 0;
    });
  }

 private:
  [[nodiscard]] core::Now now() const { return {.elapsed = core::Instant{now_}}; }

  MembershipMachine machine_{leasehold::Timings{}, std::nullopt, 1};
  Time now_{};
};

TEST_CASE("a member expires only once a read sent after its duration shows the same spec", "[rule-21]") {
  MembershipStory group;
  group.at(4s);
  CHECK(group.times<MembershipStory::Check>() == Times{3s});
  CHECK_FALSE(group.has_expired());
  CHECK(group.reads(core::Snapshot{MembershipStory::lease()}).has_expired());
}

TEST_CASE("a read that does not confirm an expiry leads to a new list on a fresh connection", "[rule-21]") {
  MembershipStory group;
  group.at(3s);
  SECTION("it shows a renewal") { group.reads(core::Snapshot{MembershipStory::lease(2)}); }
  SECTION("it fails") { group.reads(core::Failure{Errc::server_error}).at(4s); }
  SECTION("it is unanswered after the retry period") {
    // News of another Lease shows that the watch is not silent.
    group.at(4s).sees(core::Sighting{"other", {}});
    CHECK(group.at(4999ms).count<MembershipStory::List>() == 1);
    group.at(5s);
  }
  CHECK_FALSE(group.has_expired());
  REQUIRE(group.count<MembershipStory::List>() == 2);
  CHECK(group.last<MembershipStory::List>().delivery.fresh_connection);
}

TEST_CASE("a list confirms an expiry only if it was sent after the member's duration", "[rule-21]") {
  MembershipStory group;
  const core::Failure ended{Errc::watch_ended};
  SECTION("sent before") {
    CHECK_FALSE(group.at(2500ms).sees(ended).at(3500ms).lists(MembershipStory::lease()).has_expired());
  }
  SECTION("sent after") { CHECK(group.at(3500ms).sees(ended).lists(MembershipStory::lease()).has_expired()); }
}

TEST_CASE("a membership replaces a watch that has been silent for a third of the lease duration", "[rule-21]") {
  MembershipStory group;
  group.at(1s).sees(core::Sighting{"a", {held_by("a", 2, 60s)}}).at(6s);
  CHECK(group.times<MembershipStory::List>() == Times{0s, 6s});
  CHECK(group.last<MembershipStory::List>().delivery.fresh_connection);
}

TEST_CASE("with no news for the renew deadline the group is unknown, and nobody expires", "[rule-22]") {
  MembershipStory group;
  CHECK(group.at(9999ms).last<MembershipUpdate>().known);
  CHECK_FALSE(group.at(10s).last<MembershipUpdate>().known);
  CHECK(group.at(12s).lists(MembershipStory::lease()).last<MembershipUpdate>().known);
  CHECK_FALSE(group.has_expired());
}

TEST_CASE("after an outage a member has a third of its duration to renew", "[rule-22]") {
  MembershipStory group;
  Time back{};
  SECTION("the group was unknown") { back = 12s; }
  SECTION("a list failed") {
    group.at(2500ms).sees(core::Failure{Errc::watch_ended}).sees(core::Failure{Errc::server_error});
    back = 4s;
  }
  group.at(back).lists(MembershipStory::lease()).at(back + 1s);
  CHECK_FALSE(group.has_expired());
  REQUIRE(group.count<MembershipStory::Check>() > 0);
  CHECK(group.times<MembershipStory::Check>().back() == back + 1s);
  CHECK(group.reads(core::Snapshot{MembershipStory::lease()}).has_expired());
}

TEST_CASE("the collector deletes heartbeats alone, those of earlier releases too", "[rule-40]") {
  using Notes = leasehold::core::Notes;
  const auto [notes, has_mark, collected] = GENERATE(table<Notes, bool, bool>({{{{"kind", "heartbeat"}}, true, true},
                                                                               {{}, true, true},
                                                                               {{}, false, false},
                                                                               {{{"kind", "election"}}, true, false},
                                                                               {{{"history", ""}}, true, false},
                                                                               {{{"done", "v1"}}, true, false},
                                                                               {{{"slots", "2"}}, true, false},
                                                                               {{{"table", "u"}}, true, false}}));
  auto lease = has_mark ? marked(held_by("", 1)) : held_by("", 1);
  lease.notes = notes;
  MembershipMachine machine{leasehold::Timings{}, 1s, 1};
  const auto watch = std::get<MembershipMachine::WatchAll>(machine.tick({}).at(0)).id;
  static_cast<void>(machine.on_event({}, watch, core::Sighting{"a", {lease}}));
  static_cast<void>(machine.on_event({}, watch, core::Listed{}));
  CHECK(machine.tick({core::Instant{1s}}).size() == (collected ? 1 : 0));
}

TEST_CASE("a deletion that goes unanswered is repeated on a fresh connection, though the watch works", "[rule-23]") {
  MembershipMachine machine{leasehold::Timings{}, 1s, 1};
  core::Now now{};
  const auto watch = std::get<MembershipMachine::WatchAll>(machine.tick(now).at(0)).id;
  const core::Sighting emptied{"gone", {core::Record{.uid = "a", .version = 1, .notes = {{"kind", "heartbeat"}}}}};
  static_cast<void>(machine.on_event(now, watch, emptied));
  static_cast<void>(machine.on_event(now, watch, core::Listed{}));

  const auto next_deletion = [&] {
    for (int seconds = 0; seconds < 60; ++seconds) {
      now.elapsed += 1s;
      for (const auto& output : machine.on_event(now, watch, emptied)) {
        if (const auto* collect = std::get_if<MembershipMachine::Collect>(&output)) {
          return *collect;
        }
      }
    }
    FAIL("nothing is deleted");
    return MembershipMachine::Collect{};
  };
  const auto first = next_deletion();
  CHECK_FALSE(first.delivery.fresh_connection);
  static_cast<void>(machine.on_reply(now, first.id, core::Failure{leasehold::Errc::timed_out}));
  const auto second = next_deletion();
  CHECK(second.delivery.fresh_connection);
  static_cast<void>(machine.on_reply(now, second.id, core::Failure{leasehold::Errc::forbidden}));
  const auto third = next_deletion();
  CHECK(third.delivery.fresh_connection);
  static_cast<void>(machine.on_reply(now, third.id, core::Failure{leasehold::Errc::conflict}));
  CHECK_FALSE(next_deletion().delivery.fresh_connection);
}

}  // namespace
}  // namespace test
