// The report on real recipes, in virtual time.

#include <leasehold/elector.hpp>
#include <leasehold/heartbeat.hpp>
#include <leasehold/report.hpp>
#include <leasehold/semaphore.hpp>
#include <leasehold/shards.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"

#include <future>
#include <list>
#include <ranges>

namespace test {
namespace {

using leasehold::RecipeReport;

/// An election, a semaphore and a group, each of replicas of their own.
class Estate {
 public:
  explicit Estate(const leasehold::RideOut& ride_out = {}) {
    for (const std::string each : {"1", "2"}) {
      leasehold::Options options{.identity = "e" + each, .logger = {leasehold::LogLevel::off}, .ride_out = ride_out};
      start(electors.emplace_back(sandbox.lock("billing", "e" + each), leasehold::Callbacks{}, options));
      options.identity = "s" + each;
      start(semaphores.emplace_back(sandbox.open("s" + each), "exports", 3, leasehold::SlotCallbacks{}, options));
      start(members.emplace_back(
          sandbox.open("m" + each), "orders",
          leasehold::ShardOptions{.count = 8, .identity = "m" + each, .logger = options.logger, .ride_out = ride_out}));
    }
    sandbox.advance(1min);
  }

  void start(auto& recipe) {
    recipe.async_run([](const auto&) {});
    sandbox.advance();
  }

  void crash_all() {
    for (const char* replica : {"e1", "e2", "s1", "s2", "m1", "m2"}) {
      sandbox.crash(replica);
    }
  }

  /// A line for each recipe.
  std::string status(const std::string& name = {}) {
    std::string lines;
    for (const RecipeReport& each : leasehold::read_report(sandbox.source(), {name})) {
      lines += each.name + " " + std::string{to_string(each.kind)} + " " + std::string{to_string(each.state)} + ": " +
               each.summary + "\n";
    }
    return lines;
  }

  RecipeReport report(const std::string& name) { return leasehold::read_report(sandbox.source(), {name}).at(0); }

  /// Time passes meanwhile. Returns the diagnostic, or "no error".
  std::string remove(const std::string& name, leasehold::DeleteOptions options = {}) {
    std::atomic<bool> watches = false;
    options.logger.hook = [&](const auto&) { watches = true; };
    auto outcome = std::async(std::launch::async,
                              [&] { return error_from([&] { delete_recipe(sandbox.source(), name, options); }); });
    while (outcome.wait_for(10ms) != std::future_status::ready) {
      sandbox.advance(watches ? 1s : 0s);
    }
    return outcome.get();
  }

