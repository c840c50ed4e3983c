// --once-per and --no-wait, with real processes.

#include "catch.hpp"
#include "file_contest.hpp"
#include "recipe_stories.hpp"

namespace test {
namespace {

void await_runs(const Arena& arena, const std::string& marks) {
  REQUIRE(eventually([&] { return runs_in(arena) == marks; }));
}

TEST_CASE("a key that is done is not run again, takes no write, and is shown by status", "[once][rule-33]") {
  FileContest contest;
  const std::string odd = "a b,\x1b[31m";
  for (const auto& key : {odd, std::string(256, '%'), odd}) {
    CHECK(contest.join(Words{"--once-per", key} + marking(contest, "x")).process().wait() == 0);
  }
  CHECK(runs_in(contest) == "xx");
  CHECK(contest.spec()["leaseTransitions"] == 1);
  CHECK(events_in(contest.command({"status", "-ojson"}).out).at(0)["leases"][0]["done_keys"][1] == odd);
  CHECK_THAT(contest.command({"status", "--name=x"}).out,
             contains("x has done, latest first: %%%") && !contains("\x1b"));
}

TEST_CASE("a job that fails, or is told to stop, records nothing", "[once][rule-33]") {
  FileContest contest;
  const Words key{"--once-per=k"};
  CHECK(contest.join(key + marking(contest, "a", "exit 3")).process().wait() == 3);
  auto& stopped = contest.join(key + marking(contest, "b", "trap 'exit 0' TERM; printf c >>\"$0\"; sleep 600 & wait"));
  await_runs(contest, "abc");
  CHECK(contest.follow(0, key + marking(contest, "never")).process().stop(SIGTERM) == 128 + SIGTERM);
  CHECK(stopped.process().stop(SIGTERM) == 128 + SIGTERM);
  CHECK(contest.join(key + marking(contest, "d")).process().wait() == 0);
  CHECK(runs_in(contest) == "abcd");
}

TEST_CASE("a job that is signalled together with leasehold records nothing, though it is the first to exit",
          "[once][rule-33]") {
  FileContest contest;
  const auto note = contest.files() / "ids";
  auto& replica = contest.lead(0, {"--once-per=k", "--", "sh", "-c",
                                   R"(trap 'exit 0' TERM; echo $$ $PPID >"$0"; while :; do sleep 0.05; done)", note});
  REQUIRE(eventually([&] { return read_file(note).ends_with('\n'); }));
  const auto ids = read_file(note);
  const auto guard_state = "/proc/" + std::to_string(std::stoi(ids.substr(ids.find(' ')))) + "/stat";
  replica.process().signal(SIGTERM);
  replica.process().signal(SIGSTOP);
  ::kill(std::stoi(ids), SIGTERM);
  REQUIRE(eventually(
      [&] { return !std::filesystem::exists(guard_state) || occurrences(read_file(guard_state), ") Z ") == 1; }));
  CHECK(replica.process().stop(SIGCONT) == 128 + SIGTERM);
  CHECK_THAT(contest.command({"status", "-ojson"}).out, !contains("\"k\""));
}

TEST_CASE("--no-wait skips beside a live holder, even a twin, and runs after a crashed one", "[once]") {
  FileContest contest;
  auto& holder = contest.lead();
  const auto job = Words{"--no-wait"} + marking(contest, "x");
  CHECK(contest.join(job, {}, holder.identity()).process().wait() == 75);
  CHECK(runs_in(contest).empty());
  holder.process().stop(SIGKILL);
  CHECK(contest.join(job).process().wait() == 0);
  CHECK(runs_in(contest) == "x");
}

TEST_CASE("--timeout waits out a holder that shows no sign of life, and no other", "[once]") {
  FileContest contest;
  auto& holder = contest.lead();
  const auto job = Words{"--timeout=1s"} + marking(contest, "x");
  CHECK(contest.join(job).process().wait() == 1);
  holder.process().stop(SIGKILL);
  auto& late = contest.join(job);
  CHECK(late.process().wait() == 0);
  CHECK_THAT(late.log(), contains("no sign of life"));
  CHECK(runs_in(contest) == "x");
}

TEST_CASE("--max-run ends a job that hangs, which is then a failure", "[once]") {
  FileContest contest;
  const Words key = GENERATE(Words{}, Words{"--once-per=k"});
  auto& hung =
      contest.join(key + Words{"--max-run=200ms"} + marking(contest, "a", "trap 'exit 0' TERM; sleep 600 & wait"));
  CHECK(hung.process().wait() == 124);
  CHECK_THAT(hung.log(), contains("ran for longer than 200ms"));
  CHECK_THAT(contest.command({"status"}).out, contains("degraded") && contains("failed"));
  CHECK(contest.join(key + marking(contest, "b")).process().wait() == 0);
  CHECK(runs_in(contest).ends_with('b'));
}

TEST_CASE("run says truly how a command ended", "[once]") {
  FileContest contest;
  const auto [script, code, log] = GENERATE(table<std::string, int, std::string>({
      {"ulimit -c 0; kill -SEGV $$", 139, "the command was killed by SIGSEGV"},
      {"exit 139", 139, "the command exited with code 139"},
      {"exit 0", 0, ""},
  }));
  auto& replica = contest.join({"--", "sh", "-c", script});
  CHECK(replica.process().wait() == code);
  CHECK_THAT(replica.log(), contains(log));
  CHECK(occurrences(replica.log(), "\n") == (code == 0 ? 0U : 1U));
}

}  // namespace

void check_once(Arena& arena) {
  const Words key{"--once-per=schema-v42"};
  const auto gate = arena.files() / "gate";
  const auto until_gate = "until [ -e " + gate + " ]; do sleep 0.05; done";
  auto& killed = join_directly(arena, key + marking(arena, "a", "sleep 600"));
  await_runs(arena, "a");
  Severable severed{arena, key + marking(arena, "b", "trap 'exit 0' TERM; sleep 600 & wait")};
  severed.replica().await_any_leader();
  killed.freeze(SIGKILL);
  await_runs(arena, "ab");
  auto& one = arena.follow(0, key + marking(arena, "c", until_gate));
  auto& other = arena.follow(0, key + marking(arena, "c", until_gate));
  severed.cut_off();
  await_runs(arena, "abc");
  arena.files().write("gate", "");
  CHECK(one.process().wait() == 0);
  CHECK(other.process().wait() == 0);
  severed.reconnect();
  CHECK(severed.replica().process().wait() == 0);

  CHECK(arena.lead().process().stop(SIGTERM) == 0);  // It knows nothing of keys.
  auto& late = join_directly(arena, key + marking(arena, "d"));
  CHECK(late.process().wait() == 0);
  CHECK_THAT(late.process().out(), contains("already_done"));
  CHECK(runs_in(arena) == "abc");
}

}  // namespace test
