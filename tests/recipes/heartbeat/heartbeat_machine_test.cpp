#include "recipes/heartbeat/heartbeat_machine.hpp"

#include "story.hpp"

namespace test {
namespace {

using core::detail::Erase;

/// One heartbeat, "me", at 15/10/2 s, on a clock that the test owns. At 0 s it reads `found`.
class HeartbeatStory : public ActionLog<core::detail::HeartbeatMachine::Output> {
 public:
  explicit HeartbeatStory(const std::optional<core::Record>& found = std::nullopt) { at(0s).reads(found); }

  HeartbeatStory& at(Time time) {
    while (machine_.wake_at() <= core::Instant{time}) {
      now_ = std::max(core::Instant{now_}, machine_.wake_at()).time_since_epoch();
      append(now_, machine_.tick(now()));
    }
    now_ = time;
    return *this;
  }

  HeartbeatStory& reads(const std::optional<core::Record>& lease) {
    append(now_, machine_.on_reply(now(), last<core::Read>().id, core::Snapshot{lease}));
    return *this;
  }

  template <class Request>
  HeartbeatStory& answers(const core::Reply& reply) {
    append(now_, machine_.on_reply(now(), last<Request>().id, reply));
    return *this;
  }

  HeartbeatStory& accepts(core::Version version) {
    return answers<core::Write>(core::Snapshot{stored(last<core::Write>(), version)});
  }

  HeartbeatStory& stops() {
    append(now_, machine_.stop(now()));
    return *this;
  }

 private:
  [[nodiscard]] core::Now now() const {
    return {core::Instant{now_}, core::WallTime{std::chrono::floor<std::chrono::microseconds>(1000h + now_)}};
  }

  core::detail::HeartbeatMachine machine_{core::Settings{.identity = "me"}};
  Time now_{};
};

TEST_CASE("a heartbeat claims its Lease whoever holds it, and renews each period", "[rule-20]") {
  HeartbeatStory me{marked(held_by("other", 5))};
  REQUIRE(me.times<core::Write>() == Times{0s});
  CHECK(me.last<core::Write>().record.spec.holder == "me");
  CHECK(me.last<core::Write>().record.version == 5);
  me.accepts(6).at(2s).accepts(7).at(4s);
  CHECK(me.times<core::Write>() == Times{0s, 2s, 4s});
  CHECK(me.count<core::Read>() == 1);
}

TEST_CASE("a heartbeat leaves another's Lease alone, and takes it once it is gone", "[rule-40]") {
  auto lease = marked(held_by("other", 5));
  SECTION("an election's") { lease.notes["kind"] = "election"; }
  SECTION("a job's") { lease.notes["done"] = "v1"; }
  SECTION("a table") { lease = {.uid = "uid", .version = 5, .notes = {{"shards", ""}}}; }
  SECTION("another program's") { lease.mark.reset(); }
  HeartbeatStory me{lease};
  CHECK(me.at(2s).count<core::Write>() == 0);
  CHECK_THAT(me.last<core::Notice>().message, contains("so it is left alone"));
  CHECK(me.reads(std::nullopt).last<core::Write>().record.notes.at("kind") == "heartbeat");
}

TEST_CASE("a heartbeat is alive until the renew deadline after its last acknowledged write was sent", "[rule-20]") {
  HeartbeatStory me;
  me.at(1s).accepts(10).at(11s);
  CHECK(me.times<core::StartTerm>() == Times{1s});
  REQUIRE(me.times<core::EndTerm>() == Times{10s});
  CHECK(me.last<core::EndTerm>().reason == StopReason::deadline_passed);
  CHECK(me.accepts(11).times<core::StartTerm>() == Times{1s, 11s});
}

TEST_CASE("a heartbeat that stops deletes its Lease, if the record is still its own", "[rule-20]") {
  HeartbeatStory me;
  me.accepts(10).at(1s).stops();
  CHECK(me.times<core::Write>() == Times{0s});
  REQUIRE(me.times<Erase>() == Times{1s});
  CHECK(me.last<Erase>().record.version == 10);
  CHECK(me.count<core::Finish>() == 0);

  SECTION("it is") { me.answers<Erase>(core::Snapshot{}); }
  SECTION("another has taken it") {
    me.answers<Erase>(core::Failure{Errc::conflict}).reads(marked(held_by("other", 11)));
  }
  CHECK(me.at(20s).times<core::Finish>() == Times{1s});
  CHECK((me.count<core::Write>() == 1 && me.count<Erase>() == 1));
}

TEST_CASE("a heartbeat that stops awaits a claim in flight, and deletes what it created", "[rule-20]") {
  HeartbeatStory me;
  me.stops().at(1s).accepts(10);
  CHECK(me.count<core::StartTerm>() == 0);
  CHECK(me.times<core::Write>() == Times{0s});
  REQUIRE(me.times<Erase>() == Times{1s});
}

TEST_CASE("a heartbeat that cannot delete its Lease gives up after the renew deadline", "[rule-20]") {
  HeartbeatStory me;
  me.accepts(10).at(1s).stops().at(20s);
  CHECK(me.times<core::Finish>() == Times{11s});
  CHECK(me.last<core::Notice>().kind == core::Notice::Kind::not_released);
}

}  // namespace
}  // namespace test
