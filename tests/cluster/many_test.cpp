// Many Leases in one process, and `leasehold members`.

#include "catch.hpp"
#include "contest.hpp"
#include "relay.hpp"

#include <csignal>
#include <set>

namespace test {
namespace {

/// With "x", so many in all.
Words more_names(std::size_t count) {
  Words flags{"--lease-duration=20s", "--renew-deadline=15s", "--retry-period=2s"};
  for (std::size_t index = 1; index < count; ++index) {
    flags.push_back("--name=x" + std::to_string(index));
  }
  return flags;
}

std::size_t count_of(Contender& replica, const char* event) { return occurrences(replica.process().out(), event); }

TEST_CASE("many Leases share few connections, ride out silent ones, and are all handed over", "[many]") {
  Relay relay;
  Relay other;
  Contest contest;
  constexpr std::size_t leases = 150;
  auto& first = contest.join({.port = relay.port(), .flags = more_names(leases)});
  REQUIRE(eventually([&] { return count_of(first, "started_leading") == leases; }));
  auto& second = contest.join({.port = other.port(), .flags = more_names(leases)});
  REQUIRE(eventually([&] { return count_of(second, "new_leader") == leases; }));
  contest.await_renewals(2);
  CHECK(relay.open() <= 32);
  CHECK(other.open() <= 32);

  relay.silence_open_connections();
  other.silence_open_connections();
  contest.await_renewals(9);
  CHECK(count_of(first, "stopped_leading") == 0);
  CHECK(first.process().stop(SIGTERM) == 0);
  REQUIRE(eventually([&] { return count_of(second, "started_leading") == leases; }));

  std::map<std::string, Json> stopped;
  for (const Json& event : events_in(first.process().out())) {
    stopped[text_of(event, "lease")] = event["event"] == "stopped_leading" ? event : stopped[text_of(event, "lease")];
  }
  CHECK(std::ranges::all_of(events_in(second.process().out()), [&](const Json& event) {
    const Json& end = stopped.at(text_of(event, "lease"));
    return event["event"] != "started_leading" ||
           (end["reason"] == "released" && end["monotonic_ns"] < event["monotonic_ns"]);
  }));
}

TEST_CASE("a Role that names its Leases gets a watch for each", "[many]") {
  Contest contest;
  contest.grant(R"(["get", "create", "update", "list", "watch"])",
                Words{"x", "x1", "x2", "x3", "x4", "x5", "x6", "x7"});
  // With so long a period, only a watch can tell the follower of a release.
  const Setup setup{.user = "token: app-token",
                    .flags = more_names(8) + Words{"--lease-duration=3h", "--renew-deadline=2h", "--retry-period=1h"}};
  auto& first = contest.join(setup);
  REQUIRE(eventually([&] { return count_of(first, "started_leading") == 8; }));
  auto& second = contest.join(setup);
  REQUIRE(eventually([&] { return count_of(second, "new_leader") == 8; }));
  first.process().stop(SIGTERM);
  CHECK(eventually([&] { return count_of(second, "started_leading") == 8; }));
  CHECK(second.log().empty());
}

std::unique_ptr<Process> start_members(const Contest& contest, const Words& flags, const Setup& setup = {}) {
  return std::make_unique<Process>(Words{LEASEHOLD_COMMAND, "members", "--selector=app=x", "-o", "json",
                                         "--lease-duration=4s", "--renew-deadline=3s", "--retry-period=500ms",
                                         "--kubeconfig", contest.kubeconfig(setup)} +
                                   flags);
}

/// What it has printed, such as "a a,b ? a".
std::string views_of(const Process& process) {
  std::string views;
  for (const Json& event : events_in(process.out())) {
    std::string view = event["event"] == "unknown" ? "?" : "";
    for (const Json& identity : member(event, "members")) {
      view += (view.empty() ? "" : ",") + identity.get<std::string>();
    }
    views += (views.empty() ? "" : " ") + (view.empty() ? "-" : view);
  }
  return views;
}

void await_views(const Process& process, const std::string& views) {
  static_cast<void>(eventually([&] { return views_of(process).size() >= views.size(); }));
  REQUIRE(views_of(process) == views);
}

Json leases_in(const Contest& contest) { return ControlPlane::shared().must("GET", contest.leases())["items"]; }

TEST_CASE("members join, leave and expire, and a cut-off onlooker says unknown", "[members]") {
  Relay relay;
  const Contest contest;
  contest.grant(R"(["list", "watch", "delete"])");
  const auto onlooker =
      start_members(contest, {"--collect-after=1s"}, {.port = relay.port(), .user = "token: app-token"});
  await_views(*onlooker, "-");
  const auto b = start_members(contest, {"--join", "--id=b"});
  await_views(*onlooker, "- b");
  const auto a = start_members(contest, {"--join", "--id=Pod A"});
  await_views(*onlooker, "- b Pod A,b");

  relay.set(Relay::Mode::partitioned);
  await_views(*onlooker, "- b Pod A,b ?");
  const auto c = start_members(contest, {"--join", "--id=c"});
  REQUIRE(eventually([&] { return views_of(*c).ends_with("Pod A,b,c"); }));
  relay.set(Relay::Mode::passing);
  await_views(*onlooker, "- b Pod A,b ? Pod A,b,c");

  CHECK(a->stop(SIGTERM) == 0);
  CHECK(leases_in(contest).size() == 2);
  b->stop(SIGKILL);
  await_views(*onlooker, "- b Pod A,b ? Pod A,b,c b,c c");
  REQUIRE(eventually([&] { return leases_in(contest).size() == 1; }));

  ControlPlane::shared().must("DELETE", contest.leases() + "/" + text_of(leases_in(contest)[0]["metadata"], "name"));
  await_views(*onlooker, "- b Pod A,b ? Pod A,b,c b,c c - c");
  const auto twin = start_members(contest, {"--join", "--id=c"});
  CHECK(eventually([&] { return occurrences(c->err() + twin->err(), "renews this heartbeat's Lease too") == 2; }));
}

TEST_CASE("a long list is paged, and an expired watch brings no false departure", "[members]") {
  const Contest contest;
  for (int index = 0; index < 130; ++index) {
    const auto name = std::to_string(index);
    // Enough large ones that a page of the usual size is past the limit on a reply.
    const Json metadata{{"name", name},
                        {"labels", {{"app", "x"}}},
                        {"annotations", {{"a", std::string(index >= 100 ? 200'000 : 1, 'a')}}}};
    ControlPlane::shared().must(
        "POST", contest.leases(),
        Json{{"metadata", metadata}, {"spec", {{"holderIdentity", name}, {"leaseDurationSeconds", 3600}}}}.dump());
  }
  std::atomic<int> watches = 0;
  Relay relay{[&](std::string& request) {
    const bool expires = request.find("watch=1") != std::string::npos && ++watches < 3;
    return expires ? http_response(200, R"({"type":"ERROR","object":{"kind":"Status","code":410}})"
                                        "\n")
                   : "";
  }};
  relay.set(Relay::Mode::intercepting);
  const auto onlooker =
      start_members(contest, {"--lease-duration=3m", "--renew-deadline=2m", "--retry-period=20s"}, {relay.port()});
  REQUIRE(eventually([&] { return watches == 3; }));
  ControlPlane::shared().must("PATCH", contest.leases() + "/7", R"({"metadata":{"labels":{"app":"y"}}})");
  REQUIRE(eventually([&] { return events_in(onlooker->out()).size() == 2; }));
  CHECK(events_in(onlooker->out())[0]["members"].size() == 130);
  CHECK(events_in(onlooker->out())[1]["members"].size() == 129);
}

TEST_CASE("the API server's own identity Lease is a member, and shows in status", "[members]") {
  const Contest contest;
  const auto all = [] {
    return ControlPlane::shared().must("GET", "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases")["items"];
  };
  if (minor_version() < 26) {
    skip("API servers keep such Leases from Kubernetes 1.26");
    return;
  }
  REQUIRE(eventually([&] { return !all().empty(); }));
  const auto holder = text_of(all()[0]["spec"], "holderIdentity");
  const auto onlooker =
      start_members(contest, {"-n", "kube-system", "--selector=apiserver.kubernetes.io/identity=kube-apiserver"});
  await_views(*onlooker, holder);
  // It renews every 10 s, which is far longer than the onlooker's own duration.
  const Json renewed = all()[0]["spec"]["renewTime"];
  REQUIRE(eventually([&] { return all()[0]["spec"]["renewTime"] != renewed; }));
  CHECK(views_of(*onlooker) == holder);
  CHECK_THAT(must_run({LEASEHOLD_COMMAND, "status", "-n", "kube-system", "--kubeconfig", contest.kubeconfig()}),
             contains(holder));
}

}  // namespace
}  // namespace test
