#include <leasehold/elector.hpp>
#include <leasehold/testing/manual_clock.hpp>
#include <leasehold/testing/memory_store.hpp>

#include "catch.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <optional>
#include <stdexcept>
#include <vector>

namespace test {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using leasehold::Elector;
using leasehold::Errc;
using leasehold::Term;
using Events = std::vector<std::string>;

/// A store in memory, on virtual time.
struct World {
  void settle() {
    io.restart();
    io.poll();
  }

  void pass(std::chrono::nanoseconds time) {
    const auto until = clock->elapsed() + time;
    for (settle(); clock->elapsed() < until; settle()) {
      clock->advance(std::min(until, clock->next_alarm()) - clock->elapsed());
    }
  }

  [[nodiscard]] leasehold::core::Record lease() const {
    return store.get("billing").value_or(leasehold::core::Record{});
  }
  [[nodiscard]] auto lock() { return store.lock(io.get_executor(), "billing"); }

  asio::io_context io;
  std::shared_ptr<leasehold::testing::ManualClock> clock = std::make_shared<leasehold::testing::ManualClock>();
  leasehold::testing::MemoryStore store{clock};
};

struct Replica {
  /// `throws_at` names the event whose callback throws.
  Replica(World& world, const std::string& identity, std::string throws_at = "", leasehold::AfterLoss after_loss = {})
      : failing_event{std::move(throws_at)} {
    elector.emplace(world.lock(),
                    leasehold::Callbacks{[this](const Term& started) {
                                           term = started;
                                           note("started");
                                         },
                                         [this](leasehold::StopReason why) { note(std::string{to_string(why)}); },
                                         [this](const std::string& leader) { note("leader " + leader); }},
                    leasehold::Options{
                        .identity = identity, .after_loss = after_loss, .logger = {.hook = [this](const auto& entry) {
                                                                          log.push_back(to_string(entry));
                                                                        }}});
    elector->async_run([this](error_code error) { result = error; });
  }

  void note(const std::string& event) {
    events.push_back(event);
    if (event == failing_event) {
      throw std::runtime_error{"the work died"};
    }
  }

