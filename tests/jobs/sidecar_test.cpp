// elect --socket, with real processes and the shipped clients.

#include <leasehold/clock.hpp>

#include "catch.hpp"
#include "file_contest.hpp"
#include "socket_client.hpp"
#include "stories.hpp"
#include "support/strings.hpp"

#include <filesystem>

namespace test {
namespace {

/// Two sidecars on files, and their clients. The first leads.
struct SidecarPair {
  explicit SidecarPair(const Words& flags = {})
      : first{contest.join(flags + Words{"--socket", path})},
        second{contest.join(flags + Words{"--socket", contest.files() / "second"})} {
    second.await_any_leader();
  }

  FileContest contest;
  std::string path = contest.files() / "first";
  Contender& first;
  SocketClient client{path};
  Json term = client.await("started_leading");
  Contender& second;
  SocketClient successor{contest.files() / "second"};
};

std::int64_t boottime_ns() { return leasehold::Clock::system()->elapsed().time_since_epoch().count(); }

/// With these, no Lease expires within a test.
Words hour_long() { return {"--lease-duration=3h", "--renew-deadline=2h", "--retry-period=1h"}; }

TEST_CASE("a client is renewed for while it drains, and the release follows", "[sidecar][rule-34]") {
  SidecarPair pair;
  CHECK(pair.term["until_boottime_ns"] <= boottime_ns() + 3'000'000'000);
  CHECK(pair.client.await("extended")["until_boottime_ns"] > pair.term["until_boottime_ns"]);
  pair.first.process().signal(SIGTERM);
  CHECK(pair.client.await("stopping")["token"] == pair.term["token"]);
  pair.client.say_drained(1);
  // For longer than a line may stay unread, and always two lines behind.
  pair.contest.await_renewals(2);
  for (int count = 0; count < 10; ++count) {
    pair.client.await("extended");
    pair.contest.await_renewals(1);
  }
  CHECK((pair.first.leading() && !pair.second.leading()));
  pair.client.say_drained(pair.term["token"]);
  const Json end = pair.client.await("stopped_leading");
  CHECK((end["reason"] == "released" && end["cause"] == "stopped" && !text_of(end, "detail").empty()));
  CHECK(pair.successor.await("started_leading")["token"] > pair.term["token"]);
  CHECK(pair.first.process().wait() == 0);
  CHECK_FALSE(std::filesystem::exists(pair.path));
}

TEST_CASE("however a client gives up its term, the next starts with no wait for expiry", "[sidecar][rule-34]") {
  SidecarPair pair{hour_long() + GENERATE(Words{}, Words{"--slots=1"})};
  SECTION("it closes") { pair.client.close(); }
  SECTION("it half-closes") { pair.client.half_close(); }
  SECTION("it has drained unasked") { pair.client.say_drained(pair.term["token"]); }
  SECTION("it steps down") {
    pair.client.send("{\"request\":\"step_down\"}\n");
    pair.client.say_drained(pair.client.await("stopping")["token"]);
  }
  pair.successor.await("started_leading");
  pair.second.await_leading();
  CHECK(eventually([&] { return !pair.first.leading(); }));
  CHECK(pair.contest.checked_terms() == 2);
}

TEST_CASE("a client that dies is named as the cause, in the log and in the event", "[sidecar]") {
  SidecarPair pair{{"--log-level=info"}};
  pair.client.close();
  CHECK(eventually([&] { return occurrences(pair.first.process().out(), "the client closed its socket") == 1; }));
  pair.first.await_log("the client closed its socket");
}

TEST_CASE("garbage, a flood and a second client cost the first nothing", "[sidecar][rule-34]") {
  SidecarPair pair;
  for (const std::string& line : {std::string{"\xff{"}, std::string(5000, '['), std::string{R"({"request":[]})"},
                                  std::string{R"({"request":"drained","token":"7"})"}}) {
    pair.client.send(line + "\n");
    CHECK_THAT(text_of(pair.client.await("error"), "detail"), contains("is ignored"));
  }
  pair.client.send(replaced(std::string(100'000, 'x'), "x", "x\n"));
  CHECK_THAT(text_of(SocketClient{pair.path}.await("refused"), "detail"), contains("another client is connected"));
  for (int count = 0; count < 7; ++count) {
    pair.client.await("extended");
  }
  CHECK((pair.first.leading() && pair.contest.checked_terms() == 1));
  CHECK(occurrences(pair.first.log(), "is ignored") == 1);
}

TEST_CASE("a client that never reads loses the Lease, but only after its time is up", "[sidecar][rule-34]") {
  SidecarPair pair;
  pair.first.await_log("has left a line unread for 4s");
  const auto successor_until = pair.successor.await("started_leading")["until_boottime_ns"].get<std::int64_t>();
  std::int64_t until = 0;
  for (Json line; (line = pair.client.await())["event"] != "stopped_leading";) {
    until = line["until_boottime_ns"].get<std::int64_t>();
  }
  CHECK_THAT(pair.first.process().out(), contains(R"("cause":"application","detail":"the client has left a line)"));
  CHECK(until <= successor_until - 3'000'000'000);
}

TEST_CASE("a socket is replaced only if nobody listens on it", "[sidecar]") {
  FileContest contest;
  const auto path = contest.files() / "socket";
  const auto refusal = [&] { return contest.command({"elect", "--name=x", "--socket", path}).err; };
  contest.files().write("socket", "precious");
  CHECK_THAT(refusal(), contains("is not a socket"));
  CHECK(read_file(path) == "precious");
  std::filesystem::remove(path);

  auto& live = contest.join({"--socket", path});
  SocketClient client{path};
  client.await("started_leading");
  CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms{0660});
  CHECK_THAT(refusal(), contains("another leasehold is using it"));
  std::filesystem::remove(path + ".lock");
  CHECK_THAT(refusal(), contains("another program may be listening"));

  live.process().stop(SIGKILL);
  contest.join({"--socket", path, "--slots=1"});
  CHECK(SocketClient{path}.await("started_leading")["slot"] == 0);
}

Words shipped_client(const std::string& runtime, const std::string& socket) {
  const std::string folder = LEASEHOLD_SOURCE "/examples/clients/";
  return {runtime, folder + (runtime == "node" ? "leasehold-client.mjs" : "leasehold_client.py"), socket};
}

TEST_CASE("a shipped client drains, outlives its sidecar, and says why it is refused", "[sidecar]") {
  const std::string runtime = GENERATE("python3", "node");
  if (!have_program(runtime)) {
    return;
  }
  FileContest contest;
  const auto path = contest.files() / "socket";
  const Process client{shipped_client(runtime, path)};
  for (int life = 0; life < 2; ++life) {
    auto& sidecar = contest.lead(0, Words{"--socket", path} + hour_long());
    const auto token = std::to_string(sidecar.terms().front().token);
    REQUIRE(eventually([&] { return client.out().ends_with("begin " + token + "\n"); }));
    if (life == 0) {
      CHECK_THAT(run(shipped_client(runtime, path)).err, contains("another client is connected"));
    }
    CHECK(sidecar.process().stop(SIGTERM) == 0);
    CHECK(sidecar.terms().front().reason == "released");
    CHECK(client.out().ends_with("end " + token + "\n"));
  }
  CHECK(client.err().empty());
}

TEST_CASE("a term that a shipped client has given up has no time left", "[sidecar]") {
  if (!have_program("python3") || !have_program("node")) {
    return;
  }
  FileContest contest;
  const auto path = contest.files() / "socket";
  const std::string clients = LEASEHOLD_SOURCE "/examples/clients";
  contest.join({"--socket", path});
  const auto* python = "import sys; from leasehold_client import terms; print(next(terms(sys.argv[1])).remaining())";
  CHECK(must_run({"python3", "-B", "-c", python, path}, {"PYTHONPATH=" + clients}) == "0\n");
  const auto node = "import { terms } from '" + clients + "/leasehold-client.mjs'; let term;" +
                    "for await (term of terms(process.argv[1])) break; console.log(term.remainingMs());";
  CHECK(must_run({"node", "--input-type=module", "-e", node, path}) == "0\n");
}

}  // namespace

void check_clients(Arena& arena) {
  if (!have_program("python3") || !have_program("node")) {
    return;
  }
  const auto log = arena.files() / "work";
  std::list<Process> clients;
  const auto new_client = [&](const std::string& runtime) {
    const auto path = arena.files() / ("socket-" + std::to_string(clients.size()));
    clients.emplace_back(Words{"sh", "-c", R"(exec "$@" >>"$0")", log} + shipped_client(runtime, path));
    return Words{"--socket", path};
  };
  const auto await_work = [&](const Contender& sidecar) {
    sidecar.await_leading();
    const auto line = "end " + std::to_string(sidecar.terms().back().token) + "\n";
    REQUIRE(eventually([&] { return occurrences(read_file(log), line) > 0; }));
  };

  Severable severed{arena, new_client("python3")};
  await_work(severed.replica());
  auto& second = arena.follow(0, new_client("node"));
  severed.cut_off();
  await_work(second);

  auto& third = arena.follow(0, new_client("python3"));
  second.freeze(SIGSTOP);
  await_work(third);

  auto& fourth = arena.follow(0, new_client("node"));
  third.freeze(SIGKILL);
  await_work(fourth);

  auto& fifth = arena.follow(0, new_client("python3"));
  std::next(clients.begin(), 3)->stop(SIGKILL);
  await_work(fifth);

  const auto text = read_file(log);
  std::vector<std::uint64_t> tokens;
  for (const auto line : leasehold::detail::split(std::string_view{text}.substr(0, text.rfind('\n')), '\n')) {
    tokens.push_back(std::stoull(std::string{line.substr(line.find(' ') + 1)}));
  }
  CHECK(std::ranges::is_sorted(tokens));
}

}  // namespace test
