#include "conformance.hpp"

#include "catch.hpp"
#include "lock_driver.hpp"

#include <limits>

namespace test {
namespace {

using leasehold::Errc;

core::Record held_by(const std::string& holder, core::Record base = {}) {
  const core::WallTime time{1'900'000'000'123'456us};
  base.spec = {.holder = holder, .duration = 15s, .acquire_time = time, .renew_time = time + 1us, .transitions = 0};
  base.mark = core::Mark{std::numeric_limits<std::uint64_t>::max(), 15s, time, 3, true, "10.0.0.1:80"};
  base.successor = core::Successor{"next", 4, 5};
  base.step_down = time;
  return base;
}

void check_writes(const Store& store, LockDriver& one, LockDriver& other) {
  SECTION("a write creates a missing Lease, and every field comes back") {
    REQUIRE(is_missing(one.read()));
    const auto created = record_in(one.write(held_by("a \"quoted\" name")));
    CHECK(created.spec == held_by("a \"quoted\" name").spec);
    CHECK(created.mark == held_by("").mark);
    CHECK(created.successor == held_by("").successor);
    CHECK(created.step_down == held_by("").step_down);
    CHECK(created.version > 0);
    CHECK_FALSE(created.uid.empty());
    CHECK(record_in(other.read()) == created);
  }
  SECTION("the loser of a race to create gets a conflict") {
    const auto created = record_in(one.write(held_by("a")));
    CHECK(failure_in(other.write(held_by("b"))).code == Errc::conflict);
    CHECK(record_in(other.read()) == created);
  }
  SECTION("a write raises the version, and an outdated one conflicts") {
    const auto first = record_in(one.write(held_by("a")));
    const auto second = record_in(other.write(held_by("b", first)));
    CHECK(second.version > first.version);
    CHECK(second.uid == first.uid);
    CHECK(failure_in(one.write(held_by("c", first))).code == Errc::conflict);
  }
  SECTION("a write that changes nothing keeps the version, where the store can tell") {
    const auto first = record_in(one.write(held_by("a")));
    const auto again = record_in(one.write(first));
    CHECK(again.spec == first.spec);
    CHECK((again.version == first.version) == !store.is_like_nomad);
  }
  SECTION("fields and the mark can be removed") {
    auto record = record_in(one.write(held_by("a")));
    record.spec = {};
    record.mark.reset();
    const auto emptied = record_in(one.write(record));
    CHECK(emptied.spec == core::Spec{});
    CHECK_FALSE(emptied.mark);
  }
  SECTION("a write to a deleted or re-created Lease conflicts, and versions go on rising") {
    const auto first = record_in(one.write(held_by("a")));
    store.erase();
    CHECK(failure_in(one.write(held_by("b", first))).code == Errc::conflict);
    CHECK(is_missing(one.read()));
    auto second = record_in(other.write(held_by("c")));
    CHECK(second.uid != first.uid);
    CHECK(second.version > first.version);
    second.uid = first.uid;
    second.version = store.is_like_nomad ? first.version : second.version;
    CHECK(failure_in(one.write(held_by("d", second))).code == Errc::conflict);
  }
  SECTION("an invalid spec is rejected") {
    auto record = held_by("a");
    SECTION("no duration to speak of") { record.spec.duration = 0s; }
    SECTION("a duration past 32 bits") { record.spec.duration = 3'000'000'000s; }
    SECTION("negative transitions") { record.spec.transitions = -1; }
    const auto failure = failure_in(one.write(record));
    CHECK(failure.code == Errc::rejected);
    CHECK_FALSE(failure.maybe_applied);
    CHECK(is_missing(one.read()));
  }
}

void check_watches(const Store& store, LockDriver& one, LockDriver& other) {
  SECTION("a watch tells the present state, then each change in order") {
    const auto before = one.watch();
    REQUIRE(is_missing(before));
    const auto first = record_in(other.write(held_by("a")));
    // A store that may skip states is given no chance to.
    const auto seen_first = store.is_like_nomad ? std::optional{one.next_event()} : std::nullopt;
    const auto second = record_in(other.write(held_by("b", first)));
    const auto seen_second = store.is_like_nomad ? std::optional{one.next_event()} : std::nullopt;
    store.erase();
    CHECK(std::get<core::Snapshot>(before).missing_at < first.version);
    CHECK(record_in(seen_first ? *seen_first : one.next_event()).spec == first.spec);
    CHECK(record_in(seen_second ? *seen_second : one.next_event()).version == second.version);
    const auto deleted = one.next_event();
    REQUIRE(is_missing(deleted));
    CHECK(std::get<core::Snapshot>(deleted).consecutive == !store.is_like_nomad);
    CHECK_FALSE(std::get<core::Snapshot>(before).consecutive);
    CHECK(std::get<core::Snapshot>(deleted).missing_at > second.version);
  }
  SECTION("what a watch delivers can be written back") {
    record_in(other.write(held_by("a")));
    const auto listed = record_in(one.watch());
    record_in(one.write(held_by("b", listed)));
    const auto watched = record_in(one.next_event());
    CHECK(record_in(one.write(held_by("c", watched))).spec.holder == "c");
  }
}

}  // namespace

void check_lock_contract(const Store& store) {
  boost::asio::io_context io;
  {
    LockDriver one{io, store.make_lock(io)};
    LockDriver other{io, store.make_lock(io)};
    const auto ready = one.lock().keep_ready();
    check_writes(store, one, other);
    check_watches(store, one, other);

    SECTION("a cancelled operation calls no handler, even when it cancels itself") {
      int calls = 0;
      static_cast<void>(one.lock().read({30s}, [&](const core::Reply&) { calls += 100; }));
      leasehold::Operation watch;
      watch = one.lock().watch({30s}, [&](const core::Reply&) {
        ++calls;
        watch = {};
      });
      run_until(io, [&] { return calls > 0; });
      other.watch();
      record_in(other.write(held_by("a")));
      other.next_event();
      CHECK(calls == 1);
    }
  }
  // An idle store leaves no work behind.
  io.restart();
  io.run_for(30s);
  CHECK(io.stopped());
}

}  // namespace test