  std::string failing_event;
  Events events;
  Events log;
  Term term;
  std::optional<error_code> result;
  std::optional<Elector> elector;
};

TEST_CASE("one replica leads, and hands over at once when it stops") {
  World world;
  Replica a{world, "a"};
  world.settle();
  Replica b{world, "b"};
  world.pass(1h);
  CHECK(a.term.valid());
  CHECK(a.term.remaining() == 10s);

  a.elector->stop();
  world.settle();
  CHECK(a.events == Events{"leader a", "started", "released", "leader "});
  CHECK(b.events == Events{"leader a", "leader ", "leader b", "started"});
  CHECK(a.result == error_code{});
  CHECK_FALSE(a.term.valid());
  CHECK(b.term.token() > a.term.token());
  CHECK(a.log.empty());
  CHECK(b.log.empty());
}

TEST_CASE("a term is invalid at its deadline, before any callback has run") {
  World world;
  Replica a{world, "a"};
  world.settle();
  const Term first = a.term;
  world.clock->advance(10s - 1ns);
  CHECK(first.valid());
  world.clock->advance(1ns);
  CHECK_FALSE(first.valid());
  CHECK_FALSE(first.keep());

  world.settle();
  CHECK(first.stop_token().stop_requested());
  CHECK(a.events == Events{"leader a", "started", "deadline_passed", "leader ", "leader a", "started"});
  REQUIRE(a.log.size() == 1);
  CHECK(a.log[0].starts_with("stopped leading: deadline_passed (stalled): this process did not run"));
  CHECK(a.log[0].ends_with(" lease=billing identity=a cause=stalled"));
  CHECK_FALSE(first.valid());
}

TEST_CASE("a guard holds back the release, while the Lease is renewed") {
  World world;
  Replica a{world, "a"};
  world.settle();
  auto guard = a.term.keep();
  REQUIRE(guard);
  a.elector->stop();
  world.pass(19s);
  CHECK(a.term.stop_token().stop_requested());
  CHECK(a.term.valid());
  CHECK_FALSE(a.term.keep());

  SECTION("until it goes") {
    guard.reset();
    world.settle();
    CHECK(a.events.at(2) == "released");
    CHECK(world.lease().spec.holder.empty());
  }
  SECTION("or the drain times out") {
    world.pass(1s);
    CHECK(a.events.at(2) == "drain_timed_out");
    CHECK(world.lease().spec.holder == "a");
  }
  CHECK_FALSE(a.term.valid());
  CHECK(a.result == error_code{});
}

TEST_CASE("no new term starts while a guard of the lost one lives") {
  World world;
  Replica a{world, "a"};
  world.settle();
  auto guard = a.term.keep();
  world.store.erase("billing");
  world.pass(1min);
  CHECK(a.events == Events{"leader a", "started", "lease_deleted", "leader "});
  guard.reset();
  world.settle();
  CHECK(a.term.valid());
}

TEST_CASE("a lost term can end the run") {
  World world;
  const Replica a{world, "a", "", leasehold::AfterLoss::end_run};
  world.settle();
  world.store.erase("billing");
  world.settle();
  CHECK(a.result == make_error_code(Errc::leadership_lost));
  CHECK_THAT(a.elector->diagnostic(), contains("lease_deleted"));
}

TEST_CASE("an exception from a callback ends the term, and leaves run()") {
  World world;
  const std::string event = GENERATE("leader a", "started", "released");
  Replica a{world, "a", event};
  if (event == "released") {
    world.settle();
    a.elector->stop();
  }
  CHECK_THROWS_WITH(world.settle(), "the work died");
  const auto last_written = world.lease();
  world.pass(1min);

  CHECK(a.result == make_error_code(Errc::callback_failed));
  CHECK_THAT(a.elector->diagnostic(), contains("the work died"));
  CHECK_FALSE(a.term.valid());
  CHECK(world.lease() == last_written);
  // Work that on_stopped_leading failed to stop may still be running.
  CHECK(last_written.spec.holder == (event == "released" ? "a" : ""));
  CHECK(a.events.back() == (event == "started" ? "callback_failed" : event));
}

TEST_CASE("destruction ends the term without a release, and terms and guards outlive everything") {
  Term term;
  Term::Guard guard;
  {
    World world;
    Replica a{world, "a"};
    world.settle();
    const Replica b{world, "b"};
    term = a.term;
    guard = term.keep();
    a.elector.reset();
    CHECK_FALSE(term.valid());
    CHECK(term.stop_token().stop_requested());

    world.pass(15s - 1ns);
    CHECK(a.result == asio::error::operation_aborted);
    CHECK(a.events == Events{"leader a", "started"});
    CHECK_FALSE(b.term.valid());
    world.pass(1ns);
    CHECK(b.term.valid());
  }
  guard.reset();
  CHECK(term.remaining() == 0s);
}

TEST_CASE("step_down() hands over, and an absent heir costs a retry period") {
  World world;
  Replica a{world, "a"};
  world.settle();
  Replica b{world, "b"};
  Replica c{world, "c"};
  world.settle();
  b.elector->step_down();
  a.elector->step_down("c");
  world.pass(1min);
  CHECK(a.events == Events{"leader a", "started", "yielded", "leader ", "leader c"});
  REQUIRE(c.term.valid());

  c.elector->step_down("absent");
  world.pass(2s - 1ns);
  CHECK(world.lease().spec.holder.empty());
  world.pass(1ns);
  CHECK(a.term.valid() != b.term.valid());
  CHECK_THROWS_WITH(a.elector->step_down("a\nb"), contains("identity"));
}

TEST_CASE("priority can be changed while running") {
  World world;
  Replica a{world, "a"};
  world.settle();
  Replica b{world, "b"};
  a.elector->set_priority(1);
  b.elector->set_priority(1);
  world.pass(1min);
  CHECK(a.term.valid());
  b.elector->set_priority(2);
  world.settle();
  CHECK(b.term.valid());
  b.elector->set_priority(0);
  world.pass(15s);
  CHECK(a.term.valid());
  CHECK_THROWS_WITH(a.elector->set_priority(-1), contains("negative"));
}

TEST_CASE("an elector runs once") {
  World world;
  Replica a{world, "a"};
  error_code second;
  a.elector->async_run([&](error_code error) { second = error; });
  world.settle();
  CHECK(second == make_error_code(Errc::already_run));
  CHECK(a.term.valid());
}

TEST_CASE("a stop before the run ends it with nothing written") {
  World world;
  Elector elector{world.lock(), {}};
  elector.stop();
  bool done = false;
  elector.async_run([&](error_code error) { done = !error; });
  CHECK_FALSE(done);
  world.settle();
  CHECK(done);
  CHECK_FALSE(world.store.get("billing"));
}

TEST_CASE("cancellation releases, as stop() does") {
  World world;
  Elector elector{world.lock(), {}};
  asio::cancellation_signal signal;
  error_code result;
  SECTION("of a callback") {
    elector.async_run(asio::bind_cancellation_slot(signal.slot(), [&](error_code error) { result = error; }));
  }
  SECTION("of a coroutine") {
    asio::co_spawn(world.io, elector.async_run(asio::use_awaitable),
                   asio::bind_cancellation_slot(signal.slot(), [&](const std::exception_ptr& thrown) {
                     try {
                       std::rethrow_exception(thrown);
                     } catch (const boost::system::system_error& error) {
                       result = error.code();
                     }
                   }));
  }
  world.settle();
  REQUIRE(world.lease().spec.holder == elector.identity());
  signal.emit(asio::cancellation_type::terminal);
  world.settle();
  CHECK(result == asio::error::operation_aborted);
  CHECK(world.lease().spec.holder.empty());
}

TEST_CASE("async_run takes any completion token") {
  World world;
  Elector elector{world.lock(), {}};
  const auto lead_and_stop = [&] {
    world.settle();
    REQUIRE(world.lease().spec.holder == elector.identity());
    elector.stop();
    world.settle();
  };
  SECTION("a future") {
    auto future = elector.async_run(asio::use_future);
    lead_and_stop();
    CHECK(future.wait_for(0s) == std::future_status::ready);
  }
  SECTION("deferred, which starts nothing by itself") {
    auto run = elector.async_run(asio::deferred);
    world.settle();
    CHECK_FALSE(world.store.get("billing"));
    bool done = false;
    std::move(run)([&](error_code) { done = true; });
    lead_and_stop();
    CHECK(done);
  }
  SECTION("a handler on another context, which is kept running for it") {
    asio::io_context other;
    bool done = false;
    elector.async_run(asio::bind_executor(other, [&](error_code) { done = true; }));
    other.poll();
    CHECK_FALSE(other.stopped());
    lead_and_stop();
    CHECK_FALSE(done);
    other.run();
    CHECK(done);
  }
}

TEST_CASE("default identities differ, and are valid") {
  CHECK(leasehold::default_identity() != leasehold::default_identity());
  CHECK_NOTHROW(validate(leasehold::Options{}));
}

}  // namespace
}  // namespace test
