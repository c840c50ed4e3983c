// A command gets its signals under `run` as it does alone, or in a container.

#include "catch.hpp"
#include "file_contest.hpp"
#include "support/descriptor.hpp"

#include <fcntl.h>

#include <csignal>
#include <cstdlib>

namespace test {
namespace {

/// Runs a shell script in the contest's folder, where `idle` waits until there is a file "enough".
Words scripted(const Arena& arena, const std::string& script) {
  return {"--", "bash", "-c", "cd \"$0\"; idle() { until [ -e enough ]; do sleep 0.02 & wait $!; done; }; " + script,
          arena.files() / "."};
}

/// A master and a worker, which each say what they hear, and do not stop for it.
constexpr const char* master_and_worker = R"sh(
listen() { for name in TERM QUIT; do trap "echo $1:$name >&2" $name; done; echo "$1 up" >&2; }
(listen worker; until [ -e all ]; do sleep 0.02; done) &
listen master; idle; exit 9)sh";

Contender& lead_with_worker(FileContest& contest, const Words& flags) {
  auto& replica = contest.join(Words{"--grace-period=1h"} + flags + scripted(contest, master_and_worker));
  replica.await_log("master up");
  replica.await_log("worker up");
  return replica;
}

/// Starts `run` as the "$@" of a shell script.
Words started_by(const std::string& parent, const FileContest& contest, const Words& flags) {
  return Words{"sh", "-c", parent, "sh", LEASEHOLD_COMMAND, "run", "--name=x"} + contest.store_flags() + flags;
}

TEST_CASE("a stop by choice reaches the command alone, and the rest once it has exited", "[signals]") {
  FileContest contest;
  const std::string name = GENERATE("TERM", "QUIT");
  auto& replica = lead_with_worker(contest, {"--stop-signal", name});
  std::optional<Process> request;
  SECTION("on SIGTERM") { replica.process().signal(SIGTERM); }
  SECTION("on a step-down") {
    request.emplace(Words{LEASEHOLD_COMMAND, "step-down", "--name=x"} + contest.store_flags());
  }
  replica.await_log("master:" + name);
  contest.await_renewals(1);
  CHECK_THAT(replica.log(), !contains("worker:"));
  contest.files().write("enough", "");
  replica.await_log("worker:TERM");
  CHECK(contest.spec()["holderIdentity"] == replica.identity());
  replica.process().signal(SIGTERM);
  contest.files().write("all", "");
  CHECK(replica.process().wait() == 9);
}

TEST_CASE("a lost term reaches every process at once, even during a stop", "[signals]") {
  FileContest contest;
  auto& replica = lead_with_worker(contest, {"--stop-signal=SIGQUIT", "--lease-duration=1h"});
  const bool stopping = GENERATE(false, true);
  if (stopping) {
    replica.process().signal(SIGQUIT);
    replica.await_log("master:QUIT");
  }
  contest.delete_lease();
  replica.await_log("worker:TERM");
  replica.await_log("master:QUIT");
  if (!stopping) {
    replica.process().signal(SIGTERM);
  }
  contest.files().write("all", "");
  contest.files().write("enough", "");
  CHECK(replica.process().wait() == 9);
  CHECK(occurrences(replica.log(), "master:") == 1);
  CHECK(occurrences(replica.log(), "worker:") == 1);
}

TEST_CASE("the stop signal stops a follower, and a leader whose job is then not done", "[signals]") {
  FileContest contest;
  const auto [text, number] = GENERATE(table<std::string, int>(
      {{"SIGQUIT", SIGQUIT}, {"winch", SIGWINCH}, {"SIGRTMIN+3", SIGRTMIN + 3}, {std::to_string(SIGHUP), SIGHUP}}));
  const auto job = Words{"--stop-signal", text} +
                   scripted(contest, "trap 'exit 0' " + std::to_string(number) + "; echo up >&2; idle");
  // A shell starts its background jobs with SIGQUIT ignored, and cannot trap what it finds ignored.
  Process leader{started_by("exec env --ignore-signal \"$@\"", contest, Words{"--once-per=k"} + job)};
  REQUIRE(eventually([&] { return occurrences(leader.err(), "up\n") == 1; }));
  CHECK(contest.follow(0, job).process().stop(number) == 0);
  CHECK(leader.stop(number) == 128 + number);
  CHECK(text_of(contest.spec(), "holderIdentity").empty());
  CHECK_THAT(contest.command({"status", "-ojson"}).out, !contains("\"k\""));
}

TEST_CASE("a follower exits on a signal that ends programs, and stays on one that asks for a reload", "[signals]") {
  FileContest contest;
  auto& leader = contest.lead();
  const auto server = scripted(contest, "echo up >&2; exec sleep 600");
  for (const int signal : {SIGQUIT, SIGPWR, SIGRTMIN + 3}) {
    CHECK(contest.follow(0, server).process().stop(signal) == 0);
  }
  CHECK(contest.follow(0, Words{"--once"} + server).process().stop(SIGQUIT) == 128 + SIGQUIT);
  auto& staying = contest.follow(0, server);
  for (const int signal : {SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH, SIGTTIN}) {
    staying.process().signal(signal);
  }
  contest.await_renewals(1);
  leader.process().stop(SIGTERM);
  staying.await_log("up\n");
  CHECK(staying.process().stop(SIGTERM) == 128 + SIGTERM);
}

TEST_CASE("any other signal is the command's to judge", "[signals]") {
  FileContest contest;
  auto& replica = contest.join(scripted(contest, R"sh(
for name in QUIT ALRM ABRT PWR TTIN TTOU TSTP CONT RTMIN+3; do trap "echo heard $name >&2" $name; done
echo up >&2; idle; exit 9)sh"));
  replica.await_log("up\n");
  const std::vector<std::pair<int, std::string>> signals{
      {SIGQUIT, "QUIT"}, {SIGALRM, "ALRM"}, {SIGABRT, "ABRT"}, {SIGPWR, "PWR"},          {SIGTTIN, "TTIN"},
      {SIGTTOU, "TTOU"}, {SIGTSTP, "TSTP"}, {SIGCONT, "CONT"}, {SIGRTMIN + 3, "RTMIN+3"}};
  for (const auto& [number, name] : signals) {
    replica.process().signal(number);
    replica.await_log("heard " + name);
  }
  CHECK(replica.leading());
  contest.files().write("enough", "");
  CHECK(replica.process().wait() == 9);
}

TEST_CASE("Ctrl-C reaches the program that a script is waiting for", "[signals]") {
  const FileContest contest;
  const auto keyboard = leasehold::detail::opened(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal");
  REQUIRE(::unlockpt(keyboard.get()) == 0);
  Process replica{started_by(
      "exec setsid --ctty \"$@\" <" + std::string{::ptsname(keyboard.get())}, contest,
      Words{"--grace-period=1h"} + scripted(contest, "sh -c 'echo up >&2; exec sleep 600'; echo next step >&2"))};
  REQUIRE(eventually([&] { return occurrences(replica.err(), "up\n") == 1; }));
  REQUIRE(leasehold::detail::write_all(keyboard.get(), "\x03") == 0);
  CHECK(replica.wait() == 128 + SIGINT);
  CHECK_THAT(replica.err(), !contains("next step"));
}

TEST_CASE("the command inherits the signals that were ignored, and the sockets that were passed", "[signals]") {
  const FileContest contest;
  const auto script = scripted(contest, "[ $LISTEN_PID = $$ ] && cat <&3; trap -p PIPE XFSZ HUP");
  const auto passed = contest.files().write("passed", "the third\n");
  const auto finished = run(started_by(
      "LISTEN_PID=$$ exec env --default-signal --ignore-signal=PIPE,XFSZ \"$@\" 3<" + passed, contest, script));
  CHECK(finished.out == "the third\ntrap -- '' SIGPIPE\ntrap -- '' SIGXFSZ\n");
}

TEST_CASE("a stop signal that cannot work is refused", "[signals]") {
  const auto [text, complaint] = GENERATE(table<std::string, std::string>({
      {"SIGQUITE", "is not a signal. Give a name"},
      {"", "is not a signal"},
      {"0", "is not a signal"},
      {"9", "give --grace-period 0"},
      {"CHLD", "cannot be SIGCHLD"},
  }));
  const auto finished = run({LEASEHOLD_COMMAND, "run", "--name=x", "--stop-signal=" + text, "--", "true"});
  CHECK(finished.code == 2);
  CHECK_THAT(finished.err, contains(complaint));
}

}  // namespace
}  // namespace test
