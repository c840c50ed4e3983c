#include "catch.hpp"
#include "contest.hpp"
#include "sockets.hpp"

#include <csignal>
#include <filesystem>

namespace test {
namespace {

std::string example(const std::string& name) { return LEASEHOLD_EXAMPLES "/" + name; }

TEST_CASE("the thread-pool example finishes its batches before its successor starts one", "[examples]") {
  const Contest contest;
  const auto log = contest.files() / "log";
  const Words command{"sh", "-c", R"(exec "$0" 2>>"$1")", example("thread_pool"), log};
  const Words environment{"KUBECONFIG=" + contest.kubeconfig()};
  Process first{command, environment};
  REQUIRE(eventually([&] { return occurrences(read_file(log), "\n") > 0; }));
  const auto begin = read_file(log).substr(0, read_file(log).find('\n') + 1);
  const Process second{command, environment};
  REQUIRE(eventually([&] { return occurrences(read_file(log), begin) > 5; }));
  CHECK(first.stop(SIGTERM) == 0);
  REQUIRE(eventually([&] { return occurrences(read_file(log), "begin") > occurrences(read_file(log), begin); }));

  const auto text = read_file(log);
  const auto end = replaced(begin, "begin", "end");
  const auto first_term = text.substr(0, text.rfind(end));
  CHECK(occurrences(text, end) == occurrences(text, begin));
  CHECK(occurrences(first_term, "begin") == occurrences(first_term, begin));
}

TEST_CASE("the coroutine example cancels its work, and hands over", "[examples]") {
  const Contest contest;
  const Words environment{"KUBECONFIG=" + contest.kubeconfig()};
  Process first{{example("coroutine")}, environment};
  REQUIRE(eventually([&] { return first.err().starts_with("reconciling"); }));
  const Process second{{example("coroutine")}, environment};
  CHECK(first.stop(SIGTERM) == 0);
  CHECK(first.err().ends_with("\nthe work has ended\n"));
  CHECK(eventually([&] { return second.err().starts_with("reconciling"); }));
}

TEST_CASE("the forwarding example reaches the leader, which a read-only client finds too", "[examples]") {
  const Contest contest;
  contest.grant(R"(["get", "list", "watch"])");
  const Words environment{"KUBECONFIG=" + contest.kubeconfig()};
  const auto find_leader = [&] {
    const auto finished =
        run({example("forwarding")}, {"KUBECONFIG=" + contest.kubeconfig({.user = "token: app-token"})});
    return finished.out + finished.err;
  };
  const auto ask = [](const std::string& port) {
    const auto peer = Peer::dial(static_cast<std::uint16_t>(std::stoi(port)));
    return peer->is_open() && peer->write("order\n") ? peer->read_some() : "";
  };
  const auto one = std::to_string(free_port());
  const auto two = std::to_string(free_port());
  Process first{{example("forwarding"), one}, environment};
  REQUIRE(eventually([&] { return ask(one) == "at-" + one + " handled order\n"; }));
  const Process second{{example("forwarding"), two}, environment};
  CHECK(eventually([&] { return ask(two) == "at-" + one + " handled >order\n"; }));
  CHECK(find_leader() == one + "\n");
  CHECK(first.stop(SIGTERM) == 0);
  CHECK(eventually([&] { return ask(two) == "at-" + two + " handled order\n"; }));
  CHECK(find_leader() == two + "\n");
}

TEST_CASE("SQLite refuses the write of a paused former leader", "[examples]") {
  if (!have_program(example("fencing"))) {
    return;
  }
  const Contest contest;
  const Words command{example("fencing"), contest.files() / "ledger.db"};
  const Words environment{"KUBECONFIG=" + contest.kubeconfig()};
  Process paused{command + Words{"pause"}, environment};
  REQUIRE(eventually([&] { return paused.out() == "pausing\n"; }));
  CHECK_THAT(must_run(command, environment), contains("accepted"));
  CHECK(paused.stop(SIGCONT) == 0);
  CHECK_THAT(paused.out(), contains("refused"));
}

}  // namespace
}  // namespace test
