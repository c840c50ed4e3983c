// `leasehold run`

#include "catch.hpp"
#include "contest.hpp"
#include "relay.hpp"

#include <csignal>
#include <fstream>

namespace test {
namespace {

/// Ignores SIGTERM, orphans one child and lets another leave its process group. It first looks for its predecessor's.
constexpr const char* stubborn_script = R"sh(cd "$(dirname "$0")"
for pid in $(cat pids 2>/dev/null); do kill -0 "$pid" 2>/dev/null && echo OVERLAP >>log; done
trap '' TERM
(sleep 100 & echo $! >>pids)
setsid sleep 100 &
echo $! $$ >>pids
echo $PPID >guard
echo "$LEASEHOLD_IDENTITY $LEASEHOLD_TOKEN $LEASEHOLD_LEASE" >>log
wait
)sh";

Setup running(const Words& command, const Words& flags = {}) { return {.flags = flags + Words{"--"} + command}; }

TEST_CASE("a command that ignores SIGTERM and forks is dead before its successor starts", "[run]") {
  Relay relay;
  Contest contest;
  const auto& files = contest.files();
  auto setup = running({files.write_script("stubborn", stubborn_script)}, {"--lease-duration=6s", "--grace-period=1s"});
  const auto await_command = [&](const Contender& replica) {
    replica.await_leading();
    const auto line = replica.identity() + " " + std::to_string(replica.terms().back().token) + " x\n";
    REQUIRE(eventually([&] { return read_file(files / "log").ends_with(line); }));
  };
  setup.port = relay.port();
  auto& first = contest.join(setup);
  await_command(first);
  setup.port = contest.server_port();
  auto& second = contest.join_as_follower(setup);
  const pid_t guard = std::stoi(read_file(files / "guard"));

  SECTION("on a stop") { CHECK(first.process().stop(SIGTERM) == 128 + SIGKILL); }
  SECTION("in a partition") { relay.set(Relay::Mode::partitioned); }
  SECTION("when leasehold is killed") { first.freeze(SIGKILL); }
  SECTION("when leasehold is frozen") { first.freeze(SIGSTOP); }
  SECTION("when the guard is killed") {
    ::kill(guard, SIGKILL);
    CHECK(first.process().wait() == 1);
    CHECK_THAT(first.log(), contains("the guard process died"));
  }
  SECTION("when the guard is frozen in a partition") {
    ::kill(guard, SIGSTOP);
    relay.set(Relay::Mode::partitioned);
  }
  await_command(second);
  CHECK_THAT(read_file(files / "log"), !contains("OVERLAP"));
  second.process().stop(SIGTERM);
  CHECK(contest.checked_terms() >= 2);
}

TEST_CASE("run passes on arguments, signals and the exit code, and then releases", "[run]") {
  Contest contest;
  const auto script = contest.files().write_script("trapping", R"(
trap 'echo hangup >&2' HUP; trap 'exit 42' INT; echo "ready: $1|$2|$3" >&2; while :; do sleep 0.05; done)");
  auto& replica = contest.join(running({script, "--name", "[a, b]", "$HOME"}));
  replica.await_log("ready: --name|[a, b]|$HOME\n");
  replica.process().signal(SIGHUP);
  replica.await_log("hangup");
  CHECK(replica.process().stop(SIGINT) == 42);
  CHECK(contest.holder().empty());
}

TEST_CASE("a command that ends, or cannot start, releases the Lease", "[run]") {
  Contest contest;
  const auto outcome = [&](const Words& command) {
    auto& replica = contest.join(running(command));
    const int code = replica.process().wait();
    CHECK(replica.terms().size() == 1);
    CHECK(contest.holder().empty());
    return std::to_string(code) + " " + replica.log();
  };
  CHECK_THAT(
      outcome({"sh", "-c", "sleep 100 & exit 7"}),
      Catch::Matchers::Matches("7 [^ ]+ leasehold: warning: stopped leading: .*the command exited with code 7.*\n"));
  CHECK(outcome({"true"}) == "0 ");
  CHECK_THAT(outcome({"no-such-program"}), contains("127 leasehold: cannot run \"no-such-program\": No such file"));
  CHECK_THAT(outcome({contest.files().write("plain", "text")}), contains("126 ") && contains("Permission denied"));
}

TEST_CASE("the command starts again on each term, unless --once", "[run]") {
  Contest contest;
  const bool once = GENERATE(false, true);
  auto& replica = contest.join(running({"sh", "-c", "echo up >&2; exec sleep 100"}, once ? Words{"--once"} : Words{}));
  replica.await_log("up\n");
  contest.delete_lease();
  if (once) {
    CHECK(replica.process().wait() == 1);
  } else {
    REQUIRE(eventually([&] { return occurrences(replica.log(), "up\n") == 2; }));
    CHECK(replica.process().stop(SIGTERM) == 128 + SIGTERM);
  }
  CHECK(occurrences(replica.log(), "up\n") == (once ? 1 : 2));
}

TEST_CASE("a term that is lost during a stop still waits for the command, and passes on its code", "[run]") {
  Contest contest;
  const auto script = contest.files().write_script("slow", R"(
trap 'echo stopping >&2' TERM; echo up >&2; while :; do sleep 0.05; done)");
  auto& replica = contest.join(running({script}, {"--grace-period=1h"}));
  replica.await_log("up\n");
  replica.process().signal(SIGTERM);
  replica.await_log("stopping\n");
  contest.delete_lease();
  CHECK(replica.process().wait() == 128 + SIGKILL);
  CHECK_THAT(replica.log(), !contains("cannot be killed"));
}

TEST_CASE("a job that is stopped before its one run has not succeeded", "[run]") {
  Contest contest;
  contest.join_as_leader();
  CHECK(contest.join_as_follower(running({"true"}, {"--once"})).process().stop(SIGTERM) == 128 + SIGTERM);
  CHECK(contest.join_as_follower(running({"true"})).process().stop(SIGTERM) == 0);
}

TEST_CASE("--timeout gives up waiting for leadership", "[run]") {
  Contest contest;
  contest.join_as_leader();
  auto& late = contest.join(running({"sh", "-c", "echo RAN >&2"}, {"--timeout=300ms"}));
  CHECK(late.process().wait() == 1);
  CHECK_THAT(late.log(), contains("gave up waiting for leadership after 300ms") && !contains("RAN"));
}

TEST_CASE("as PID 1, run stops on SIGTERM and leaves no zombie", "[run]") {
  const Words isolated{"unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"};
  if (find_program("unshare").empty() || run(isolated + Words{"true"}).code != 0) {
    skip("this user may not make a PID namespace");
    return;
  }
  const Contest contest;
  // The shell's child becomes leasehold's, as an orphan of `kubectl exec` would.
  const auto script = contest.files().write_script("inside", R"(
while [ -e "/proc/$ORPHAN" ]; do kill "$ORPHAN"; sleep 0.05; done
trap 'exit 5' TERM; kill -TERM 1; while :; do sleep 0.05; done)");
  const auto finished = run(isolated + Words{"sh", "-c", R"(sleep 100 & ORPHAN=$! exec "$@")", "sh", LEASEHOLD_COMMAND,
                                             "run", "--name=x", "--kubeconfig", contest.kubeconfig(), "--", script});
  CHECK(finished.code == 5);
  CHECK(contest.holder().empty());
}

}  // namespace
}  // namespace test
