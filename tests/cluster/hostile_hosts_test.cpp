// The library and the command inside processes that stall, exit, fork, and hand down what they should not.

#include "catch.hpp"
#include "contest.hpp"
#include "pipe.hpp"
#include "relay.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <list>
#include <regex>

namespace test {
namespace {

/// One case of host.cpp.
class Host : public Process {
 public:
  Host(const Contest& contest, const Words& words, const Setup& setup = {})
      : Process{Words{"sh", "-c", setup.parent.empty() ? "exec \"$@\"" : setup.parent, "sh", LEASEHOLD_HOST} + words,
                {"KUBECONFIG=" + contest.kubeconfig(setup)}} {}

  void await(const std::string& line) const {
    const bool said = eventually([&] { return out().find(line + "\n") != std::string::npos; });
    INFO("awaited: " << line << "\nsaid: " << out() << err());
    REQUIRE(said);
  }
};

/// An outage that a term must survive, and that makes its holder log.
void refuse_briefly(Relay& relay) {
  const int before = relay.accepted();
  relay.set(Relay::Mode::refusing);
  REQUIRE(eventually([&] { return relay.accepted() >= before + 2; }));
  relay.set(Relay::Mode::passing);
}

std::string kinds_of(const std::string& output) {
  std::string kinds;
  for (const Json& event : events_in(output)) {
    kinds += text_of(event, "event") + " ";
  }
  return kinds;
}

TEST_CASE("a standard error that nobody reads costs the command neither its term nor its stop", "[hosts-output]") {
  Relay relay;
  Contest contest;
  Pipe errors;
  Setup setup{.port = relay.port(), .parent = "exec \"$@\" 2>" + errors.path()};
  SECTION("elect") { errors.fill(); }
  SECTION("run, whose command fills it") { setup.flags = {"--", "sh", "-c", "exec cat /dev/zero >&2"}; }
  SECTION("with a credential plugin that complains there") {
    errors.fill();
    const auto plugin = contest.files().write_script(
        "plugin", R"(echo 'this is deprecated' >&2; echo '{"apiVersion":"client.authentication.k8s.io/v1",)"
                  R"("status":{"token":"admin-token"}}')");
    setup.user = "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: " + plugin + "}";
  }
  auto& leader = contest.join_as_leader(setup);
  auto& rival = contest.join_as_follower();

  refuse_briefly(relay);
  contest.await_renewals();
  CHECK(rival.terms().empty());
  leader.process().stop(SIGTERM);
  CHECK(leader.terms().back().reason == "released");
  rival.await_leading();
  CHECK(contest.checked_terms() == 2);
}

TEST_CASE("the default logger drops what it cannot write, and counts it later", "[hosts-output]") {
  const Contest contest;
  Pipe errors;
  Host host{contest, {"flood_log"}, {.parent = "exec \"$@\" 2>" + errors.path()}};
  host.await("flooded");
  host.await("started");

  SECTION("the reader comes back") {
    const auto all_are_accounted_for = [&] {
      const std::string log = errors.drain();
      const std::regex report{R"((\d+) log lines were dropped)"};
      std::size_t dropped = 0;
      for (std::sregex_iterator at{log.begin(), log.end(), report}; at != std::sregex_iterator{}; ++at) {
        dropped += std::stoul((*at)[1]);
      }
      return dropped > 0 && dropped + occurrences(log, "filler") == 5000;
    };
    REQUIRE(eventually(all_are_accounted_for));
  }
  SECTION("it does not") { contest.await_renewals(); }
  SECTION("it goes away") { errors.close(); }
  CHECK(host.stop(SIGTERM) == 0);
  CHECK_THAT(host.out(), contains("stopped released"));
}

TEST_CASE("a reader of events that is slow for a moment loses none", "[hosts-output]") {
  Contest contest;
  Pipe events;
  events.fill();
  const auto* mode = GENERATE("", "perl -MFcntl -e 'fcntl STDOUT, F_SETFL, O_NONBLOCK; exec @ARGV' ");
  auto& replica = contest.join(
      {.flags = {"--lease-duration=60s"}, .parent = "exec " + std::string{mode} + "\"$@\" >" + events.path()});
  REQUIRE(eventually([&] { return contest.holder() == replica.identity(); }));
  contest.await_renewals(2);
  replica.process().signal(SIGTERM);
  REQUIRE(eventually([&] { return contest.holder().empty(); }));

  REQUIRE(eventually([&] { return events.drain(), !replica.process().running(); }));
  CHECK(replica.process().wait() == 0);
  CHECK(kinds_of(events.drain()) == "new_leader started_leading stopped_leading new_leader ");
}

TEST_CASE("elect gives up its term when its events cannot be delivered", "[hosts-output]") {
  Contest contest;
  Pipe events;
  const auto start = [&](const std::string& output) -> Contender& {
    return contest.join({.parent = "exec \"$@\" " + output});
  };
  const auto complaint_of = [&](Contender& replica) {
    CHECK(replica.process().wait() == 1);
    CHECK(contest.holder().empty());
    return replica.log();
  };

  SECTION("the reader dies, with no event due") {
    auto& replica = start(">" + events.path());
    REQUIRE(eventually([&] { return events.drain().find("started_leading") != std::string::npos; }));
    events.close();
    CHECK_THAT(complaint_of(replica), contains("its reader has gone"));
  }
  SECTION("the reader never reads") {
    events.fill();
    CHECK_THAT(complaint_of(start(">" + events.path())),
               contains("left an event waiting for 4s") && contains("the last 4 events were not written"));
  }
  SECTION("the disk is full") { CHECK_THAT(complaint_of(start(">/dev/full")), contains("No space left")); }
  SECTION("there is no standard output") { CHECK_THAT(complaint_of(start(">&-")), contains("closed or full")); }
}

TEST_CASE("a command that fills standard output costs run no term, and lost events are told of", "[hosts-output]") {
  Contest contest;
  Pipe output;
  output.fill();
  auto& replica = contest.join({.flags = {"--", "cat", "/dev/zero"}, .parent = "exec \"$@\" >" + output.path()});
  REQUIRE(eventually([&] { return contest.holder() == replica.identity(); }));
  contest.await_renewals(10);
  CHECK(replica.process().stop(SIGTERM) == 128 + SIGTERM);
  CHECK(contest.holder().empty());
  CHECK_THAT(replica.log(), contains("the last 4 events were not written"));
}

TEST_CASE("a command whose output cannot be written fails", "[hosts-output]") {
  Contest contest;
  contest.join_as_leader();
  contest.join_as_follower();
  const auto* words = GENERATE("doctor", "doctor -o json", "status", "watch", "step-down --name=x", "--help",
                               "--version", "members -l a=b");
  const auto finished = run({"sh", "-c", LEASEHOLD_COMMAND " " + std::string{words} + " >/dev/full"},
                            {"KUBECONFIG=" + contest.kubeconfig()});
  CHECK(finished.code == 1);
  CHECK_THAT(finished.err, contains("standard output"));
}

TEST_CASE("renewals go on while a stop callback or the log hook of a BackgroundElector blocks", "[hosts-life]") {
  Contest contest;
  const std::string place = GENERATE("stop_callback", "log_hook");
  Host host{contest, {"block_in", place}};
  host.await("started");
  auto& rival = contest.join_as_follower();
  contest.await_renewals(2);
  if (place == "stop_callback") {
    host.signal(SIGTERM);
  }
  host.await("blocked");

  contest.await_renewals(10);
  CHECK(rival.terms().empty());
  host.signal(SIGTERM);
  CHECK(host.stop(SIGUSR1) == 0);
  CHECK_THAT(host.out(), contains("stopped released"));
}

TEST_CASE("a credential file that hangs costs no term", "[hosts-life]") {
  Contest contest;
  const auto token = contest.files().write("token", ControlPlane::admin_token);
  auto& leader = contest.join_as_leader({.user = "tokenFile: " + token});
  auto& rival = contest.join_as_follower();
  const Pipe hanging;
  std::filesystem::rename(hanging.path(), token);

  contest.await_renewals(30);  // The file is read every 10 s.
  CHECK(rival.terms().empty());
  CHECK(leader.process().stop(SIGTERM) == 0);
}

TEST_CASE("exit() is safe at any moment, wherever the elector is stored", "[hosts-life]") {
  const Contest contest;
  const std::string place = GENERATE("stack", "static", "global");
  for (int delay_us = 0; delay_us < 20'000; delay_us += 500) {
    Host host{contest, {"exit_soon", place, std::to_string(delay_us)}};
    REQUIRE(host.wait() == 0);
  }
  CHECK(Host{contest, {"exit_soon", place, "leading"}}.wait() == 0);
  CHECK(eventually([&] { return contest.holder().empty(); }));
}

TEST_CASE("exit() with work in flight ends the process, and releases nothing", "[hosts-life]") {
  const Contest contest;
  CHECK(Host{contest, {"exit_while_working", GENERATE("callback", "guard")}}.wait() == 0);
  CHECK(contest.holder() == "host");
}

TEST_CASE("exit() on another thread does not let main() run on and exit too", "[hosts-life]") {
  const Contest contest;
  CHECK(Host{contest, {"exit_while_main_waits", GENERATE("wait", "wait_for_term")}}.wait() == 7);
}

TEST_CASE("the host keeps its say over OpenSSL's set-up and clean-up", "[hosts-life]") {
  const Contest contest;
  Host host{contest, {"share_openssl"}};
  CHECK(host.wait() == 0);
  CHECK(host.out() == "untouched\ncleaned up\n");
}

TEST_CASE("a forked child never leads, ends, and leaves the parent's term and connections alone", "[hosts-life]") {
  Relay relay;
  const Contest contest;
  const auto words =
      GENERATE(Words{"fork_while_leading", "fork"}, Words{"fork_while_leading", "_Fork"}, Words{"fork_under_asio"});
  Host host{contest, words, {.port = relay.port()}};
  host.await("the child does not lead");
  host.await("the child ended with 0");
  CHECK(contest.holder() == "host");
  // The request comes by the parent's watch, and the release goes by its other connection.
  const Json request{{"acquireTime", contest.spec()["acquireTime"]}};
  contest.patch_lease(Json{{"metadata", {{"annotations", {{"leasehold/step-down", request.dump()}}}}}}.dump());
  host.await("stopped yielded");
  REQUIRE(eventually([&] { return contest.holder().empty(); }));
  CHECK(host.stop(SIGTERM) == 0);
  CHECK(occurrences(host.out(), "started") == 1);
  CHECK(host.err().empty());
  CHECK(relay.accepted() == 2);
}

TEST_CASE("with no descriptor left, the advice is about descriptors", "[hosts-life]") {
  const Contest contest;
  const Host host{contest, {"use_up_descriptors"}, {.host = GENERATE("127.0.0.1", "localhost")}};
  REQUIRE(eventually([&] { return host.err().ends_with('\n'); }));
  CHECK_THAT(host.err(), contains("no file descriptor left") && !contains("Check"));
}

TEST_CASE("with too few descriptors to start, the command says so", "[hosts-life]") {
  Contest contest;
  const int limit = GENERATE(range(4, 12));
  auto& replica =
      contest.join({.flags = {"--", "true"}, .parent = "ulimit -n " + std::to_string(limit) + "; exec \"$@\""});
  REQUIRE(eventually([&] { return replica.log().ends_with('\n') || !replica.process().running(); }));
  if (!replica.log().empty() && replica.log().find("shared libraries") == std::string::npos) {
    CHECK_THAT(replica.log(), contains("no file descriptor left"));
  }
}

TEST_CASE("under nohup, SIGHUP ends neither leasehold nor its command", "[hosts-life]") {
  Contest contest;
  auto& replica =
      contest.join({.flags = {"--", "sh", "-c", "echo up >&2; exec sleep 100"}, .parent = "exec nohup \"$@\""});
  replica.await_log("up\n");
  replica.process().signal(SIGHUP);
  contest.await_renewals(2);
  CHECK(replica.process().stop(SIGTERM) == 128 + SIGTERM);
}

TEST_CASE("signals that the parent had blocked or ignored, and streams that it had closed, break nothing",
          "[hosts-life]") {
  Contest contest;
  const std::string parent =
      GENERATE("exec env --block-signal \"$@\"", "exec env --ignore-signal \"$@\"", "exec \"$@\" <&- 2>&-");
  CHECK(contest.join({.flags = {"--", "sh", "-c", "exit 7"}, .parent = parent}).process().wait() == 7);
  CHECK(contest.join_as_leader({.parent = parent}).process().stop(SIGTERM) == 0);
  CHECK(contest.holder().empty());
}

TEST_CASE("run does not wait for ever for a guard that is frozen as the command exits", "[hosts-life]") {
  Contest contest;
  const auto script = contest.files().write_script("job", R"sh(cd "$(dirname "$0")"
echo $PPID >guard; echo up >&2; until [ -e go ]; do sleep 0.05; done; exit 7)sh");
  auto& replica = contest.join({.flags = {"--", script}});
  replica.await_log("up\n");
  const pid_t guard = std::stoi(read_file(contest.files() / "guard"));

  SECTION("by a signal") {
    ::kill(guard, SIGSTOP);
    contest.files().write("go", "");
    CHECK(replica.process().wait() == 7);
  }
  SECTION("by a debugger, which no signal undoes") {
    if (::ptrace(PTRACE_ATTACH, guard, nullptr, nullptr) != 0) {
      skip("this user may not trace a process");
      return;
    }
    contest.files().write("go", "");
    // Its parent hears of its death only after we have.
    REQUIRE(eventually(
        [&, status = 0]() mutable { return ::waitpid(guard, &status, WNOHANG) == guard && WIFSIGNALED(status); }));
    CHECK(replica.process().wait() == 1);
    CHECK_THAT(replica.log(), contains("was frozen"));
  }
  CHECK(contest.holder().empty());
}

TEST_CASE("an empty value never swallows the next flag, and numbers are decimal", "[hosts-life]") {
  const Contest elsewhere;
  Contest contest;
  contest.join_as_leader({.flags = {"--value=", "--namespace=" + elsewhere.name(), "--priority=010"}});
  CHECK_THAT(text_of(elsewhere.lease()["metadata"]["annotations"], "leasehold/holder"),
             contains("\"priority\":10") && !contains("value"));
}

}  // namespace
}  // namespace test
