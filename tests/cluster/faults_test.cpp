#include "catch.hpp"
#include "contest.hpp"
#include "fault_stories.hpp"
#include "relay.hpp"

#include <csignal>

namespace test {
namespace {

using Mode = Relay::Mode;

TEST_CASE("a leader that is cut off stops before its successor starts, and leads again later", "[faults]") {
  Contest contest;
  check_partition(contest);
}

TEST_CASE("connections that go silent cost neither the term nor the succession", "[faults]") {
  Contest contest;
  check_silent_connections(contest);
}

TEST_CASE("slow replies cost neither the term nor many connections", "[faults]") {
  Contest contest;
  check_slow_replies(contest);
}

TEST_CASE("a paused leader knows on waking, with no help from the network", "[faults]") {
  Contest contest;
  check_pause(contest);
}

TEST_CASE("wall clocks that step by an hour change nothing", "[faults]") {
  Contest contest;
  check_clock_steps(contest);
}

TEST_CASE("a watch that has expired is replaced", "[restarts]") {
  // A server remembers no version from before its start.
  ControlPlane::shared().kill_api_server();
  ControlPlane::shared().start_api_server();
  std::atomic<int> watches = 0;
  Relay relay{[&](std::string& request) {
    // The real server then answers 410.
    if (const auto at = request.find("resourceVersion="); at != std::string::npos && ++watches == 1) {
      request.replace(at, request.find('&', at) - at, "resourceVersion=1");
    }
    return "";
  }};
  relay.set(Mode::intercepting);
  Contest contest;
  // With so long a Lease, only a working watch can tell the follower of the release.
  auto& first = contest.join_as_leader({.flags = {"--lease-duration=1h"}});
  auto& second = contest.join_as_follower({relay.port()});
  REQUIRE(eventually([&] { return watches == 2; }));
  first.process().stop(SIGTERM);
  second.await_leading();
  CHECK(second.log().empty());
}

TEST_CASE("a gateway's nonsense says nothing about the Lease", "[faults]") {
  const std::array answers{http_response(404, "<html>Not Found</html>"),
                           http_response(200, "<html>Log in</html>"),
                           http_response(502, "<html>Bad Gateway</html>"),
                           http_response(200, "{}"),
                           http_response(200, R"({"kind":"Lease","metadata":{"name":"x"},"spec":{"holderId)"),
                           http_response(200, std::string(100, ' ')).substr(0, 50)};
  std::atomic<std::size_t> asked = 0;
  Relay relay{[&](std::string&) { return answers.at(asked++ % answers.size()); }};
  Contest contest;
  const Setup patient{.port = relay.port(), .flags = {"--lease-duration=40s", "--renew-deadline=30s"}};
  auto& leader = contest.join_as_leader(patient);
  auto& follower = contest.join_as_follower(patient);
  relay.set(Mode::intercepting);
  REQUIRE(eventually([&] { return asked > 6 * answers.size(); }));
  relay.set(Mode::passing);
  leader.await_log("the trouble has cleared");
  follower.await_log("the trouble has cleared");
  CHECK_THAT(leader.log() + follower.log(), contains("gateway") && !contains("<html>"));
  CHECK(contest.checked_terms() == 1);
  CHECK(leader.leading());
}

TEST_CASE("a leader that is throttled keeps its term", "[faults]") {
  Contest contest;
  contest.grant_user("app");
  auto& leader =
      contest.join_as_leader({.user = "token: app-token", .flags = {"--lease-duration=40s", "--renew-deadline=30s"}});
  // Writes whose bodies never come fill the server's seats.
  std::vector<std::unique_ptr<Peer>> hogs;
  for (int count = 0; count < 2 * ControlPlane::most_writes_in_flight; ++count) {
    hogs.push_back(Peer::dial(ControlPlane::shared().port()));
    REQUIRE(hogs.back()->connect_tls());
    hogs.back()->write("PUT " + contest.leases() +
                       "/y HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer app-token\r\n"
                       "Content-Type: application/json\r\nContent-Length: 9\r\n\r\n{");
  }
  leader.await_log("throttling requests (429)");
  hogs.clear();
  leader.await_log("the trouble has cleared");
  CHECK(contest.checked_terms() == 1);
  CHECK(leader.leading());
}

TEST_CASE("in a terminating namespace the term goes on until the Lease is gone", "[faults]") {
  Contest contest;
  auto& leader = contest.join_as_leader();
  ControlPlane::shared().must("DELETE", "/api/v1/namespaces/" + contest.name());
  contest.await_renewals(3);
  CHECK(leader.leading());
  contest.delete_lease();
  leader.await_log("is being deleted");
  CHECK_FALSE(leader.leading());
  CHECK(leader.process().stop(SIGTERM) == 0);
}

TEST_CASE("a restart of the API server or of etcd costs no term", "[restarts]") {
  auto& plane = ControlPlane::shared();
  Contest contest;
  const Setup patient{.flags = {"--lease-duration=3m", "--renew-deadline=2m"}};
  auto& first = contest.join_as_leader(patient);
  auto& second = contest.join_as_follower(patient);
  SECTION("the API server") {
    plane.kill_api_server();
    first.await_log("Check the address");
    plane.start_api_server();
  }
  SECTION("etcd") {
    plane.kill_etcd();
    plane.start_etcd();
  }
  contest.await_renewals(4);
  CHECK(contest.checked_terms() == 1);
  first.process().stop(SIGTERM);
  REQUIRE(eventually([&] { return second.leading(); }, 90s));
  CHECK(contest.checked_terms() == 2);
}

TEST_CASE("after etcd is restored from an older snapshot, the election goes on", "[restarts]") {
  auto& plane = ControlPlane::shared();
  Contest contest;
  contest.join_as_leader().process().stop(SIGTERM);
  plane.save_snapshot();
  for (int count = 0; count < 200; ++count) {
    contest.patch_lease(R"({"metadata":{"labels":{"count":")" + std::to_string(count) + "\"}}}");
  }
  auto& first = contest.join_as_leader();
  auto& second = contest.join_as_follower();

  plane.kill_api_server();
  plane.kill_etcd();
  first.await_log("deadline_passed");
  plane.restore_snapshot();
  plane.start_etcd();
  plane.start_api_server();

  REQUIRE(eventually([&] { return first.leading() || second.leading(); }));
  auto& leader = first.leading() ? first : second;
  auto& follower = first.leading() ? second : first;
  CHECK(leader.terms().back().token < first.terms().front().token);
  contest.await_renewals();
  leader.process().stop(SIGTERM);
  follower.await_leading();
  CHECK(contest.checked_terms(false) == 4);
}

}  // namespace
}  // namespace test
