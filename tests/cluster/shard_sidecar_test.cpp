// shards --socket, with real processes.

#include <leasehold/clock.hpp>

#include "catch.hpp"
#include "file_contest.hpp"
#include "shard_processes.hpp"
#include "socket_client.hpp"

namespace test::shard_sidecar {
namespace {

/// A sidecar on files, and other members that need none.
struct SidecarGroup {
  explicit SidecarGroup(std::size_t count, const Words& flags = {})
      : group{count, Words{"--name=g", "--lease-duration=4s", "--renew-deadline=3s", "--retry-period=500ms",
                           "--rebalance-after=0"} +
                         contest.store_flags()},
        sidecar{group.join(flags + Words{"--socket", path, "--value=here"})} {}

  /// `code` finds Shards, path, sleep and say.
  [[nodiscard]] Words node(const std::string& code) const {
    return {"node", "--input-type=module", "-e",
            "import { Shards } from '" LEASEHOLD_SOURCE R"(/examples/clients/leasehold-client.mjs';
import { setTimeout as sleep } from 'node:timers/promises';
const path = process.argv[1], say = console.log;
)" + code,
            path};
  }

  FileContest contest;
  std::string path = contest.files() / "socket";
  ShardProcesses group;
  ShardProcesses::Member& sidecar;
};

void say_drained(SocketClient& client, const Json& term) {
  client.send(Json{{"request", "drained"}, {"shard", term["shard"]}, {"token", term["token_text"]}}.dump() + "\n");
}

std::int64_t boottime_now() { return leasehold::Clock::system()->elapsed().time_since_epoch().count(); }

TEST_CASE("a sidecar is a member only with a client, and moves a shard only once that has drained",
          "[shards-sidecar][rule-34]") {
  SidecarGroup pod{2};
  REQUIRE(eventually([&] { return std::filesystem::exists(pod.path); }));
  CHECK_THAT(pod.contest.command({"status"}).out, !contains("member-0"));
  SocketClient client{pod.path};
  const Json first = client.await("started_shard");
  const Json second = client.await("started_shard");
  CHECK((first["shard"] == 0 && second["shard"] == 1 && first["until_boottime_ns"] > first["now_boottime_ns"]));
  CHECK(client.await("extended")["until_boottime_ns"] > second["until_boottime_ns"]);

  const auto& other = pod.group.join();
  const Json stopping = client.await("stopping");
  client.send(R"({"request":"drained","shard":4294967296,"token":)" + first["token"].dump() + "}\n");
  CHECK_THAT(text_of(client.await("error"), "detail"), contains("the shard and the exact token"));
  client.await("extended");
  client.await("extended");
  CHECK(other.owned() == 0);
  say_drained(client, stopping);
  const Json stopped = client.await("stopped_shard");
  CHECK(
      (stopped["shard"] == stopping["shard"] && stopped["token"] == first["token"] && stopped["reason"] == "yielded"));
  REQUIRE(eventually([&] { return pod.group.is_spread_over(2); }));

  // With two shards, "a" is in shard 1.
  client.send("{\"request\":\"owner\",\"key\":\"a\"}\n");
  const Json owner = client.await("owner");
  CHECK((owner["key"] == "a" && owner["shard"] == 1 && owner["identity"] == "member-0" && owner["value"] == "here"));

  GENERATE(true, false) ? client.send("{\"request\":\"withdraw\"}\n") : pod.sidecar.process.signal(SIGTERM);
  say_drained(client, client.await("stopping"));
  CHECK(eventually([&] { return other.owned() == 2; }));
  CHECK(pod.sidecar.process.stop(SIGTERM) == 0);
  CHECK(pod.group.violations() == 0);
}

TEST_CASE("the shards of a client that dies, or stops reading, move only after its last deadline",
          "[shards-sidecar][rule-34]") {
  SidecarGroup pod{1};
  SocketClient client{pod.path};
  std::int64_t deadline = client.await("started_shard")["until_boottime_ns"];
  const auto& other = pod.group.join();
  const bool dies = GENERATE(true, false);
  if (dies) {
    deadline = client.await("extended")["until_boottime_ns"];
    client.close();
  }
  REQUIRE(eventually([&] { return other.owned() == 1; }));
  const auto moved_by = boottime_now();
  for (Json line; !dies && (line = client.await())["event"] != "stopped_shard";) {
    deadline = line["until_boottime_ns"];
  }
  CHECK(moved_by >= deadline);
  CHECK_THAT(pod.sidecar.process.err(), contains(dies ? "use --release-on-close" : "has left a line unread"));
}

TEST_CASE("a client is told of 20,000 shards, and drains them", "[shards-sidecar]") {
  if (!have_program("node")) {
    return;
  }
  SidecarGroup pod{20'000, {"--lease-duration=1h", "--renew-deadline=30m"}};
  Process program{pod.node(R"(
let running = 0, finish;
const finished = new Promise((done) => (finish = done));
process.on('SIGTERM', finish);
await new Shards(path).run(async () => { if (++running === 20000) say('all'); await finished; });
)")};
  REQUIRE(eventually([&] { return program.out() == "all\n"; }));
  CHECK(program.stop(SIGTERM) == 0);
  CHECK(eventually([&] { return pod.sidecar.owned() == 0; }));
  CHECK(pod.sidecar.process.err() == "");
}

TEST_CASE("a Node member can withdraw before it runs, and a second run() changes nothing", "[shards-sidecar]") {
  if (!have_program("node")) {
    return;
  }
  SidecarGroup pod{1};
  REQUIRE(eventually([&] { return std::filesystem::exists(pod.path); }));
  Process program{pod.node(R"(
const shards = new Shards(path);
shards.withdraw();
const running = shards.run(async () => { say('work'); shards.stop(); });
await shards.run(async () => {}).catch((error) => say(error.message));
process.on('SIGUSR2', () => { say('rejoin'); shards.rejoin(); });
say('asked', (await shards.owner('key')).shard);
await running;
)")};
  REQUIRE(eventually([&] { return occurrences(program.out(), "asked") == 1; }));
  auto& other = pod.group.join();
  REQUIRE(eventually([&] { return other.owned() == 1; }));
  CHECK(other.process.stop(SIGTERM) == 0);
  CHECK(program.stop(SIGUSR2) == 0);
  CHECK(program.out() == "run() is running already. Pass all the work in one call.\nasked 0\nrejoin\nwork\n");
}

TEST_CASE("the manual's Node member finishes its batches on SIGTERM, and stops in time if its sidecar freezes",
          "[shards-sidecar]") {
  if (!have_program("node")) {
    return;
  }
  const auto page = read_file(LEASEHOLD_SOURCE "/docs/shards.md");
  const auto begin = page.find('\n', page.find("```js"));
  SidecarGroup pod{4};
  Process program{pod.node(R"(
const relayBatch = async () => { say('begin'); await sleep(200); say('end'); };
)" + replaced(page.substr(begin, page.find("```", begin) - begin), "\"/run/leasehold/socket\"", "path"))};
  REQUIRE(eventually([&] { return occurrences(program.out(), "end") >= 4; }));
  const auto& other = pod.group.join();
  REQUIRE(eventually([&] { return pod.group.is_spread_over(2); }));
  if (GENERATE(true, false)) {
    pod.sidecar.freeze(SIGSTOP);
    REQUIRE(eventually([&] { return other.owned() == 4; }));
    const auto said = program.out();
    CHECK(occurrences(said, "begin") == occurrences(said, "end"));
    pod.sidecar.thaw();
    CHECK(eventually([&] { return program.out() != said; }));
  }
  CHECK(program.stop(SIGTERM) == 0);
  CHECK(occurrences(program.out(), "begin") == occurrences(program.out(), "end"));
  CHECK(eventually([&] { return other.owned() == 4; }));
  CHECK_THAT(pod.sidecar.process.err(), !contains("without saying"));
}

TEST_CASE("a Node member gives up a shard whose work throws, asks for owners, and withdraws", "[shards-sidecar]") {
  if (!have_program("node")) {
    return;
  }
  SidecarGroup pod{2};
  const auto& other = pod.group.join();
  REQUIRE(eventually([&] { return other.owned() == 2; }));
  const auto finished = run(pod.node(R"(
const shards = new Shards(path);
let failed;
await shards.run(async (term) => {
  if (failed === undefined) { failed = term.shard; throw new Error('no database'); }
  say(term.shard === failed ? 'the same' : 'another');
  shards.withdraw();
  while (term.mayStart(100)) await sleep(10);
  const { shard, identity } = await shards.owner('a');
  say(shard, identity === (term.shard === 1 ? 'member-0' : 'member-1'));
  shards.stop();
});
)"));
  CHECK((finished.code == 0 && finished.out == "another\n1 true\n"));
  CHECK_THAT(finished.err, contains("so the shard is given up") && contains("no database"));
  CHECK(eventually([&] { return other.owned() == 2; }));
}

}  // namespace
}  // namespace test::shard_sidecar
