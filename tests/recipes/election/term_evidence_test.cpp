// No cause is blamed without its evidence.

#include "recipes/election/term_evidence.hpp"

#include <leasehold/background_elector.hpp>
#include <leasehold/elector.hpp>
#include <leasehold/metrics.hpp>
#include <leasehold/testing/manual_clock.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "support/cpu_throttling.hpp"

#include <boost/asio/io_context.hpp>

namespace test::evidence {
namespace {

using leasehold::Cause;
using leasehold::Errc;
using leasehold::StopReason;
namespace core = leasehold::core;

core::Instant at(core::Duration time) { return core::Instant{time}; }

/// A term at 15 / 10 / 2 s, claimed at 0 s, whose next renewal is due at 2 s.
struct Spell {
  void fails(core::Duration time, Errc code) {
    const core::Failure failure{code, "the server's words."};
    evidence.answered(at(time), at(time), true, &failure);
  }

  [[nodiscard]] leasehold::TermEnd end(core::Duration time = 10s) const {
    return evidence.explain(at(time), StopReason::deadline_passed, {});
  }

  leasehold::detail::TermEvidence evidence{{}, at(5ms), at(10s), {}};
};

TEST_CASE("a stall is blamed only if it cost the term") {
  Spell spell;
  SECTION("a long one") {
    spell.evidence.runs(at(13s), at(2s));
    CHECK(spell.end(13s).cause == Cause::stalled);
    CHECK_THAT(spell.end(13s).detail, contains("at least 11s, and at most 12.9s") && !contains("throttled"));
  }
  SECTION("a short one in an outage") {
    spell.evidence.runs(at(3s), at(2s));
    CHECK(spell.end().cause == Cause::unreachable);
  }
  SECTION("one that began when the term was all but lost") {
    spell.fails(9s, Errc::forbidden);
    spell.evidence.runs(at(60s), at(9500ms));
    CHECK(spell.end(60s).cause == Cause::refused);
  }
  SECTION("one before the last renewal") {
    spell.evidence.runs(at(7s), at(2s));
    spell.evidence.renewed(at(7s), at(17s));
    CHECK(spell.end(17s).cause == Cause::unreachable);
  }
}

TEST_CASE("throttling is named only if the cgroup shows it, and the elector ran late") {
  Spell spell;
  spell.evidence.throttled(100s, true);
  spell.evidence.throttled(107s, false);
  CHECK(spell.end().cause == Cause::unreachable);
  spell.evidence.runs(at(4s), at(2s));
  CHECK_THAT(spell.end().detail, contains("its cgroup was throttled for 7s. Raise its CPU limit"));

  const Scratch root;
  CHECK(leasehold::detail::read_cpu_throttling(root / "") == 0s);
  root.write("sys/fs/cgroup/cpu/cpu.stat", "nr_throttled 1\nthrottled_time 2000000000\n");
  CHECK(leasehold::detail::read_cpu_throttling(root / "") == 2s);
  root.write("proc/self/cgroup", "0::/a.slice\n");
  root.write("sys/fs/cgroup/a.slice/cpu.stat", "usage_usec 1\nthrottled_usec 3000000\n");
  CHECK(leasehold::detail::read_cpu_throttling(root / "") == 3s);
}

TEST_CASE("a refusal is blamed only if it went on") {
  Spell spell;
  spell.fails(2s, Errc::throttled);
  CHECK(spell.end().cause == Cause::unreachable);
  spell.fails(9s, GENERATE(Errc::throttled, Errc::forbidden, Errc::rejected));
  CHECK(spell.end().cause == Cause::refused);
  CHECK_THAT(spell.end().detail, contains("for 8s: the server's words."));
  spell.fails(9500ms, Errc::unreachable);
  CHECK(spell.end().cause == Cause::unreachable);
}

TEST_CASE("slowness is blamed only if it explains the silence") {
  Spell spell;
  SECTION("replies of 6 s") {
    spell.evidence.renewed(at(8s), at(12s));
    CHECK(spell.end(12s).cause == Cause::slow);
    CHECK_THAT(spell.end(12s).detail, contains("the last renewals took 6s, 5ms"));
  }
  SECTION("a reply of 3 s, and then none") {
    spell.evidence.renewed(at(5s), at(12s));
    CHECK(spell.end(12s).cause == Cause::unreachable);
  }
  SECTION("reads work, and writes hang") {
    spell.evidence.answered(at(7s), at(7s), false, nullptr);
    CHECK_THAT(spell.end().detail, contains("for 8s, though a read was"));
  }
}

TEST_CASE("a pause is not blamed on the work, a long Retry-After is no silence, and a new Lease is a deletion") {
  Spell spell;
  CHECK(spell.evidence.explain(at(3s), StopReason::watchdog_expired, {}).cause == Cause::application);
  CHECK(spell.evidence.explain(at(3s), StopReason::lease_changed, core::Record{.uid = "new"}).cause == Cause::deleted);
  const core::Failure throttled{Errc::throttled, "wait.", 8s};
  spell.evidence.answered(at(2s), at(2s), true, &throttled);
  CHECK(spell.end().cause == Cause::refused);
  spell.evidence.runs(at(7s), at(2s));
  CHECK(spell.evidence.explain(at(7s), StopReason::watchdog_expired, {}).cause == Cause::stalled);
}

TEST_CASE("a callback that blocks is not blamed on the store") {
  boost::asio::io_context io;
  const auto clock = std::make_shared<leasehold::testing::ManualClock>();
  const auto block = [&, time = GENERATE(7s, 12s), blocked = std::make_shared<bool>()](const auto&) {
    clock->advance(std::exchange(*blocked, true) ? 0s : time);
  };
  std::string log;
  leasehold::Elector elector{leasehold::testing::MemoryStore{clock}.lock(io.get_executor(), "x"),
                             GENERATE(true, false) ? leasehold::Callbacks{.on_started_leading = block}
                                                   : leasehold::Callbacks{.on_new_leader = block},
                             {.logger = {.hook = [&](const leasehold::LogEntry& entry) { log += entry.message; }}}};
  elector.async_run([](auto) {});
  io.poll();
  CHECK_THAT(log, contains("(stalled)") && !contains("(slow)") && !contains("(unreachable)") && !contains("ends in -"));
}

TEST_CASE("no writer is named unless the store names one") {
  const Spell spell;
  CHECK(spell.evidence.explain(at(1s), StopReason::lease_changed, core::Record{.spec = {"b"}})
            .detail.starts_with("something set"));
}

TEST_CASE("the account is in the status and the metrics") {
  leasehold::testing::Sandbox sandbox;
  leasehold::BackgroundElector elector{sandbox.lease("x"), {}, {.logger = {leasehold::LogLevel::off}}};
  sandbox.advance();
  CHECK((!elector.status().last_end && elector.status().margin == 1));
  {
    const auto cut = sandbox.partition();
    sandbox.advance(8s);
    CHECK_THAT(to_prometheus(elector.status()),
               contains("margin_ratio{name=\"x\"} 0.25\n") && contains("margin_warnings_total{name=\"x\"} 1\n"));
    sandbox.advance(2s);
  }
  CHECK_THAT(to_prometheus(elector.status()),
             contains("cause=\"unreachable\"} 1\n") && contains("cause=\"stalled\"} 0\n"));
  REQUIRE(eventually([&] { return sandbox.advance(1s), elector.leading(); }));
  elector.step_down("b");
  REQUIRE(eventually([&] { return sandbox.advance(), !elector.leading(); }));
  CHECK(to_string(elector.status().last_end.value()) ==
        "yielded (step_down): the application stepped down, for \"b\".");
}

}  // namespace
}  // namespace test::evidence
