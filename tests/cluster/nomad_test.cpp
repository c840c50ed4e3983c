#include "catch.hpp"
#include "fault_stories.hpp"
#include "nomad_cluster.hpp"
#include "relay.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

namespace test {
namespace {

Finished on_nomad(const Words& words, const Words& environment) {
  return run(Words{LEASEHOLD_COMMAND, words.front(), "--backend=nomad"} + Words{words.begin() + 1, words.end()},
             environment);
}

TEST_CASE("on Nomad, a leader that is cut off stops before its successor starts", "[nomad-faults]") {
  NomadContest contest;
  check_partition(contest);
}

TEST_CASE("on Nomad, connections that go silent cost neither the term nor the succession", "[nomad-faults]") {
  NomadContest contest;
  check_silent_connections(contest);
}

TEST_CASE("on Nomad, slow replies cost neither the term nor many connections", "[nomad-faults]") {
  NomadContest contest;
  check_slow_replies(contest);
}

TEST_CASE("on Nomad, a paused leader knows on waking", "[nomad-faults]") {
  NomadContest contest;
  check_pause(contest);
}

TEST_CASE("on Nomad, wall clocks that step by an hour change nothing", "[nomad-faults]") {
  NomadContest contest;
  check_clock_steps(contest);
}

TEST_CASE("a restart of the Nomad server costs no term", "[nomad-faults]") {
  NomadContest contest;
  const Words patient{"--lease-duration=3m", "--renew-deadline=2m"};
  auto& first = contest.lead(0, patient);
  auto& second = contest.follow(0, patient);
  NomadCluster::shared().kill(0);
  first.await_log("Check the address");
  NomadCluster::shared().start(0);
  contest.await_renewals(4);
  CHECK(first.process().stop(SIGTERM) == 0);
  second.await_leading();
  CHECK(contest.checked_terms() == 2);
}

TEST_CASE("three Nomad servers lose their Raft leader, and then their quorum, with no second leader", "[nomad-raft]") {
  NomadCluster cluster{3};
  NomadContest contest{cluster};
  const auto doomed = cluster.raft_leader();
  const auto second = (doomed + 1) % 3;
  const auto third = (doomed + 2) % 3;
  auto& ours = contest.lead(cluster.port(doomed));
  auto& one = contest.follow(cluster.port(second));
  auto& other = contest.follow(cluster.port(third));
  const auto someone_leads = [&] { return one.leading() || other.leading(); };
  cluster.kill(doomed);
  REQUIRE(eventually(someone_leads));
  CHECK(ours.terms().at(0).reason == "deadline_passed");

  // Writes that are answered 500 now may land when the quorum is back.
  cluster.kill(third);
  REQUIRE(eventually([&] { return !someone_leads(); }));
  cluster.start(third);
  REQUIRE(eventually(someone_leads, 120s));
  CHECK(contest.checked_terms() >= 3);
}

TEST_CASE("the token is the ModifyIndex, and a term outlives others' items and a key rotation", "[nomad]") {
  auto& cluster = NomadCluster::shared();
  NomadContest contest;
  cluster.call("PUT", contest.path(), R"({"Items":{"owner":"team a"}})");
  auto& first = contest.lead(0, {"--lease-duration=3h", "--renew-deadline=2h", "--retry-period=1h"});
  const Json claimed = contest.variable();
  CHECK(claimed["Items"]["leasehold/format"] == "1");
  // The first renewal comes at a random point of the hour.
  CHECK((claimed["ModifyIndex"] == first.terms().at(0).token ||
         contest.spec()["renewTime"] != contest.spec()["acquireTime"]));
  auto& second = contest.follow();
  REQUIRE(cluster.call("PUT", "/v1/operator/keyring/rotate?full=true&publish_time=0").status == 200);
  cluster.call("PUT", "/v1/system/gc");
  REQUIRE(eventually([&] { return contest.variable()["ModifyIndex"] != claimed["ModifyIndex"]; }));
  CHECK(first.process().stop(SIGTERM) == 0);
  second.await_leading();
  contest.await_renewals(2);
  CHECK(first.terms().at(0).reason == "released");
  CHECK(contest.variable()["Items"]["owner"] == "team a");
  CHECK(contest.checked_terms() == 2);
}

TEST_CASE("a Variable that is natively locked, damaged or of a later format is refused", "[nomad]") {
  auto& cluster = NomadCluster::shared();
  NomadContest contest;
  std::string message = "one of Nomad's native locks";
  Words environment;
  SECTION("locked") {
    environment = GENERATE(false, true) ? Words{"NOMAD_TOKEN=" + cluster.management_token()} : Words{};
    REQUIRE(
        cluster.call("PUT", contest.path() + "?lock-acquire", R"({"Lock":{"TTL":"1h","LockDelay":"15s"}})").status ==
        200);
  }
  SECTION("damaged") {
    cluster.call("PUT", contest.path(), R"({"Items":{"leasehold/spec":"[]"}})");
    message = "is damaged. Remove that item";
  }
  SECTION("later") {
    cluster.call("PUT", contest.path(), R"({"Items":{"leasehold/format":"2"}})");
    message = "Upgrade leasehold";
  }
  const Json before = contest.variable();
  auto& replica = contest.join_through(cluster.port(), {}, environment);
  replica.await_log(message);
  CHECK(replica.process().stop(SIGTERM) == 0);
  CHECK(replica.terms().empty());
  CHECK(contest.variable() == before);
}

TEST_CASE("a refusal names the missing policy, which doctor prints, and never the token", "[nomad]") {
  auto& cluster = NomadCluster::shared();
  NomadContest contest;
  const auto weak = cluster.new_token(R"(namespace "default" { variables { path "*" { capabilities = ["read"] } } })");
  auto& replica = contest.join_through(cluster.port(), {}, {"NOMAD_TOKEN=" + weak});
  replica.await_log(R"(lacks this policy: namespace "default" { variables { path "leasehold/test~)");
  CHECK_THAT(replica.log(), contains("refuses to write") && !contains(weak));
  auto& hasty =
      contest.join_through(cluster.port(), {"--no-wait", "--timeout=20s", "--", "true"}, {"NOMAD_TOKEN=" + weak});
  CHECK(hasty.process().wait() == 1);
  CHECK_THAT(hasty.log(), contains("--no-wait forbids waiting"));

  const auto sick =
      on_nomad({"doctor", "--name", contest.name(), "-o", "json"}, cluster.environment(cluster.port(), weak));
  CHECK(sick.code == 1);
  const auto cured = cluster.new_token(text_of(Json::parse(sick.out), "missing_grant"));
  CHECK(on_nomad({"doctor", "--name", contest.name()}, cluster.environment(cluster.port(), cured)).code == 0);
  CHECK(cluster.call("GET", contest.path()).status == 404);
  CHECK_THAT(on_nomad({"doctor", "-n", "defualt"}, cluster.environment(cluster.port(), cluster.management_token())).out,
             contains("\"defualt\" does not exist"));
  CHECK_THAT(on_nomad({"doctor"}, contest.environment() + Words{"NOMAD_TLS_SERVER_NAME="}).out,
             contains("set NOMAD_TLS_SERVER_NAME"));
}

TEST_CASE("priority, step-down, run, status and watch work on Nomad", "[nomad]") {
  NomadContest contest;
  auto& first = contest.lead();
  const Words by_name = GENERATE(false, true) ? Words{"--name", contest.name()} : Words{};
  const Process watch{Words{LEASEHOLD_COMMAND, "watch", "--backend=nomad"} + by_name, contest.environment()};
  REQUIRE(eventually([&] { return occurrences(watch.out(), contest.name() + ": replica-0 holds it") == 1; }));
  auto& second = contest.follow(0, {"--priority=1", "--", "sleep", "1000"});
  second.await_leading();
  CHECK(first.terms().at(0).reason == "yielded");
  CHECK(
      eventually([&] { return occurrences(watch.out(), contest.name() + ": replica-1 leads, after a gap of") == 1; }));

  const auto status = on_nomad(Words{"status", "-o", "json"} + by_name, contest.environment());
  CHECK_THAT(status.out, contains(R"({"lease":")" + contest.name() + R"(","holder":"replica-1")"));
  CHECK(on_nomad({"step-down", "--name", contest.name(), "--to=replica-0"}, contest.environment()).code == 0);
  CHECK(contest.checked_terms() >= 2);
}

TEST_CASE("many Leases on one client stay within Nomad's connections", "[nomad]") {
  NomadContest contest;
  Words names;
  while (names.size() < 119) {
    names.push_back("--name=" + contest.name() + "-" + std::to_string(names.size()));
  }
  auto& replica = contest.join_through(
      contest.server_port(), names + Words{"--lease-duration=40s", "--renew-deadline=30s", "--retry-period=2s"}, {});
  REQUIRE(eventually([&] { return replica.terms().size() == 120; }));
  contest.await_renewals(3);
  CHECK_THAT(replica.log(), !contains("429"));
  CHECK(replica.process().stop(SIGTERM) == 0);
}

TEST_CASE("the example's job is valid, and its policy lets a BackgroundElector lead", "[nomad]") {
  auto& cluster = NomadCluster::shared();
  const auto validated = run({"nomad", "job", "validate", LEASEHOLD_SOURCE "/examples/nomad/billing.nomad.hcl"},
                             cluster.environment(cluster.port(), cluster.management_token()));
  CHECK_THAT(validated.out + validated.err, contains("validation successful") && !contains("Warning"));
  const auto token = cluster.new_token(read_file(LEASEHOLD_SOURCE "/examples/nomad/policy.hcl"));
  CHECK_THAT(must_run({LEASEHOLD_EXAMPLES "/on_nomad"}, cluster.environment(cluster.port(), token)),
             contains("leader_election_master_status{name=\"billing\"} 1\n"));
}

/// Stands in for the Task API, which only a Nomad client serves: plain HTTP on a Unix socket, passed to the server.
class TaskApi {
 public:
  explicit TaskApi(const std::string& path) {
    sockaddr_un address{AF_UNIX, {}};
    path.copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
    REQUIRE(::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    REQUIRE(::listen(socket_.get(), 16) == 0);
    const auto config = NomadCluster::shared().config();
    const KeyPair identity{read_file(config.client_certificate.file), read_file(config.client_key.file)};
    acceptor_ = std::jthread{[this, identity, port = NomadCluster::shared().port()] {
      std::vector<std::jthread> connections;
      for (int client = 0; (client = ::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
        connections.emplace_back([=] {
          Peer peer{client};
          if (const auto server = Peer::dial(port); server->connect_tls(&identity)) {
            peer.splice(*server);
          }
        });
      }
    }};
  }

  TaskApi(const TaskApi&) = delete;
  TaskApi& operator=(const TaskApi&) = delete;
  ~TaskApi() { ::shutdown(socket_.get(), SHUT_RDWR); }

 private:
  leasehold::detail::Descriptor socket_{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::jthread acceptor_;
};

TEST_CASE("status and doctor show the region", "[nomad]") {
  NomadContest contest;
  contest.lead();
  const auto output = [&](const Words& words) {
    return must_run(Words{LEASEHOLD_COMMAND} + words + Words{"--backend=nomad", "--name", contest.name()},
                    contest.environment());
  };
  CHECK_THAT(output({"status"}), contains("REGION\n") && contains("  global\n"));
  CHECK(Json::parse(output({"status", "-o", "json"}))["region"] == "global");
  CHECK_THAT(output({"doctor"}), contains("\"global\". Each region has its own Variables"));
}

TEST_CASE("inside a task it uses the Unix socket, and follows a rotated token", "[nomad]") {
  auto& cluster = NomadCluster::shared();
  const Scratch secrets;
  const TaskApi api{secrets / "api.sock"};
  const std::string policy = R"(namespace "default" { variables { path "*" { capabilities = ["read", "write"] } } })";
  const auto old_token = cluster.new_token(policy);
  secrets.write("nomad_token", old_token);
  NomadContest contest;
  auto& replica = contest.join_through(cluster.port(), {"--lease-duration=40s", "--renew-deadline=30s"},
                                       {"NOMAD_ADDR=", "NOMAD_TOKEN=", "NOMAD_SECRETS_DIR=" + secrets / "."});
  replica.await_leading();
  secrets.write("nomad_token", "");  // As it is for a moment, while Nomad rewrites it.
  cluster.revoke(old_token);
  replica.await_log("(403)");
  secrets.write("nomad_token", cluster.new_token(policy) + "\n");
  replica.await_log("the trouble has cleared");
  CHECK(contest.checked_terms() == 1);
  CHECK(replica.process().stop(SIGTERM) == 0);
}

}  // namespace
}  // namespace test
