#include <leasehold/background_shards.hpp>
#include <leasehold/file/store.hpp>

#include "catch.hpp"
#include "file_contest.hpp"
#include "nomad_cluster.hpp"
#include "relay.hpp"
#include "shard_processes.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace test::cluster {
namespace {

Words brisk(const std::string& group) {
  return {"--name", group, "--lease-duration=4s", "--renew-deadline=3s", "--retry-period=500ms", "--rebalance-after=0"};
}

/// No session expires before a test would give up.
Words never_expiring() { return {"--name=g", "--lease-duration=1h", "--renew-deadline=30m", "--rebalance-after=0"}; }

void check_stop_and_kill(ShardProcesses& group) {
  auto& stopped = group.join();
  auto& killed = group.join();
  auto& last = group.join();
  REQUIRE(eventually([&] { return group.is_spread_over(3); }));
  CHECK(stopped.process.stop(SIGTERM) == 0);
  CHECK(stopped.process.err() == "");
  REQUIRE(eventually([&] { return group.is_spread_over(2); }));
  killed.freeze(SIGKILL);
  REQUIRE(eventually([&] { return group.is_spread_over(1); }));
  CHECK(last.process.stop(SIGTERM) == 0);
  CHECK(group.violations() == 0);
}

TEST_CASE("shards in a directory move on a stop and a kill, and leave only the table", "[shards-file]") {
  const FileContest contest;
  ShardProcesses group{100, brisk("g") + contest.store_flags()};
  check_stop_and_kill(group);
  const auto leases = leasehold::detail::parse_json(contest.command({"status", "--output=json"}).out)["leases"];
  REQUIRE(leases.size() == 1);
  CHECK(leases[0]["shards"]["unowned_shards"].size() == 100);
  CHECK_THAT(contest.command({"status", "--name=g"}).out, contains("unowned 100: 0 1 2 3 4 5 6 7 ...\n"));
  CHECK_THAT(contest.command({"doctor", "--name=g"}).out, contains("0 of 100 served"));
}

TEST_CASE("a group in a directory opens with no inotify, and hands over by polling", "[shards-file]") {
  const FileContest contest;
  ShardProcesses group{4, brisk("g") + contest.store_flags(), {"LD_PRELOAD=" LEASEHOLD_PRELOAD, "TEST_NO_INOTIFY=1"}};
  auto& first = group.join();
  group.join();
  REQUIRE(eventually([&] { return group.is_spread_over(2); }));
  CHECK(first.process.stop(SIGTERM) == 0);
  CHECK_THAT(first.process.err(), contains("cannot be watched"));
  CHECK(eventually([&] { return group.is_spread_over(1); }));
  CHECK(group.violations() == 0);
}

TEST_CASE("a member holds no inotify watch for the other Leases in its directory", "[shards-file]") {
  const FileContest contest;
  Words elect = Words{LEASEHOLD_COMMAND, "elect"} + contest.store_flags();
  for (int count = 0; count < 20; ++count) {
    elect.push_back("--name=other-" + std::to_string(count));
  }
  const Process others{elect};
  REQUIRE(eventually([&] { return occurrences(others.out(), "started leading") == 20; }));
  ShardProcesses group{4, brisk("g") + contest.store_flags()};
  const auto& member = group.join();
  REQUIRE(eventually([&] { return group.is_spread_over(1); }));
  std::size_t watches = 0;
  for (const auto& file :
       std::filesystem::directory_iterator{"/proc/" + std::to_string(member.process.id()) + "/fdinfo"}) {
    watches += occurrences(read_file(file), "inotify wd:");
  }
  CHECK(watches == 2);  // The folder of all Leases, and the table's.
}

TEST_CASE("exit() hands a member's shards back, though its destructor never runs", "[shards-file]") {
  const Scratch files;
  const pid_t child = ::fork();
  if (child == 0) {
    const leasehold::BackgroundShards member{leasehold::file_store(files / "store"), "orders", {.count = 2}};
    std::exit(eventually([&] { return member.status().owned == 2; }) ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK_THAT(must_run({LEASEHOLD_COMMAND, "status", "--name=orders", "--backend=file", "--directory", files / "store"}),
             contains("unowned 2: 0 1"));
}

TEST_CASE("a witness, or the restarted process, moves a dead member's shards without waiting", "[shards-file]") {
  const FileContest contest;
  const Words directory{"--witness-dir", contest.files() / "witness"};
  ShardProcesses group{10, never_expiring() + contest.store_flags()};
  auto& victim = group.join(directory);
  group.join();
  REQUIRE(eventually([&] { return group.is_spread_over(2); }));
  victim.freeze(SIGKILL);
  victim.process.wait();
  if (GENERATE(true, false)) {
    const Process witness{Words{LEASEHOLD_COMMAND, "witness"} + directory + contest.store_flags()};
    CHECK(eventually([&] { return group.is_spread_over(1); }));
  } else {
    group.join(directory);
    CHECK(eventually([&] { return group.is_spread_over(2); }));
  }
  CHECK(group.violations() == 0);
}

TEST_CASE("the shards command serves its group's metrics and health, and status shows its share", "[shards-file]") {
  const FileContest contest;
  const auto address = "127.0.0.1:" + std::to_string(free_port());
  ShardProcesses group{10, never_expiring() + contest.store_flags()};
  group.join({"--listen", address, "--value=here"});
  REQUIRE(eventually([&] { return group.is_spread_over(1); }));
  CHECK_THAT(must_run({"curl", "-sf", address + "/metrics"}), contains("leasehold_shards_owned{group=\"g\"} 10\n"));
  CHECK(must_run({"curl", "-sf", address + "/healthz"}) == "ok\n");
  CHECK_THAT(contest.command({"status", "--name=g"}).out, contains("member-0  active  10      -"));
  const auto refused = contest.command({"shards", "--name=g", "--count=131073"});
  CHECK(refused.code == 2);
  CHECK_THAT(refused.err, contains("is not from 1 to 131072"));
}

TEST_CASE("the drain command empties a member, refuses the last one, and can be undone", "[shards-file]") {
  const FileContest contest;
  ShardProcesses group{10, brisk("g") + contest.store_flags()};
  const auto& drained = group.join();
  group.join();
  REQUIRE(eventually([&] { return group.is_spread_over(2); }));
  CHECK(contest.command({"drain", "--name=g", "--member=member-0"}).code == 0);
  CHECK(eventually([&] { return drained.owned() == 0 && group.is_spread_over(1); }));
  CHECK_THAT(contest.command({"status", "--name=g"}).out, contains(R"("member-0" is drained)"));
  const auto refused = contest.command({"drain", "--name=g", "--member=member-1"});
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, contains("no other member"));
  CHECK_THAT(contest.command({"drain", "--name=none", "--member=member-1"}).err, contains("there is no Lease"));
  CHECK(contest.command({"drain", "--name=g", "--member=member-0", "--undo", "--output=json"}).out ==
        "{\"member\":\"member-0\",\"drained\":false}\n");
  CHECK(eventually([&] { return group.is_spread_over(2); }));
  CHECK(group.violations() == 0);
}

TEST_CASE("the outbox example publishes each message once, through a stop", "[shards-kubernetes]") {
  if (!have_program("python3")) {
    return;
  }
  const Contest contest;
  const Words relay{LEASEHOLD_EXAMPLES "/outbox", contest.files() / "database"};
  const Words environment{"KUBECONFIG=" + contest.kubeconfig()};
  const auto add_messages = [&] {
    const auto* script = R"py(
import sqlite3, sys
with sqlite3.connect(sys.argv[1], timeout=60) as database:
    database.executemany("INSERT INTO outbox (shard, body) VALUES (?, 'order')", [(shard,) for shard in range(64)])
)py";
    return run({"python3", "-c", script, relay.back()}).code == 0;
  };
  Process first{relay, environment};
  REQUIRE(eventually(add_messages));
  Process second{relay, environment};
  REQUIRE(eventually([&] { return !first.out().empty(); }));
  REQUIRE(add_messages());
  CHECK(first.stop(SIGTERM) == 0);
  const auto published = [&] { return occurrences(first.out() + second.out(), "order\n"); };
  CHECK(eventually([&] { return published() >= 128; }));
  CHECK(second.stop(SIGTERM) == 0);
  CHECK(published() == 128);
}

TEST_CASE("shards on Kubernetes never overlap through a pause, a partition and a deleted table",
          "[shards-kubernetes]") {
  const Contest contest;
  Relay relay;
  ShardProcesses group{1000, brisk("x") + Words{"--kubeconfig", contest.kubeconfig()}};
  group.join();
  auto& paused = group.join();
  auto& cut_off = group.join({"--kubeconfig", contest.kubeconfig({.port = relay.port()})});
  REQUIRE(eventually([&] { return group.is_spread_over(3); }));

  paused.freeze(SIGSTOP);
  REQUIRE(eventually([&] { return group.is_spread_over(2); }));
  paused.thaw();
  REQUIRE(eventually([&] { return group.is_spread_over(3); }));

  relay.set(Relay::Mode::partitioned);
  contest.delete_lease();
  REQUIRE(eventually([&] { return group.is_spread_over(2); }));
  CHECK_THAT(cut_off.process.err(), contains("the network, DNS and firewalls") && !contains("not keeping up"));
  relay.set(Relay::Mode::passing);
  REQUIRE(eventually([&] { return group.is_spread_over(3); }));
  CHECK(group.violations() == 0);
  CHECK(eventually([&] { return ControlPlane::shared().must("GET", contest.leases())["items"].size() == 4; }));
}

TEST_CASE("shards on Kubernetes move on a stop and a kill, and leave only the table", "[shards-kubernetes]") {
  const Contest contest;
  contest.grant(R"(["create", "get", "list", "watch", "update", "delete"])");
  const auto kubeconfig = contest.kubeconfig({.user = "token: app-token"});
  ShardProcesses group{100, brisk("g") + Words{"--kubeconfig", kubeconfig}};
  check_stop_and_kill(group);
  CHECK(ControlPlane::shared().must("GET", contest.leases())["items"].size() == 1);
  CHECK(run({LEASEHOLD_COMMAND, "doctor", "--name=g", "--kubeconfig", kubeconfig}).code == 0);
}

TEST_CASE("without the permission to delete, shards still run, and doctor names it", "[shards-kubernetes]") {
  const Contest contest;
  contest.grant(R"(["create", "get", "list", "watch", "update"])");
  const Words access{"--kubeconfig", contest.kubeconfig({.user = "token: app-token"})};
  ShardProcesses group{4, never_expiring() + access};
  auto& member = group.join();
  REQUIRE(eventually([&] { return group.is_spread_over(1); }));
  const auto diagnosis = run(Words{LEASEHOLD_COMMAND, "doctor", "--name=g"} + access);
  CHECK(diagnosis.code == 1);
  CHECK_THAT(diagnosis.out, contains("may not delete leases"));
  CHECK(member.process.stop(SIGTERM) == 0);
  CHECK_THAT(member.process.err(), contains("delete"));
}

TEST_CASE("the partitions example passes each key to its owner", "[shards-kubernetes]") {
  const Contest contest;
  const Words environment{"KUBECONFIG=" + contest.kubeconfig()};
  const auto ask = [](std::uint16_t port, const std::string& key) {
    const auto peer = Peer::dial(port);
    return peer->is_open() && peer->write(key + "\n") ? peer->read_some() : "";
  };
  const auto one = free_port();
  const auto two = free_port();
  Process first{{LEASEHOLD_EXAMPLES "/partitions", std::to_string(one)}, environment};
  const Process second{{LEASEHOLD_EXAMPLES "/partitions", std::to_string(two)}, environment};
  int attempt = 0;
  CHECK(eventually([&] {
    const auto key = "key-" + std::to_string(++attempt);
    return ask(one, key) == "count 1\n" && ask(two, key) == "count 2\n";
  }));
  CHECK(first.stop(SIGTERM) == 0);
  CHECK(eventually([&] { return ask(two, "another") == "count 1\n"; }));
}

TEST_CASE("shards on Nomad move on a stop and a kill, at the most that a Variable holds", "[shards-nomad]") {
  auto& nomad = NomadCluster::shared();
  const auto token = nomad.new_token(
      R"(namespace "default" { variables { path "leasehold/*" { capabilities = ["read", "write", "list", "destroy"] } } })");
  const auto environment = nomad.environment(nomad.port(), token);
  ShardProcesses group{32'768, brisk("g") + Words{"--backend=nomad"}, environment};
  check_stop_and_kill(group);
  CHECK(nomad.call("GET", "/v1/vars?prefix=leasehold/g").body.size() == 1);
  CHECK(run({LEASEHOLD_COMMAND, "doctor", "--backend=nomad", "--name=g"}, environment).code == 0);
  CHECK_THAT(run({LEASEHOLD_COMMAND, "shards", "--backend=nomad", "--name=g", "--count=32769"}, environment).err,
             contains("is not from 1 to 32768"));
}

TEST_CASE("twenty members leave room on one Nomad agent", "[shards-nomad]") {
  auto& nomad = NomadCluster::shared();
  const auto environment = nomad.environment(nomad.port(), nomad.management_token());
  ShardProcesses group{100, {"--backend=nomad", "--name=crowd", "--rebalance-after=0"}, environment};
  while (group.members().size() < 20) {
    group.join();
  }
  REQUIRE(eventually([&] { return group.is_spread_over(20); }));
  const Words status{LEASEHOLD_COMMAND, "status", "--backend=nomad", "--name=crowd"};
  CHECK(eventually([&] { return run(status, environment).code == 0; }));
  CHECK(group.violations() == 0);
  for (const auto& member : group.members()) {
    CHECK_THAT(member.process.err(), !contains("the session has ended"));
  }
}

}  // namespace
}  // namespace test::cluster
