#include <leasehold/async_jobs.hpp>
#include <leasehold/background_elector.hpp>
#include <leasehold/metrics.hpp>
#include <leasehold/report.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "quiet_options.hpp"
#include "recipes/jobs/tick_ledger.hpp"

#include <atomic>
#include <list>
#include <numeric>

namespace test::schedules {
namespace {

using leasehold::Missed;
using leasehold::RecipeReport;
using leasehold::Schedule;
using leasehold::Term;
using leasehold::Tick;
using leasehold::TickOutcome;
using Minutes = std::vector<long>;

/// Replicas of one schedule. A tick is known by its minutes since the sandbox began.
class Service {
 public:
  explicit Service(const Schedule& schedule) : schedule_{schedule} {}

  leasehold::Elector& add(const std::string& name) {
    const leasehold::Logger logger{leasehold::LogLevel::warning, [this](const auto& each) { log += each.message; }};
    auto& elector = electors_.emplace_back(sandbox.lock("report", name), leasehold::Callbacks{},
                                           leasehold::Options{.identity = name, .logger = logger});
    leasehold::run_every(elector, schedule_, [this](Tick tick, Term term) -> boost::asio::awaitable<void> {
      started.push_back((tick - start_) / 1min);
      lateness = sandbox.time_of_day() - tick;
      if (co_await leasehold::idle_for(term, takes) && std::exchange(throws, false)) {
        throw std::range_error{"no such table"};
      }
    });
    elector.async_run([](const auto&) {});
    sandbox.advance();
    return elector;
  }

  leasehold::DoneTick recorded() { return leasehold::last_tick(sandbox.store().get("report").value()).value(); }
  RecipeReport report() { return leasehold::read_report(sandbox.source("operator")).at(0); }

  leasehold::testing::Sandbox sandbox;
  Minutes started;
  std::chrono::nanoseconds lateness{};
  std::chrono::nanoseconds takes{};
  bool throws = false;
  std::string log;

