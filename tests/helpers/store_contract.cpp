#include "store_contract.hpp"

#include <leasehold/background_elector.hpp>
#include <leasehold/heartbeat.hpp>
#include <leasehold/membership.hpp>
#include <leasehold/step_down.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "lock_driver.hpp"

#include <limits>
#include <set>

namespace test {
namespace {

using leasehold::Errc;

core::Record held_by(const std::string& holder, core::Record base = {}) {
  const core::WallTime time{1'900'000'000'123'456us};
  base.spec = {.holder = holder, .duration = 15s, .acquire_time = time, .renew_time = time + 1us, .transitions = 0};
  base.mark = core::Mark{std::numeric_limits<std::uint64_t>::max(), 15s, time, 3, true, "10.0.0.1:80"};
  base.successor = core::Successor{"next", 4, 5};
  base.step_down = time;
  base.notes = {{"one", "{\"a\":1}"}, {"other", ""}};
  return base;
}

void check_writes(const StoreUnderTest& store, LockDriver& one, LockDriver& other) {
  SECTION("a write creates a missing Lease, and every field comes back") {
    REQUIRE(is_missing(one.read()));
    const auto created = record_in(one.write(held_by("a \"quoted\" name")));
    CHECK(created.spec == held_by("a \"quoted\" name").spec);
    CHECK(created.mark == held_by("").mark);
    CHECK(created.successor == held_by("").successor);
    CHECK(created.step_down == held_by("").step_down);
    CHECK(created.notes == held_by("").notes);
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
    CHECK((again.version == first.version) == !store.skips_states);
  }
  SECTION("fields and the mark can be removed") {
    auto record = record_in(one.write(held_by("a")));
    record.spec = {};
    record.mark.reset();
    record.notes.erase("one");
    const auto emptied = record_in(one.write(record));
    CHECK(emptied.spec == core::Spec{});
    CHECK_FALSE(emptied.mark);
    CHECK(emptied.notes == record.notes);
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
    second.version = store.compares_uids ? second.version : first.version;
    CHECK(failure_in(one.write(held_by("d", second))).code == Errc::conflict);
  }
  SECTION("a Lock deletes only the version that it has seen, and versions go on rising") {
    const auto first = record_in(one.write(held_by("a")));
    const auto second = record_in(other.write(held_by("b", first)));
    CHECK(failure_in(one.erase(first)).code == Errc::conflict);
    CHECK(is_missing(one.erase(second)));
    CHECK(is_missing(other.read()));
    CHECK(is_missing(other.erase(second)));
    CHECK(record_in(other.write(held_by("c"))).version > second.version);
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

void check_watches(const StoreUnderTest& store, LockDriver& one, LockDriver& other) {
  SECTION("a watch tells the present state, then each change in order") {
    const auto before = one.watch();
    REQUIRE(is_missing(before));
    const auto first = record_in(other.write(held_by("a")));
    // A store that may skip states is given no chance to.
    const auto seen_first = store.skips_states ? std::optional{one.next_event()} : std::nullopt;
    const auto second = record_in(other.write(held_by("b", first)));
    const auto seen_second = store.skips_states ? std::optional{one.next_event()} : std::nullopt;
    store.erase();
    CHECK(std::get<core::Snapshot>(before).missing_at < first.version);
    CHECK(record_in(seen_first ? *seen_first : one.next_event()).spec == first.spec);
    CHECK(record_in(seen_second ? *seen_second : one.next_event()).version == second.version);
    const auto deleted = one.next_event();
    REQUIRE(is_missing(deleted));
    CHECK(std::get<core::Snapshot>(deleted).consecutive == !store.skips_states);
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

void check_directories(boost::asio::io_context& io, const leasehold::Store& store) {
  const auto create = [&](const std::string& name, const leasehold::Labels& labels) {
    return record_in(LockDriver{io, store.labelled_lock(name, labels)}.write(held_by(name)));
  };
  // The Leases that `group` shows, from when they are listed.
  std::set<std::string> shown;
  std::unique_ptr<leasehold::Directory> group;
  leasehold::Operation watch;
  const auto follow = [&](std::unique_ptr<leasehold::Directory> directory) {
    watch = {};
    shown.clear();
    group = std::move(directory);
    const auto listed = std::make_shared<bool>();
    watch = group->watch({30s}, [&shown, listed](const core::DirectoryEvent& event) {
      if (const auto* sighting = std::get_if<core::Sighting>(&event)) {
        sighting->snapshot.record ? static_cast<void>(shown.insert(sighting->name))
                                  : static_cast<void>(shown.erase(sighting->name));
      }
      *listed = *listed || std::holds_alternative<core::Listed>(event);
    });
    run_until(io, [&] { return *listed; });
    return shown;
  };
  using Names = std::set<std::string>;

  SECTION("a Directory lists all, one or the selected, follows them, and deletes") {
    const auto first = create("a", {{"app", "x"}, {"example.com/size", "10"}});
    create("b.b", {{"app", "y"}});
    create("c", {});
    CHECK(follow(store.directory({})) == Names{"a", "b.b", "c"});
    CHECK(follow(store.directory("b.b")) == Names{"b.b"});
    CHECK(follow(store.select("app")) == Names{"a", "b.b"});
    CHECK(follow(store.select("!app")) == Names{"c"});
    CHECK(follow(store.select("app!=x")) == Names{"b.b", "c"});
    CHECK(follow(store.select("app in (x, y), example.com/size>9")) == Names{"a"});
    CHECK(follow(store.select("app notin (y),example.com/size<9")).empty());
    CHECK(follow(store.select("app=x")) == Names{"a"});

    LockDriver requests{io, store.lock("a")};
    CHECK(is_missing(requests.await([&](const auto& handler) { return group->read("c", {30s}, handler); })));
    CHECK(record_in(requests.await([&](const auto& handler) { return group->read("a", {30s}, handler); })).uid ==
          first.uid);
    create("d", {{"app", "x"}});
    CHECK(is_missing(requests.await([&](const auto& handler) { return group->erase("a", first, {30s}, handler); })));
    run_until(io, [&] { return shown == Names{"d"}; });
  }
  SECTION("bad names, labels and selectors are refused") {
    CHECK_THAT(error_from([&] { static_cast<void>(store.lock("../x")); }), contains("not a valid Lease name"));
    CHECK_THAT(error_from([&] { static_cast<void>(store.directory("a/b")); }), contains("not a valid Lease name"));
    CHECK_THAT(error_from([&] { create("a", {{"a", "b,c=d"}}); }), contains("not a valid label value"));
    CHECK_THAT(error_from([&] { static_cast<void>(store.select("a b")); }), contains("not a label selector"));
  }
}

void check_recipes(boost::asio::io_context& io, const leasehold::StoreSource& source) {
  SECTION("a membership follows a heartbeat, which leaves no Lease behind") {
    const auto store = source.open({io.get_executor(), {}});
    leasehold::Heartbeat heartbeat{store->labelled_lock("x", {{"app", "x"}}), {}, {.identity = "a"}};
    leasehold::Membership group{store->select("app=x")};
    heartbeat.async_run([](auto) {});
    group.async_run([](auto) {});
    run_until(io, [&] { return heartbeat.alive() && group.members() && group.members()->size() == 1; });
    CHECK(group.members().value().front().identity == "a");
    heartbeat.stop();
    run_until(io, [&] { return group.members() && group.members()->empty(); });
    CHECK(is_missing(LockDriver{io, store->lock("x")}.read()));
  }
  SECTION("a leader steps down when it is asked to") {
    CHECK_THAT(error_from([&] { request_step_down(source.lease("x")); }), contains("there is no Lease"));
    const leasehold::BackgroundElector first{source.lease("x"), {}, {.identity = "a"}};
    const auto token = first.wait_for_term(1min).value().token();
    const leasehold::BackgroundElector second{source.lease("x"), {}, {.identity = "b"}};
    REQUIRE(eventually([&] { return second.leader().identity == "a"; }));
    const auto result = request_step_down(source.lease("x"), {"b"});
    CHECK((result.previous == "a" && result.leader == "b"));
    CHECK(second.wait_for_term(1min).value().token() > token);
  }
}

}  // namespace

void check_store_contract(const StoreUnderTest& store) {
  boost::asio::io_context io;
  {
    const auto open = [&] { return store.source.open({io.get_executor(), {}}); };
    LockDriver one{io, open()->lock("x")};
    LockDriver other{io, open()->lock("x")};
    const auto ready = one.lock().keep_ready();
    check_writes(store, one, other);
    check_watches(store, one, other);
    check_directories(io, *open());
    check_recipes(io, store.source);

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
