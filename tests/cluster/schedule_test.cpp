// run --every, with real processes.

#include "catch.hpp"
#include "file_contest.hpp"
#include "recipe_stories.hpp"

#include <sstream>

namespace test {
namespace {

/// Adds its tick to the file "runs", and then runs `script`.
Words ticking(const Arena& arena, const std::string& script = "") {
  return marking(arena, R"('%s\n' "$LEASEHOLD_TICK")", script);
}

std::vector<long> ticks_in(const Arena& arena) {
  std::istringstream lines{runs_in(arena)};
  return {std::istream_iterator<long>{lines}, {}};
}

void await_ticks(const Arena& arena, std::size_t more) {
  const std::size_t wanted = ticks_in(arena).size() + more;
  REQUIRE(eventually([&] { return ticks_in(arena).size() >= wanted; }));
}

TEST_CASE("a tick that fails or hangs is shown by status, and the schedule goes on", "[schedule][rule-39]") {
  FileContest contest;
  const auto [script, outcome, log] = GENERATE(table<std::string, std::string, std::string>({
      {"exit 3", "failed", "is not repeated: the command exited with code 3"},
      {"sleep 600", "timed_out", "it has taken too long"},
  }));
  auto& replica = contest.lead(0, Words{"--every=1s", "--max-run=300ms"} + ticking(contest, script));
  await_ticks(contest, 3);
  const auto status = contest.command({"status", "--check", "-ojson"});
  CHECK(status.code == 1);
  CHECK(events_in(status.out).at(0)["recipes"][0]["schedule"]["outcome"] == outcome);
  CHECK(replica.process().stop(SIGTERM) == 0);
  CHECK_THAT(replica.log(), contains(log));
  CHECK(contest.checked_terms() == 1);
  const auto ticks = ticks_in(contest);
  CHECK(ticks.back() - ticks.front() + 1 == std::ssize(ticks));
}

TEST_CASE("a stop lets the command finish its tick, within the grace period", "[schedule][rule-39]") {
  FileContest contest;
  const std::string fate = GENERATE("finishes", "is too slow", "gets a second signal");
  const bool in_time = fate == "finishes";
  const auto gate = contest.files() / "gate";
  const auto job =
      ticking(contest, "trap 'exit 0' TERM; touch " + gate + "-trap; until [ -e " + gate + " ]; do sleep 0.05; done");
  const Words flags{"--every=1s", "--missed=all", fate == "is too slow" ? "--grace-period=200ms" : "--grace-period=1m"};
  auto& first = contest.lead(0, flags + job);
  REQUIRE(eventually([&] { return std::filesystem::exists(gate + "-trap"); }));
  first.process().signal(SIGTERM);
  first.await_log("may finish its tick");
  in_time ? void(contest.files().write("gate", "")) : void();
  CHECK((fate == "gets a second signal" ? first.process().stop(SIGTERM) : first.process().wait()) == 0);
  contest.lead(0, flags + ticking(contest));
  REQUIRE(eventually([&] { return ticks_in(contest).size() > 1; }));
  CHECK(ticks_in(contest).at(1) == ticks_in(contest).at(0) + (in_time ? 1 : 0));
}

TEST_CASE("--every refuses what cannot go with it", "[schedule]") {
  const FileContest contest;
  const auto [flags, complaint] = GENERATE(table<Words, std::string>({
      {{"--every=0s"}, "period must be"},
      {{"--every=0 3 * * *"}, "not a duration"},
      {{"--every=1h", "--offset=2h"}, "offset must be"},
      {{"--offset=2h"}, "--every"},
      {{"--every=1h", "--slots=2"}, "each slot would run each tick"},
      {{"--every=1h", "--timeout=1s"}, "give --max-run"},
      {{"--max-run=0s"}, "--max-run"},
  }));
  const auto result =
      run(Words{LEASEHOLD_COMMAND, "run", "--name=x"} + contest.store_flags() + flags + Words{"--", "true"});
  CHECK(result.code == 2);
  CHECK_THAT(result.err, contains(complaint));
}

}  // namespace

void check_schedule(Arena& arena) {
  const Words flags = Words{"--every=1s", "--missed=all"} + ticking(arena);
  std::vector<Contender*> replicas{&arena.lead(0, flags), &arena.follow(0, flags), &arena.follow(0, flags)};
  // The tick that was the last to start before a kill may not have been recorded.
  std::vector<long> may_repeat;
  for (const int signal : {SIGKILL, SIGTERM, SIGKILL}) {
    await_ticks(arena, 2);
    auto leader = replicas.end();
    REQUIRE(
        eventually([&] { return (leader = std::ranges::find_if(replicas, &Contender::leading)) != replicas.end(); }));
    signal == SIGKILL ? (*leader)->freeze(signal) : (*leader)->process().signal(signal);
    (*leader)->process().wait();
    may_repeat.push_back(signal == SIGKILL ? ticks_in(arena).back() : 0);
    *leader = &join_directly(arena, flags);
  }
  await_ticks(arena, 6);
  const auto ticks = ticks_in(arena);
  for (std::size_t index = 1; index < ticks.size(); ++index) {
    const bool repeats = ticks[index] == ticks[index - 1] && std::erase(may_repeat, ticks[index]) > 0;
    CHECK(ticks[index] == ticks[index - 1] + (repeats ? 0 : 1));
  }
  CHECK(arena.checked_terms() >= 4);
}

}  // namespace test
