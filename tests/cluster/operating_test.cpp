// --listen, Events, status, watch, and the manifests.

#include "catch.hpp"
#include "contest.hpp"
#include "relay.hpp"

#include <csignal>

namespace test {
namespace {

std::string exchange_with(std::uint16_t port, const std::string& request) {
  const auto peer = Peer::dial(port);
  std::string answer;
  if (peer->is_open() && peer->write(request)) {
    for (auto more = peer->read_some(); !more.empty(); more = peer->read_some()) {
      answer += more;
    }
  }
  return answer;
}

std::string fetch(std::uint16_t port, const std::string& path) {
  return exchange_with(port, "GET " + path + " HTTP/1.1\r\nHost: h\r\n\r\n");
}

Words listening_on(std::uint16_t port) { return {"--listen=127.0.0.1:" + std::to_string(port)}; }

/// Without the server's own, which it records for a new Service when its check of addresses races with the creation.
Json events_of(const std::string& namespace_name) {
  const auto path = "/api/v1/namespaces/" + namespace_name + "/events?fieldSelector=involvedObject.kind%21%3DService";
  return ControlPlane::shared().must("GET", path)["items"];
}

TEST_CASE("--listen tells who leads, and stays healthy through an outage", "[operating]") {
  Relay relay;
  Contest contest;
  const auto port = free_port();
  const auto other = free_port();
  auto& leader =
      contest.join_as_leader({.port = relay.port(), .flags = listening_on(port) + Words{"--value=10.0.0.1:80"}});
  contest.join_as_follower({.flags = listening_on(other)});
  contest.await_renewals(2);
  CHECK(fetch(port, "/readyz").starts_with("HTTP/1.1 200 "));
  CHECK(fetch(other, "/readyz/x").starts_with("HTTP/1.1 503 "));
  CHECK(fetch(other, "/healthz?verbose").starts_with("HTTP/1.1 200 "));
  CHECK(fetch(other, "/leader/y").starts_with("HTTP/1.1 404 "));
  CHECK_THAT(fetch(other, "/leader"),
             contains(R"("leader":"replica-0","value":"10.0.0.1:80","identity":"replica-1","leading":false)"));
  CHECK_THAT(fetch(port, "/metrics"),
             contains("\nleader_election_master_status{name=\"x\"} 1\n") && !contains("_count{name=\"x\"} 0\n"));

  relay.set(Relay::Mode::refusing);
  leader.await_log("deadline_passed");
  CHECK(fetch(port, "/healthz").starts_with("HTTP/1.1 200 "));
  CHECK(fetch(port, "/readyz").starts_with("HTTP/1.1 503 "));
  const auto metrics = fetch(port, "/metrics");
  CHECK_THAT(metrics, contains("\nleader_election_master_status{name=\"x\"} 0\n") &&
                          contains("reason=\"deadline_passed\"} 1\n") &&
                          contains("leasehold_errors_total{name=\"x\",kind=\"unreachable\"}") &&
                          !contains("slowpath_total{name=\"x\"} 0"));
  if (have_program("promtool")) {
    must_run({"sh", "-c", R"(promtool check metrics <"$0")",
              contest.files().write("metrics", metrics.substr(metrics.find("# HELP")))});
  }
}

TEST_CASE("slow, idle and oversized requests keep out neither a probe nor a renewal", "[operating]") {
  Contest contest;
  const auto port = free_port();
  auto& leader = contest.join_as_leader({.flags = listening_on(port)});
  std::vector<std::unique_ptr<Peer>> idle;
  while (idle.size() < 200) {
    idle.push_back(Peer::dial(port));
    idle.back()->write("GET /metr");
  }
  CHECK(fetch(port, "/healthz").starts_with("HTTP/1.1 200 "));
  CHECK(idle.front()->read_some().empty());
  CHECK(fetch(port, "/" + std::string(9000, 'a')).starts_with("HTTP/1.1 431 "));
  CHECK(exchange_with(port, "POST /metrics HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 405 "));
  CHECK(exchange_with(port, "\x16\x03\n\n").starts_with("HTTP/1.1 400 "));
  CHECK(exchange_with(port, "HEAD /metrics HTTP/1.0\r\n\r\n").ends_with("\r\n\r\n"));
  CHECK(idle.back()->read_some().empty());  // When its time is up.
  CHECK(contest.checked_terms() == 1);

  auto& clash = contest.join({.flags = listening_on(port)});
  CHECK(clash.process().wait() == 1);
  CHECK_THAT(clash.log(), contains("cannot listen") && contains("in use"));
  CHECK(leader.process().stop(SIGTERM) == 0);
}

TEST_CASE("Events that are refused or never answered cost no term and no release", "[operating]") {
  Relay relay{[](std::string& request) {
    return request.starts_with("POST") ? "HTTP/1.1 201 Created\r\nContent-Length: 9\r\n\r\n" : "";
  }};
  Contest contest;
  contest.grant_user("app");
  const bool cut_short = GENERATE(false, true);
  relay.set(cut_short ? Relay::Mode::intercepting : Relay::Mode::passing);
  auto& leader = contest.join_as_leader({.port = relay.port(), .user = "token: app-token", .flags = {"--events"}});
  contest.await_renewals(2);
  CHECK(leader.process().stop(SIGTERM) == 0);
  CHECK(contest.holder().empty());
  CHECK(occurrences(leader.log(), "permission is missing to create events") == (cut_short ? 0 : 1));
}

TEST_CASE("status shows any Lease, escapes the server's text, and colours only a terminal", "[operating]") {
  Contest contest;
  contest.create_lease(
      R"({"holderIdentity":"evil\u001b[2J\u009b\n","leaseTransitions":7,"leaseDurationSeconds":1,"renewTime":"2020-01-01T00:00:00.000000Z"})");
  const Words status{LEASEHOLD_COMMAND, "status", "--kubeconfig=" + contest.kubeconfig()};
  const auto table = must_run(status + Words{"--name=x"});
  CHECK(table.starts_with("NAME  KIND  "));
  CHECK_THAT(table, contains(R"("evil\x1b[2J\xc2\x9b\x0a")") && contains("(expired)  7  ") && !contains("\x1b"));
  const auto json = must_run(status + Words{"--name=x", "-o", "json"});
  CHECK(Json::parse(json)["leases"][0]["holder"] == contest.holder());
  CHECK_THAT(json, contains(R"("renew_time":"2020-01-01T00:00:00.000000Z")") && !contains("\x9b"));
  CHECK(run(status + Words{"--name=missing"}).code == 1);
  if (have_program("script")) {
    const Words on_terminal{"script", "-qec", status[0] + " " + status[1] + " " + status[2], "/dev/null"};
    CHECK_THAT(must_run(on_terminal, {"TERM=xterm", "NO_COLOR="}), contains("\x1b[1mNAME") && !contains("\x1b[2J"));
    CHECK_THAT(must_run(on_terminal, {"TERM=xterm", "NO_COLOR=1"}), !contains("\x1b"));
  }
}

TEST_CASE("watch prints each term and gap", "[operating]") {
  Contest contest;
  contest.grant(R"(["list", "watch"])", true);
  auto& first = contest.join_as_leader();
  Process watch{{LEASEHOLD_COMMAND, "watch", "--name=x", "-o", "json", "--kubeconfig",
                 contest.kubeconfig({.user = "token: app-token"})}};
  REQUIRE(eventually([&] { return occurrences(watch.out(), "watching") == 1; }));
  auto& second = contest.join_as_follower();
  first.process().stop(SIGTERM);
  second.await_leading();
  second.freeze(SIGKILL);
  REQUIRE(eventually([&] { return occurrences(watch.out(), "expired") == 1; }));
  contest.join_as_leader();
  REQUIRE(eventually([&] { return occurrences(watch.out(), "\n") == 6; }));
  CHECK(watch.stop(SIGINT) == 0);

  const auto events = events_in(watch.out());
  std::string story;
  for (const Json& event : events) {
    story += text_of(event, "event") + "/" + text_of(event, "leader") + "/" + text_of(event, "reason") + " ";
  }
  CHECK(story ==
        "held/replica-0/ watching// term_ended/replica-0/released term_started/replica-1/ term_ended/replica-1/expired "
        "term_started/replica-2/ ");
  CHECK(events[2]["term_ns"] > 0);
  CHECK(events[5]["gap_ns"] >= std::chrono::nanoseconds{Contest::lease_duration}.count());
}

/// The manifests in a namespace of their own, and a stand-in for the kubelet that runs their container.
class Deployed {
 public:
  explicit Deployed(const std::string& overlay) {
    const auto folder = LEASEHOLD_SOURCE "/examples/deploy/" + overlay;
    std::string text = must_run({"kubectl", "kustomize", folder}, {"KUBECONFIG=" + contest.kubeconfig()});
    if (overlay == "declared-lease" && have_program("flux")) {
      const auto settings = replaced(read_file(LEASEHOLD_SOURCE "/examples/deploy/flux.yaml"),
                                     "targetNamespace: billing", "targetNamespace: " + contest.name());
      REQUIRE_THAT(settings, contains("path: ./examples/deploy/" + overlay + "\n"));
      text =
          must_run({"flux", "build", "kustomization", "billing", "--dry-run", "--path", folder, "--kustomization-file",
                    contest.files().write("flux.yaml", settings), "--kubeconfig", contest.kubeconfig()});
    }
    manifests_ = contest.files().write("rendered.yaml", text);
    ControlPlane::shared().must("PATCH", "/api/v1/namespaces/" + contest.name(),
                                R"({"metadata":{"labels":{"pod-security.kubernetes.io/warn":"restricted"}}})");
    apply();
  }

  void apply() const {
    const auto applied = run({"kubectl", "apply", "--server-side", "--field-manager=kustomize-controller", "-f",
                              manifests_, "--kubeconfig", contest.kubeconfig()});
    CHECK(applied.err.empty());
    REQUIRE(applied.code == 0);
  }

  [[nodiscard]] Json get(const std::string& group, const std::string& object) const {
    return ControlPlane::shared()
        .call("GET", "/apis/" + group + "/v1/namespaces/" + contest.name() + "/" + object)
        .body;
  }

  [[nodiscard]] Json lease() const { return get("coordination.k8s.io", "leases/billing"); }

  [[nodiscard]] std::unique_ptr<Process> start_pod() const {
    const auto& plane = ControlPlane::shared();
    const auto token = plane
                           .must("POST", "/api/v1/namespaces/" + contest.name() + "/serviceaccounts/billing/token",
                                 "{}")["status"]["token"]
                           .get<std::string>();
    contest.files().write("account/token", token);
    contest.files().write("account/ca.crt", plane.authority().certificate);
    Json container = get("apps", "deployments/billing")["spec"]["template"]["spec"]["containers"][0];
    const std::map<std::string, std::string> local{
        {"leasehold", LEASEHOLD_COMMAND},
        {"--id=$(POD_NAME)", "--id=pod-a"},
        {"--witness-dir=/run/witness", "--witness-dir=" + contest.files() / "witness"},
        {"--peer-address=:7946", "--peer-address=:0"},
        {"--listen=:9090", listening_on(port)[0]},
        {"/scripts/route-here.sh", LEASEHOLD_SOURCE "/examples/deploy/leader-service/route-here.sh"}};
    Words words = container["command"].get<Words>() + container.value("args", Words{});
    for (auto& word : words) {
      word = local.contains(word) ? local.at(word) : word;
    }
    return std::make_unique<Process>(
        words, Words{"KUBECONFIG=" + contest.kubeconfig({.user = "token: " + token}), "POD_IP=10.1.2.3",
                     "POD_NAMESPACE=" + contest.name(), "SERVICE_ACCOUNT_DIRECTORY=" + contest.files() / "account",
                     "KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=" + std::to_string(plane.port())});
  }

  /// The same server, by an address that needs brackets.
  void check_routing_over_ipv6() const {
    must_run({"sh", LEASEHOLD_SOURCE "/examples/deploy/leader-service/route-here.sh", "true"},
             {"POD_IP=fd00::1:2", "POD_NAMESPACE=" + contest.name(), "KUBERNETES_SERVICE_HOST=::ffff:127.0.0.1",
              "KUBERNETES_SERVICE_PORT=" + std::to_string(ControlPlane::shared().port()),
              "SERVICE_ACCOUNT_DIRECTORY=" + contest.files() / "account"});
    CHECK(get("discovery.k8s.io", "endpointslices/billing-leader-ipv6")["endpoints"][0]["addresses"][0] == "fd00::1:2");
  }

  [[nodiscard]] bool pod_leads() const { return fetch(port, "/readyz").starts_with("HTTP/1.1 200 "); }

  Contest contest;
  std::uint16_t port = free_port();

 private:
  std::string manifests_;
};

TEST_CASE("each overlay applies, and its pod leads and records Events with only its own token", "[deploy]") {
  if (!have_program("kubectl") || !have_program("curl")) {
    return;
  }
  const std::string overlay =
      GENERATE("base", "coordinated", "leader-service", "declared-lease", "witness", "ride-out");
  CAPTURE(overlay);
  const Deployed deployed{overlay};
  const auto pod = deployed.start_pod();
  REQUIRE(eventually([&] { return deployed.pod_leads() && events_of(deployed.contest.name()).size() == 1; }));
  if (overlay == "leader-service") {
    const auto address = [&] {
      return deployed.get("discovery.k8s.io", "endpointslices/billing-leader")["endpoints"][0]["addresses"][0];
    };
    REQUIRE(eventually([&] { return address() == "10.1.2.3"; }));
    deployed.apply();
    CHECK(address() == "10.1.2.3");
    deployed.check_routing_over_ipv6();
  }
  pod->stop(SIGTERM);
  std::set<std::string> messages;
  for (const Json& event : events_of(deployed.contest.name())) {
    CHECK(event["reason"] == "LeaderElection");
    CHECK(event["involvedObject"]["uid"] == deployed.lease()["metadata"]["uid"]);
    messages.insert(text_of(event, "message"));
  }
  CHECK(messages == std::set<std::string>{"pod-a became leader", "pod-a stopped leading"});
}

TEST_CASE("the overlay for shards applies, and its pod joins and leaves with only its own token", "[deploy]") {
  if (!have_program("kubectl")) {
    return;
  }
  const Deployed deployed{"shards"};
  const auto pod = deployed.start_pod();
  REQUIRE(eventually([&] { return occurrences(pod->out(), "started shard") == 64; }));
  CHECK(pod->stop(SIGTERM) == 0);
  CHECK(pod->err().empty());
  CHECK(deployed.get("coordination.k8s.io", "leases")["items"].size() == 1);
}

TEST_CASE("a Lease declared in Git keeps its labels and owner, and is never created by the pod", "[deploy]") {
  if (!have_program("kubectl")) {
    return;
  }
  const Deployed deployed{"declared-lease"};
  const auto owned_by_git = [&] {
    Json lease = deployed.lease();
    for (const Json& entry : lease["metadata"]["managedFields"]) {
      if (entry["manager"] == "kustomize-controller") {
        return Json{entry["fieldsV1"], lease["metadata"]["labels"]};
      }
    }
    return Json{};
  };
  const Json declared = owned_by_git();
  const auto pod = deployed.start_pod();
  REQUIRE(eventually([&] { return deployed.pod_leads(); }));
  for (int count = 0; count < 2; ++count) {
    const Json renewed = deployed.lease()["spec"]["renewTime"];
    deployed.apply();
    REQUIRE(eventually([&] { return deployed.lease()["spec"]["renewTime"] != renewed; }));
  }
  CHECK((!declared.is_null() && owned_by_git() == declared));
  CHECK_THAT(pod->err(), contains("started leading") && !contains("stopped leading"));

  ControlPlane::shared().must("DELETE", deployed.contest.leases() + "/billing");
  REQUIRE(eventually([&] { return occurrences(pod->err(), "set never to create it") == 1; }));
  deployed.apply();
  CHECK(eventually([&] { return occurrences(pod->err(), "started leading") == 2; }));
  pod->stop(SIGTERM);
}

TEST_CASE("the alert rules pass their tests", "[deploy]") {
  if (have_program("promtool")) {
    const auto finished = run({"promtool", "test", "rules", LEASEHOLD_SOURCE "/examples/deploy/alerts-test.yaml"});
    CHECK_THAT(finished.out + finished.err, contains("SUCCESS"));
  }
}

}  // namespace
}  // namespace test
