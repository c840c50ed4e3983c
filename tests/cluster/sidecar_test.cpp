// elect --socket, with real processes.

#include <leasehold/clock.hpp>

#include "catch.hpp"
#include "file_contest.hpp"
#include "recipe_stories.hpp"
#include "socket_client.hpp"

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
  const Json extended = pair.client.await("extended");
  CHECK(extended["until_boottime_ns"] > pair.term["until_boottime_ns"]);
  CHECK((pair.term["now_boottime_ns"].is_number() && pair.term["now_boottime_ns"] < extended["now_boottime_ns"]));
  CHECK(extended["now_boottime_ns"] <= boottime_ns());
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
  SECTION("it gives the token as text") { pair.client.say_drained(pair.term["token_text"]); }
  SECTION("it says so and closes, and another connects, before the sidecar has read any of that") {
    pair.first.process().signal(SIGSTOP);
    pair.client.send(std::string(20'000, ' ') + "\n");
    pair.client.say_drained(pair.term["token"]);
    pair.client.close();
    const SocketClient next{pair.path};
    pair.first.process().signal(SIGCONT);
    REQUIRE(eventually([&] { return !pair.first.terms().front().reason.empty(); }));
  }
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

TEST_CASE("with --release-on-close, closing is as good as saying drained", "[sidecar][rule-34]") {
  SidecarPair pair{hour_long() + Words{"--release-on-close"} + GENERATE(Words{}, Words{"--slots=1"})};
  SECTION("it closes") { pair.client.close(); }
  SECTION("it half-closes") { pair.client.half_close(); }
  pair.successor.await("started_leading");
  pair.second.await_leading();
  CHECK(eventually([&] { return !pair.first.leading(); }));
  CHECK(pair.contest.checked_terms() == 2);
}

TEST_CASE("a client that closes without saying drained keeps the Lease until its deadline", "[sidecar][rule-34]") {
  // Only a release, and no expiry, can start the successor within the test.
  const Words timings{"--lease-duration=3h", "--renew-deadline=3s"};
  const auto [flags, stopped] =
      GENERATE(table<Words, bool>({{Words{}, false}, {Words{}, true}, {Words{"--slots=1"}, false}}));
  SidecarPair pair{timings + flags};
  const Json last = pair.client.await("extended");
  pair.client.close();
  {
    SocketClient later{pair.path};
    later.say_drained(pair.term["token"]);
    later.send("{\"request\":\"step_down\"}\n");
    later.await("error");
  }
  if (stopped) {
    pair.first.process().signal(SIGTERM);
  }
  pair.successor.await("started_leading");
  CHECK(boottime_ns() >= last["until_boottime_ns"]);
  pair.first.await_log("use --release-on-close");
  CHECK((stopped ? pair.first.process().wait() : pair.first.process().stop(SIGTERM)) == 0);
}

TEST_CASE("a client that dies is named as the cause, in the log and in the event", "[sidecar]") {
  SidecarPair pair{Words{"--log-level=info"} + GENERATE(Words{}, Words{"--release-on-close"})};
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

}  // namespace
}  // namespace test
