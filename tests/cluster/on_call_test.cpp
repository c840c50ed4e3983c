// status, watch, doctor and delete, on a namespace with every kind of recipe.

#include "catch.hpp"
#include "contest.hpp"
#include "nomad_cluster.hpp"
#include "socket_client.hpp"
#include "sockets.hpp"

#include <csignal>
#include <list>
#include <map>

namespace test {
namespace {

class OnCall {
 public:
  Process& start(const Words& command, const Words& last = {}) {
    const Words timings{"--lease-duration=4s", "--renew-deadline=3s", "--retry-period=500ms"};
    return processes_.emplace_back(Words{LEASEHOLD_COMMAND} + command + timings + last, environment_);
  }

  Process& watch(const std::string& name) {
    auto& process = processes_.emplace_back(Words{LEASEHOLD_COMMAND, "watch", "--name", name}, environment_);
    REQUIRE(eventually([&] { return !process.out().empty(); }));
    return process;
  }

  [[nodiscard]] Finished command(const Words& words) const {
    return run(Words{LEASEHOLD_COMMAND} + words, environment_);
  }

  /// Each recipe's kind and state, by its name.
  [[nodiscard]] std::map<std::string, std::string> states() const {
    std::map<std::string, std::string> found;
    const Json status = events_in(command({"status", "-ojson"}).out).at(0);
    for (const Json& recipe : status["recipes"]) {
      found[text_of(recipe, "name")] = text_of(recipe, "kind") + " " + text_of(recipe, "state");
    }
    return found;
  }

  void await_status(const std::string& text) const {
    CAPTURE(text);
    REQUIRE(eventually([&] { return occurrences(command({"status"}).out, text) > 0; }));
  }

  Contest contest;