 private:
  Schedule schedule_;
  Tick start_ = sandbox.time_of_day();
  std::list<leasehold::Elector> electors_;
};

TEST_CASE("each tick runs once and on time, and none from before the first leader", "[rule-39]") {
  Service service{{.period = 10min, .offset = 3min}};
  auto& leader = service.add("a");
  auto& follower = service.add("b");
  service.sandbox.advance(23min);
  CHECK(service.started == Minutes{3, 13, 23});
  CHECK(service.lateness == 0s);
  CHECK(service.recorded().tick == service.sandbox.time_of_day());
  CHECK(follower.status().schedule->last == service.recorded());
  CHECK(service.log.empty());

  const auto report = service.report();
  CHECK((report.kind == RecipeReport::Kind::schedule && report.state == RecipeReport::State::ok));
  CHECK_THAT(report.summary, contains("the tick 2030-01-01T00:23:00Z succeeded, and the next is 2030-01-01T00:33:00Z"));
  CHECK_THAT(leasehold::to_prometheus(leader.status()),
             contains("last_tick_seconds{name=\"report\",outcome=\"succeeded\"} 1893457380\n") &&
                 contains("next_tick_seconds{name=\"report\"} 1893457980\n") &&
                 contains("ticks_total{name=\"report\",outcome=\"succeeded\"} 3\n"));
}

TEST_CASE("the ticks of a spell with no replica are handled as asked", "[rule-39]") {
  const Missed missed = GENERATE(Missed::latest, Missed::all, Missed::none);
  Service service{{.period = 1min, .missed = missed}};
  service.add("a").stop();
  service.sandbox.skip(150min + 40s);
  CHECK(service.report().state == RecipeReport::State::down);
  CHECK_THAT(service.report().notes.at(0), contains("overdue by 2h29m40s"));
  service.add("b");
  Minutes expected(missed == Missed::all ? 100 : missed == Missed::latest ? 1 : 0);
  std::iota(expected.rbegin(), expected.rend(), 0);
  std::ranges::transform(expected, expected.begin(), [](long back) { return 150 - back; });
  CHECK(service.started == expected);
  CHECK_THAT(service.log, contains(std::to_string(149 - expected.size()) + " more could not start within 30s"));
  CHECK(service.report().state == RecipeReport::State::ok);
}

TEST_CASE("a run that fails or takes too long is reported, and not repeated", "[rule-39]") {
  Service service{{.period = 1min, .max_run = 10s}};
  const auto& leader = service.add("a");
  service.throws = true;
  service.sandbox.advance(61s);
  CHECK(service.recorded().outcome == TickOutcome::failed);
  CHECK(service.report().state == RecipeReport::State::degraded);
  CHECK_THAT(service.log, contains("failed, and is not repeated: it threw \"no such table\""));
  service.takes = 1h;
  service.sandbox.advance(70s);
  CHECK(service.recorded().outcome == TickOutcome::timed_out);
  service.takes = {};
  service.sandbox.advance(1min);
  CHECK(service.started == Minutes{1, 2, 3});
  CHECK(leader.status().counters.terms_started == 1);
}

TEST_CASE("a stop lets a run finish, and one that is cut short goes to the next leader", "[rule-39]") {
  const auto [takes, crashes, starts] =
      GENERATE(table<std::chrono::seconds, bool, std::size_t>({{14s, false, 1}, {16s, false, 2}, {5s, true, 2}}));
  Service service{{.period = 10min}};
  auto& leader = service.add("a");
  service.add("b");
  service.takes = takes;
  service.sandbox.advance(10min);
  crashes ? service.sandbox.crash("a") : leader.stop();
  service.sandbox.advance(1min);
  CHECK(service.started == Minutes(starts, 10));
  CHECK(service.recorded().outcome == TickOutcome::succeeded);
}

TEST_CASE("a run's guard holds back the next, and one that hangs makes way", "[rule-39]") {
  leasehold::testing::Sandbox sandbox;
  leasehold::Elector elector{sandbox.lock("report"), {}, me()};
  std::vector<Term::Guard> guards;
  leasehold::attach_schedule(elector, {.period = 5s}, [&](const leasehold::JobRun& run) {
    guards.push_back(run.term().keep());
    run.succeed();
  });
  elector.async_run([](const auto&) {});
  sandbox.add_rival("report");
  sandbox.advance(1min);
  CHECK(guards.size() == 1);
  CHECK(sandbox.holder("report") == "rival");
  CHECK(leasehold::last_tick(*sandbox.store().get("report"))->outcome == TickOutcome::succeeded);
}

TEST_CASE("a clock that ran ahead is reported, and delete --key tick cures it while replicas run", "[rule-39]") {
  Service service{{.period = 1min, .missed = Missed::none}};
  service.add("a");
  service.add("b");
  service.sandbox.skip(24h);
  service.sandbox.advance(10s);
  service.sandbox.skip(-24h);
  service.sandbox.advance(3min);
  CHECK(service.started == Minutes{1440});
  CHECK(occurrences(service.log, "--key tick") == 2);
  CHECK_THAT(service.report().notes.back(), contains("leasehold delete --name report --key tick"));

  leasehold::forget_key(service.sandbox.source("operator"), "report", "tick");
  service.sandbox.advance(2min);
  CHECK(service.started == Minutes{1440, 4, 5});
}

TEST_CASE("a Lease that is deleted, or whose note is spoilt, repeats no tick that a replica has seen", "[rule-39]") {
  Service service{{.period = 1min, .missed = Missed::all}};
  service.add("a");
  service.sandbox.advance(110s);
  const std::string note = GENERATE("", "x", "9223372036854775807 60000000 0 failed", "0 0 0 failed");
  auto lease = service.sandbox.store().get("report").value();
  lease.notes["tick"] = note;
  note.empty() ? service.sandbox.store().erase("report") : service.sandbox.store().put("report", lease);
  service.sandbox.advance(80s);
  CHECK(service.started == Minutes{1, 2, 3});
}

leasehold::core::Record lease_at(leasehold::core::Version version, Tick tick) {
  leasehold::core::Record lease{.version = version, .spec = {.holder = "other"}};
  leasehold::core::detail::set_done_tick(lease, {tick, TickOutcome::succeeded, 1min});
  return lease;
}

TEST_CASE("ticks that are recorded after a restore of the store count, though their versions are lower", "[rule-39]") {
  leasehold::core::detail::TickLedger ledger{{.period = 1min}, {}};
  for (const auto& lease : {lease_at(900, Tick{5min}), lease_at(10, Tick{2min}), lease_at(11, Tick{6min})}) {
    ledger.see(lease);
    ledger.follow_election(lease);
    CHECK(ledger.status().last->tick >= Tick{5min});
  }
  CHECK(ledger.status().last->tick == Tick{6min});
}

TEST_CASE("a write that is made as soon as a tick has been forgotten does not bring it back", "[rule-39]") {
  leasehold::core::detail::TickLedger ledger{{.period = 1min}, {}};
  ledger.see(lease_at(1, Tick{24h}));
  leasehold::core::Record forgotten{.version = 2, .spec = {.holder = "me"}};
  ledger.see(forgotten);
  ledger.amend(Tick{90s}, forgotten);
  CHECK(leasehold::last_tick(forgotten)->tick == Tick{1min});
}

TEST_CASE("a follower says when the leader does not have its schedule", "[rule-39]") {
  Service service{{.period = 1min}};
  service.sandbox.add_rival("report");
  service.add("a");
  service.sandbox.advance(1min);
  CHECK(occurrences(service.log, "the leader has no schedule") == 1);
}

TEST_CASE("a BackgroundElector that already leads takes a schedule, and time waits for its runs", "[rule-39]") {
  leasehold::testing::Sandbox sandbox;
  std::atomic<int> runs = 0;
  leasehold::BackgroundElector elector{sandbox.lease("report"), {}, me()};
  sandbox.advance(1s);
  elector.run_every({.period = 1min}, [&](Tick, const Term&) { ++runs == 2 ? throw std::range_error{"x"} : void(); });
  sandbox.advance(10min);
  CHECK(runs == 10);
  CHECK(elector.status().schedule->ticks ==
        std::map<TickOutcome, std::uint64_t>{{TickOutcome::succeeded, 9}, {TickOutcome::failed, 1}});
  CHECK_THAT(error_from([&] { elector.run_every({.period = 1h}, [](Tick, const Term&) {}); }),
             contains("one schedule"));
}

TEST_CASE("a schedule that cannot be kept is refused") {
  const auto [schedule, complaint] = GENERATE(table<Schedule, std::string>({
      {Schedule{}, "period must be"},
      {{.period = std::chrono::years{11}}, "period must be"},
      {{.period = 1h, .offset = 1h}, "offset must be"},
      {{.period = 1h, .offset = -1s}, "offset must be"},
      {{.period = 1h, .max_run = 0s}, "above zero"},
      {{.period = 1h, .finish_within = -1s}, "negative"},
  }));
  CHECK_THAT(error_from([&, given = schedule] { leasehold::validate(given); }), contains(complaint));
}

}  // namespace
}  // namespace test::schedules
