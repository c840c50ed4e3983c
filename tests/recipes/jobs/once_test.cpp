#include <leasehold/async_jobs.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "quiet_options.hpp"
#include "recipes/jobs/key_ledger.hpp"

#include <future>

namespace test::jobs {
namespace {

using leasehold::Term;
using leasehold::core::detail::KeyLedger;
using leasehold::testing::Sandbox;

std::vector<std::string> keys_in(Sandbox& sandbox) {
  return leasehold::done_keys(sandbox.store().get("job").value_or(leasehold::core::Record{}));
}

/// A replica whose job, "v1", takes a second, and then does `last`.
class Runner {
 public:
  explicit Runner(
      Sandbox& sandbox, const leasehold::Options& options = me(), const std::function<void()>& last = [] {})
      : elector{sandbox.lock("job", options.identity), {}, logging(options)} {
    const auto work = [this, last](Term term) -> boost::asio::awaitable<void> {
      ++runs;
      co_await leasehold::idle_for(term, 1s);
      last();
    };
    leasehold::async_run_once(elector, "v1", work, [this](const std::exception_ptr& exception, bool ran) {
      exception ? outcome.set_exception(exception) : outcome.set_value(ran);
      finished = true;
    });
    sandbox.advance();
  }

  int runs = 0;
  bool finished = false;
  std::string log;
  std::promise<bool> outcome;
  leasehold::Elector elector;