 private:
  Words environment_{"KUBECONFIG=" + contest.kubeconfig()};
  std::list<Process> processes_;
};

TEST_CASE("status tells the recipes apart, and the dead from the idle", "[on-call]") {
  OnCall cluster;
  cluster.contest.create_lease(R"({"holderIdentity":"a stranger"})");
  auto& leader = cluster.start({"elect", "--name=billing"});
  auto& holder = cluster.start({"elect", "--name=encode", "--slots=3"});
  auto& member = cluster.start({"shards", "--name=orders", "--count=8"});
  CHECK(cluster.start({"run", "--name=migration", "--once-per=v1"}, {"--", "true"}).wait() == 0);
  for (const char* text : {"has led for", "1 of 3 slots held", "8 of 8 served"}) {
    cluster.await_status(text);
  }
  using States = std::map<std::string, std::string>;
  CHECK(cluster.states() == States{{"billing", "election ok"},
                                   {"encode", "semaphore ok"},
                                   {"migration", "job idle"},
                                   {"orders", "shards ok"},
                                   {"x", "other ok"}});
  CHECK(cluster.command({"status", "--check"}).code == 0);
  CHECK_THAT(cluster.command({"status", "--name=encode"}).out, contains("encode-slot-"));
  CHECK_THAT(cluster.command({"status", "-A"}).out, contains("NAMESPACE") && contains(cluster.contest.name()));
  CHECK(cluster.command({"doctor", "--name=orders", "--count=8"}).code == 0);
  for (const Words& wrong : {Words{"--name=orders", "--count=9"}, Words{"--name=encode", "--slots=2"},
                             Words{"--name=billing", "--for=shards"}}) {
    CHECK(cluster.command(Words{"doctor"} + wrong).code == 1);
  }

  CHECK_THAT(cluster.command({"doctor", "--name=billing", "--slots=2"}).out, contains("Choose another name"));

  for (Process* each : {&leader, &holder, &member}) {
    each->stop(SIGKILL);
  }
  CHECK(eventually([&] {
    const auto states = cluster.states();
    return states.at("billing") == "election down" && states.at("encode") == "semaphore down" &&
           states.at("orders") == "shards down";
  }));
  CHECK(cluster.command({"status", "--check"}).code == 1);
  CHECK_THAT(cluster.command({"status", "--name=orders"}).out, contains("dead") && !contains("active"));
  CHECK_THAT(cluster.command({"doctor", "--name=orders"}).out, contains("it is down"));
}

TEST_CASE("watch follows a group and a semaphore, and delete takes only what nobody holds", "[on-call]") {
  OnCall cluster;
  cluster.contest.create_lease("{}");
  auto& first = cluster.start({"shards", "--name=orders", "--count=8", "--id=first"});
  auto& second = cluster.start({"shards", "--name=orders", "--count=8", "--id=second"});
  auto& holder = cluster.start({"elect", "--name=encode", "--slots=2", "--id=holder"});
  cluster.await_status("2 members, 8 of 8 served");
  cluster.await_status("1 of 2 slots held");
  const auto& group = cluster.watch("orders");
  const auto& slots = cluster.watch("encode");
  first.stop(SIGKILL);
  holder.stop(SIGTERM);
  CHECK(eventually([&] { return occurrences(group.out(), "first has gone") == 1; }));
  CHECK_THAT(group.out(), !contains("released"));
  CHECK(eventually([&] { return occurrences(slots.out(), "released") == 1; }));

  CHECK_THAT(cluster.command({"delete", "--name=orders"}).err, contains("is in use"));
  CHECK_THAT(cluster.command({"delete", "--name=x"}).err, contains("left alone"));
  second.stop(SIGKILL);
  CHECK(cluster.command({"delete", "--name=orders"}).code == 0);
  CHECK(cluster.command({"delete", "--name=encode"}).code == 0);
  CHECK(ControlPlane::shared().must("GET", cluster.contest.leases())["items"].size() == 1);
}

TEST_CASE("a job that failed is told from one that succeeded, and one key can be run again", "[on-call]") {
  OnCall cluster;
  const auto job = [&](const std::string& key, const std::string& program) -> Process& {
    return cluster.start({"run", "--name=migration", "--events", "--once-per", key}, {"--", program});
  };
  CHECK(job("v1", "true").wait() == 0);
  CHECK(job("v2", "true").wait() == 0);
  CHECK(cluster.command({"delete", "--name=migration", "--key=v1"}).code == 0);
  CHECK(job("v2", "false").wait() == 0);
  CHECK(job("v1", "false").wait() == 1);
  CHECK(cluster.states().at("migration") == "job degraded");
  CHECK_THAT(cluster.command({"status", "--name=migration"}).out, contains("failed") && contains("released"));
  const auto events = ControlPlane::shared().must("GET", "/api/v1/namespaces/" + cluster.contest.name() + "/events");
  CHECK_THAT(events.dump(), contains("the command exited with code 1") && contains("Warning"));
}

TEST_CASE("the death of a sidecar's client is what the Event and the history tell of", "[on-call]") {
  OnCall cluster;
  const std::string socket = cluster.contest.files() / "socket";
  auto& sidecar = cluster.start({"elect", "--name=billing", "--events", "--socket", socket});
  REQUIRE(eventually([&] { return std::filesystem::exists(socket); }));
  {
    const SocketClient client{socket};
    cluster.await_status("has led for");
  }
  cluster.await_status("degraded");
  const auto path = "/api/v1/namespaces/" + cluster.contest.name() + "/events";
  CHECK(eventually([&] { return occurrences(ControlPlane::shared().must("GET", path).dump(), "the client") > 0; }));
  CHECK(sidecar.stop(SIGTERM) == 0);
}

TEST_CASE("a member with the wrong count shows that in its metrics", "[on-call]") {
  OnCall cluster;
  cluster.start({"shards", "--name=orders", "--count=8"});
  cluster.await_status("8 of 8 served");
  const std::string address = "127.0.0.1:" + std::to_string(free_port());
  cluster.start({"shards", "--name=orders", "--count=9", "--listen", address});
  CHECK(eventually([&] {
    return occurrences(run({"curl", "-s", address + "/metrics"}).out, "in_trouble{group=\"orders\"} 1") == 1;
  }));
}

TEST_CASE("status -A looks in each of Nomad's namespaces", "[nomad]") {
  NomadCluster& cluster = NomadCluster::shared();
  REQUIRE(cluster.call("POST", "/v1/namespace/elsewhere", R"({"Name":"elsewhere"})").status == 200);
  const Words environment = cluster.environment(cluster.port(), cluster.management_token());
  must_run({LEASEHOLD_COMMAND, "run", "--backend=nomad", "-n", "elsewhere", "--name=far", "--", "true"}, environment);
  const auto status = [&](const Words& flags) {
    return run(Words{LEASEHOLD_COMMAND, "status", "--backend=nomad"} + flags, environment).out;
  };
  CHECK_THAT(status({"-A"}), contains("elsewhere") && contains("far"));
  CHECK_THAT(status({}), !contains("far"));
}

}  // namespace
}  // namespace test
