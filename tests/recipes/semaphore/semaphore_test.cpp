// The library's semaphore, on virtual time.

#include <leasehold/background_semaphore.hpp>
#include <leasehold/semaphore.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <list>
#include <map>

namespace test {
namespace {

using namespace std::chrono_literals;
using leasehold::BackgroundSemaphore;
using leasehold::Semaphore;
using leasehold::testing::Sandbox;

class SlotHolders {
 public:
  Semaphore& join(const std::string& identity, std::size_t slots, leasehold::Options options = {}) {
    options.identity = identity;
    options.logger = {leasehold::LogLevel::warning, [this](const auto& entry) { log += entry.message; }};
    Semaphore& semaphore = all_.emplace_back(sandbox.open(identity), "x", slots, leasehold::SlotCallbacks{}, options);
    semaphore.async_run([this, identity](const boost::system::error_code& error) { ends[identity] = error; });
    sandbox.advance();
    return semaphore;
  }

  std::string log;
  std::map<std::string, boost::system::error_code> ends;
  Sandbox sandbox;

 private:
  std::list<Semaphore> all_;
};

TEST_CASE("a freed slot goes to the waiter with no wait, but only after the drain", "[semaphore][rule-32]") {
  SlotHolders group;
  auto& first = group.join("a", 2);
  const auto& second = group.join("b", 2);
  const auto& waiter = group.join("c", 2);
  group.sandbox.advance(1min);
  const auto held = first.slot().value();
  CHECK(second.slot().value().index == 1 - held.index);
  CHECK(waiter.statuses().at(held.index).leader.identity == "a");
  CHECK(group.sandbox.store().get("x-slot-0").value().notes.at("slots") == "2");

  auto guard = held.term.keep();
  first.stop();
  group.sandbox.advance(18s);
  CHECK_FALSE(waiter.slot());
  guard.reset();
  group.sandbox.advance();
  CHECK(waiter.slot().value().index == held.index);
  CHECK(waiter.slot().value().term.token() > held.term.token());
  CHECK_FALSE(group.ends.at("a"));
  CHECK(group.log.empty());
}

TEST_CASE("a replica takes one slot of many, and none while it has withdrawn", "[semaphore][rule-32]") {
  SlotHolders group;
  auto& alone = group.join("a", leasehold::most_slots, {.start_withdrawn = true});
  CHECK(alone.statuses().front().state == leasehold::Status::State::withdrawn);
  CHECK_FALSE(alone.slot());
  alone.rejoin();
  group.sandbox.advance(30s);
  CHECK(std::ranges::count_if(alone.statuses(), &leasehold::Status::leading) == 1);
  const auto index = alone.slot().value().index;
  alone.withdraw();
  group.sandbox.advance(30s);
  CHECK_FALSE(alone.slot());
  CHECK(group.sandbox.holder(leasehold::slot_lease_name("x", index)).empty());
}

TEST_CASE("a replica with another number of slots says so, and waits for the holder to expire",
          "[semaphore][rule-32]") {
  SlotHolders group;
  group.join("a", 1, {.after_loss = leasehold::AfterLoss::end_run});
  const auto& other = group.join("b", 3);
  group.sandbox.advance(1min);
  CHECK_FALSE(other.slot());
  CHECK(occurrences(group.log, "slot 0 states \"1\" as the number of slots, but this replica has 3") == 1);
  const auto partition = group.sandbox.partition("a");
  group.sandbox.advance(12s);
  CHECK_FALSE(other.slot());
  group.sandbox.advance(30s);
  CHECK(other.slot());
  CHECK(std::error_code{group.ends.at("a")} == leasehold::Errc::leadership_lost);
}

TEST_CASE("a semaphore refuses what it cannot do", "[semaphore]") {
  SlotHolders group;
  CHECK_THAT(error_from([&] { group.join("a", 0); }), contains("from 1 to 64"));
  CHECK_THAT(error_from([&] { group.join("a", 65); }), contains("from 1 to 64"));
  CHECK_THAT(error_from([&] { group.join("a", 2, {.priority = 1}); }), contains("no priorities"));
}

TEST_CASE("a background semaphore keeps its slot while on_stopped blocks", "[semaphore]") {
  Sandbox sandbox;
  std::promise<std::size_t> stopping;
  std::promise<void> may_return;
  const auto on_stopped = [&](std::size_t index, leasehold::StopReason) {
    stopping.set_value(index);
    may_return.get_future().wait();
  };
  BackgroundSemaphore first{sandbox.source("a"), "x", 1, {.on_stopped = on_stopped}};
  REQUIRE(first.wait_for_slot());
  const BackgroundSemaphore second{sandbox.source("b"), "x", 1};
  first.stop();
  CHECK(stopping.get_future().get() == 0);
  sandbox.advance(18s);
  CHECK_FALSE(second.wait_for_slot(0s));
  may_return.set_value();
  first.wait();
  CHECK_FALSE(first.wait_for_slot());
  CHECK(second.wait_for_slot());

  const pid_t child = ::fork();
  if (child == 0) {
    ::_exit(second.slot() || second.wait_for_slot() ? 1 : 0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("a callback that throws ends a background semaphore's run, and frees its slot", "[semaphore]") {
  Sandbox sandbox;
  const auto on_started = [](std::size_t, const leasehold::Term&) { throw std::runtime_error{"no database"}; };
  const BackgroundSemaphore failing{sandbox.source(), "x", 2, {on_started}, {.logger = {leasehold::LogLevel::off}}};
  CHECK_THROWS_WITH(failing.wait(), "no database");
  CHECK_THAT(failing.diagnostic(), contains("no database"));
  CHECK(sandbox.holder("x-slot-0") + sandbox.holder("x-slot-1") == "");
}

}  // namespace
}  // namespace test