  leasehold::testing::Sandbox sandbox;
  std::list<leasehold::Elector> electors;
  std::list<leasehold::Semaphore> semaphores;
  std::list<leasehold::Shards> members;
};

TEST_CASE("each recipe has one row, which is the same by name") {
  Estate estate;
  leasehold::Heartbeat heartbeat{estate.sandbox.lock("beat"), {}, {.identity = "h"}};
  estate.start(heartbeat);
  estate.sandbox.store().put("theirs", {.spec = {.holder = "go\n"}});
  const std::string semaphore = "exports semaphore ok: 2 of 3 slots held\n";
  const std::string group = "orders shards ok: 2 members, 8 of 8 served\n";
  CHECK(estate.status() ==
        "beat heartbeat ok: \"h\" has been alive for 0s\nbilling election ok: \"e1\" has led for 1m0s\n" + semaphore +
            group + "theirs other ok: \"go\\x0a\" has held it for an unknown time\n");
  CHECK(estate.status("exports") == semaphore);
  CHECK(estate.status(estate.report("exports").leases.back()) == semaphore);
  CHECK(estate.status("orders") == group);
  CHECK(estate.status(estate.report("orders").leases.back()) == group);
  CHECK(estate.status("order").empty());
}

TEST_CASE("recipes whose replicas were killed are down, and those that stopped are idle") {
  Estate estate;
  SECTION("killed") {
    estate.crash_all();
    estate.sandbox.advance(1min);
    CHECK(estate.status() ==
          "billing election down: \"e1\" has not renewed it for 1m0s\n"
          "exports semaphore down: 0 of 3 slots held, and 2 left by a dead holder\n"
          "orders shards down: 0 members and 2 dead, 0 of 8 served\n");
  }
  SECTION("stopped") {
    std::ranges::for_each(std::views::reverse(estate.electors), &leasehold::RunControl::stop);
    std::ranges::for_each(estate.semaphores, &leasehold::RunControl::stop);
    std::ranges::for_each(estate.members, &leasehold::RunControl::stop);
    estate.sandbox.advance(1min);
    CHECK(estate.status() ==
          "billing election idle: nobody holds it: \"e1\" left 1m0s ago\n"
          "exports semaphore idle: 0 of 3 slots held\n"
          "orders shards idle: 0 members, 0 of 8 served\n");
  }
}

TEST_CASE("a member counts only by its session, and a slot that a dead holder left is just free") {
  Estate estate;
  const auto frozen = estate.sandbox.pause("m1");
  estate.sandbox.store().erase(estate.report("orders").holders.at(1).lease);
  CHECK(estate.status("orders") == "orders shards degraded: 1 member and 1 dead, 4 of 8 served\n");
  estate.sandbox.crash("s1");
  estate.sandbox.advance(1min);
  CHECK(estate.status("exports") == "exports semaphore ok: 1 of 3 slots held, and 1 left by a dead holder\n");
}

TEST_CASE("a long wait shows on every kind of recipe, long before its Leases expire") {
  Estate estate{10min};
  CHECK_THAT(estate.status(), contains("with \"e2\" as its deputies") && !contains("degraded"));
  estate.crash_all();
  estate.sandbox.advance(20s);
  for (const char* name : {"billing", "exports", "orders"}) {
    const RecipeReport report = estate.report(name);
    CHECK(report.state == RecipeReport::State::down);
    CHECK(report.long_wait_until);
    CHECK(std::ranges::count_if(report.notes, [](auto& note) { return note.starts_with("A long wait"); }) > 0);
  }
  CHECK_THAT(estate.remove("billing"), contains("it would take 15m0s"));
  CHECK(estate.remove("billing", {.force = true}) == "no error");
}

TEST_CASE("a recipe is deleted only once its holders have been watched for their duration") {
  Estate estate;
  const std::string name = GENERATE("billing", "exports", "orders");
  const auto leases = estate.report(name).leases;
  CHECK_THAT(estate.remove(name), contains("is in use, by"));
  estate.crash_all();
  estate.sandbox.advance(1h);
  const auto began = estate.sandbox.elapsed();
  CHECK(estate.remove(name) == "no error");
  CHECK(estate.sandbox.elapsed() - began >= 15s);
  CHECK(std::ranges::none_of(leases, [&](auto& each) { return estate.sandbox.store().get(each).has_value(); }));
  CHECK(occurrences(estate.status(), "\n") == 2);
}

TEST_CASE("a deletion waits out a member whose session is missing") {
  Estate estate;
  estate.crash_all();
  for (const auto& holder : estate.report("orders").holders) {
    estate.sandbox.store().erase(holder.lease);
  }
  CHECK_THAT(estate.remove("orders", {.timeout = 14s}), contains("it would take 15s"));
}

TEST_CASE("a deletion touches nothing that is not ours, and no part of a recipe alone") {
  Estate estate;
  estate.sandbox.store().put("theirs", {});
  estate.sandbox.store().put("exports-slot-9", {});
  CHECK_THAT(estate.remove("theirs", {.force = true}), contains("has never been leasehold's"));
  CHECK_THAT(estate.remove("nothing"), contains("there is no recipe"));
  CHECK_THAT(estate.remove(estate.report("exports").leases.front()), contains("only a part of \"exports\""));
  CHECK_THAT(estate.remove(estate.report("orders").leases.back()), contains("only a part of \"orders\""));
  estate.crash_all();
  CHECK(estate.remove("exports", {.force = true}) == "no error");
  CHECK(estate.sandbox.store().get("exports-slot-9"));
}

TEST_CASE("one key is forgotten, and the others stay") {
  leasehold::testing::Sandbox sandbox;
  sandbox.store().put("job", {.notes = {{"done", "c,b%2C,a"}}});
  forget_key(sandbox.source(), "job", "b,");
  CHECK(sandbox.store().get("job")->notes.at("done") == "c,a");
  CHECK_THAT(error_from([&] { forget_key(sandbox.source(), "job", "b,"); }),
             contains("has no key \"b,\" that is done"));
}

}  // namespace
}  // namespace test