 private:
  leasehold::Options logging(leasehold::Options options) {
    options.logger = {leasehold::LogLevel::warning, [this](const auto& entry) { log += entry.message; }};
    return options;
  }
};

TEST_CASE("the Lease keeps the latest 32 keys, whatever bytes they hold", "[rule-33]") {
  leasehold::core::Record record{.notes = {{"done", "spoilt%,%4"}}};
  std::vector<std::string> keys{"spoilt%", "%4"};
  for (int count = 0; count < 40; ++count) {
    keys.insert(keys.begin(), std::to_string(count) + ",%41 \n\xff");
    keys.resize(std::min<std::size_t>(keys.size(), 32));
    KeyLedger ledger{keys.front()};
    leasehold::core::detail::Step step{{}};
    ledger.run_ended(step, leasehold::core::detail::RunEnd::succeeded, {});
    ledger.amend({}, record);
    ledger.amend({}, record);
    REQUIRE(leasehold::done_keys(record) == keys);
  }
  CHECK(record.notes["done"].starts_with("39%2C%2541%20%0A%FF,38"));
  CHECK(leasehold::core::detail::encode_key("a/b:c~\\\"") == "a/b:c~\\\"");
}

TEST_CASE("with a ride-out, a success early in a long outage is still recorded", "[rule-33]") {
  Sandbox sandbox;
  const Runner runner{sandbox, {.identity = "me", .ride_out = 10min}};
  {
    const auto outage = sandbox.outage();
    sandbox.advance(9min);
  }
  sandbox.advance(2s);
  CHECK(keys_in(sandbox).size() == 1);
}

TEST_CASE("a release on behalf of a silent holder does not spare its successor the wait for the key", "[rule-33]") {
  using leasehold::core::Ending;
  const Ending ending = GENERATE(Ending::expired, Ending::released);
  const leasehold::core::WallTime start{1s};
  KeyLedger ledger{"v1"};
  leasehold::core::Record release{.version = 1};
  leasehold::core::detail::add_to_history(release, leasehold::core::PastTerm{"a", start, start, ending});
  ledger.see(release);
  ledger.see({.version = 2, .spec = {.holder = "me", .acquire_time = start + 1min}});
  CHECK(ledger.start_delay(2s) == (ending == Ending::expired ? 2s : 0s));
}

TEST_CASE("a replica that finds the key done stops before it can claim the Lease", "[rule-33]") {
  Sandbox sandbox;
  Runner first{sandbox};
  Runner waiting{sandbox, {.identity = "waiting"}};
  sandbox.advance(1s);
  REQUIRE((first.runs == 1 && first.finished && waiting.finished));
  CHECK(first.outcome.get_future().get());
  CHECK_FALSE(waiting.outcome.get_future().get());
  CHECK(keys_in(sandbox) == std::vector<std::string>{"v1"});
  const auto released = sandbox.store().get("job");
  CHECK(released->spec.transitions == 0);

  const Runner late{sandbox};
  CHECK((late.runs == 0 && late.finished));
  CHECK(sandbox.store().get("job") == released);
}

TEST_CASE("a success is recorded after an outage that outlasts the term, or is said not to be", "[rule-33]") {
  const auto lasts = GENERATE(30s, 60s);
  Sandbox sandbox;
  Runner runner{sandbox};
  {
    const auto outage = sandbox.partition("me");
    sandbox.advance(lasts);
    CHECK(runner.finished == (lasts == 60s));
  }
  sandbox.advance(1s);
  REQUIRE((runner.finished && runner.runs == 1));
  CHECK(runner.outcome.get_future().get());
  CHECK(keys_in(sandbox).empty() == (lasts == 60s));
  CHECK(occurrences(runner.log, "not seen to record the key \"v1\" within 45s") == (lasts == 60s ? 1U : 0U));
}

TEST_CASE("a job that throws, is stopped or crashes is left to the next replica", "[rule-33]") {
  const std::string fate = GENERATE("throws", "is stopped", "crashes");
  Sandbox sandbox;
  Runner first{sandbox, me(), [&] { fate == "throws" ? throw std::range_error{"no such table"} : void(); }};
  Runner second{sandbox, {.identity = "second"}};
  fate == "is stopped" ? first.elector.stop() : fate == "crashes" ? sandbox.crash("me") : void();
  sandbox.advance(20s);
  REQUIRE((first.finished && second.finished));
  CHECK_THROWS_WITH(first.outcome.get_future().get(), contains(fate == "throws" ? "no such table" : "anceled"));
  CHECK(second.outcome.get_future().get());
  const auto history = leasehold::core::history_of(*sandbox.store().get("job"));
  CHECK((history.back().ending == leasehold::core::Ending::failed) == (fate == "throws"));
}

TEST_CASE("run_once works on the caller's thread, and says who did the job", "[rule-33]") {
  Sandbox sandbox;
  const auto run = [&](const std::function<void(Term)>& work, const std::stop_token& stop = {}) {
    return leasehold::run_once(sandbox.lease("job"), "v1", work, me(), stop);
  };
  CHECK_THROWS_AS(run([](const Term&) { throw std::range_error{"no such table"}; }), std::range_error);

  std::stop_source stop;
  const auto stopped = [&](const Term& term) {
    stop.request_stop();
    REQUIRE(eventually([&] { return term.stop_token().stop_requested(); }));
  };
  CHECK_THROWS_WITH(run(stopped, stop.get_token()), contains("stopped before the job was done"));
  CHECK(keys_in(sandbox).empty());

  std::thread::id worker;
  CHECK(run([&](const Term& term) { worker = term.valid() ? std::this_thread::get_id() : worker; }));
  CHECK((worker == std::this_thread::get_id()));
  CHECK_FALSE(run([](const Term&) { FAIL("it runs again"); }));
  CHECK(sandbox.holder("job").empty());
}

TEST_CASE("run_once starts the job again after a term that was lost", "[rule-33]") {
  Sandbox sandbox;
  std::atomic<int> runs = 0;
  const auto work = [&](const Term&) { ++runs == 1 ? sandbox.expire("job") : void(); };
  auto ran =
      std::async(std::launch::async, [&] { return leasehold::run_once(sandbox.lease("job"), "v1", work, me()); });
  REQUIRE(eventually([&] { return runs > 0 && (sandbox.advance(1s), ran.wait_for(0s) == std::future_status::ready); }));
  CHECK(ran.get());
  CHECK(runs == 2);
}

TEST_CASE("work that returns for a refused guard, or for the caller's stop, has not done the job", "[rule-33]") {
  const bool heeds_guard = GENERATE(true, false);
  for (int round = 0; round < 20; ++round) {
    Sandbox sandbox;
    std::stop_source stop;
    const auto work = [&](const Term& term) {
      stop.request_stop();
      while (heeds_guard && term.keep()) {
      }
    };
    CHECK_THROWS(leasehold::run_once(sandbox.lease("job"), "v1", work, me(), stop.get_token()));
    REQUIRE(keys_in(sandbox).empty());
  }
}

TEST_CASE("a job whose watchdog runs out has failed, and is not tried again here", "[rule-33]") {
  Sandbox sandbox;
  const auto work = [&](const Term& term) {
    term.arm_watchdog(1s);
    sandbox.advance(2s);
  };
  CHECK_THAT(error_from([&] { leasehold::run_once(sandbox.lease("job"), "v1", work, me()); }), contains("watchdog"));
  CHECK(keys_in(sandbox).empty());
}

TEST_CASE("a key that cannot be stored is refused") {
  Sandbox sandbox;
  const std::string key = GENERATE(std::string{}, std::string(257, 'x'));
  CHECK_THAT(error_from([&] { leasehold::run_once(sandbox.lease("job"), key, [](const Term&) {}); }),
             contains("from 1 to 256"));
}

}  // namespace
}  // namespace test::jobs
