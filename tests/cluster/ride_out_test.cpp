// Rules 35 to 38 with real processes and servers, on loopback.

#include <leasehold/clock.hpp>

#include "catch.hpp"
#include "contest.hpp"
#include "nomad_cluster.hpp"
#include "relay.hpp"
#include "shard_processes.hpp"
#include "socket_client.hpp"

#include <atomic>
#include <csignal>
#include <future>

namespace test {
namespace {

const Words riding{"--ride-out=1h"};  // NOLINT(bugprone-throwing-static-initialization,cert-err58-cpp)

void await_deputies(Process& holder, const Words& identities) {
  REQUIRE(eventually([&] {
    Words named;
    for (const Json& event : events_in(holder.out())) {
      named = event["event"] == "deputies" ? event["identities"].get<Words>() : named;
    }
    return named == identities;
  }));
}

void check_ride(Arena& arena, Relay::Mode outage) {
  Relay relay{arena.server_port()};
  auto& leader = arena.lead(relay.port(), riding + Words{"--", "sleep", "1000"});
  auto& first = arena.follow(relay.port(), riding);
  auto& second = arena.follow(relay.port(), riding);
  await_deputies(leader.process(), {first.identity(), second.identity()});

  relay.set(outage);
  leader.await_log("leading on the promises of");
  // It can go only by saying goodbye, which takes longer than the term would have lasted.
  CHECK(first.process().stop(SIGTERM) == 0);
  relay.set(Relay::Mode::passing);
  leader.await_log("no longer leading on promises");
  await_deputies(leader.process(), {second.identity()});
  CHECK(leader.leading());

  // The Lease states 80 minutes, so only the deputy's release can explain a successor.
  CHECK(arena.spec()["leaseDurationSeconds"] == 4800);
  leader.freeze(SIGKILL);
  second.await_leading();
  CHECK(arena.checked_terms() == 2);
}

TEST_CASE("a command runs through an outage of the API server, and a deputy replaces it", "[ride-out]") {
  Contest contest;
  check_ride(contest, Relay::Mode::partitioned);
}

TEST_CASE("a command runs through an outage of Nomad, and a deputy replaces it", "[ride-out]") {
  NomadContest contest;
  check_ride(contest, Relay::Mode::refusing);
}

TEST_CASE("a sidecar tells its client of each promise, and watch calls a deputy's release an expiry", "[ride-out]") {
  Contest contest;
  Relay relay{contest.server_port()};
  auto& sidecar = contest.join({.port = relay.port(), .flags = riding + Words{"--socket", contest.files() / "socket"}});
  SocketClient client{contest.files() / "socket"};
  client.await("started_leading");
  // It reads all along, as a client must, until it has a deadline that was sent after `then`.
  std::atomic<std::int64_t> then = INT64_MAX;
  auto later_line = std::async(std::launch::async, [&] {
    Json line = client.await("extended");
    while (line["now_boottime_ns"] < then.load()) {
      line = client.await("extended");
    }
    return line;
  });
  auto& deputy = contest.follow(relay.port(), riding);
  await_deputies(sidecar.process(), {deputy.identity()});
  const Process watch{{LEASEHOLD_COMMAND, "watch", "--output=json", "--kubeconfig", contest.kubeconfig()}};

  relay.set(Relay::Mode::refusing);
  sidecar.await_log("leading on the promises of");
  then = leasehold::Clock::system()->elapsed().time_since_epoch().count();
  CHECK(later_line.get()["until_boottime_ns"] > then.load());

  REQUIRE(eventually([&] { return occurrences(watch.out(), "watching") > 0; }));
  sidecar.freeze(SIGKILL);
  relay.set(Relay::Mode::passing);
  REQUIRE(eventually([&] { return occurrences(watch.out(), "term_ended") > 0; }));
  CHECK_THAT(watch.out(), contains(R"("reason":"expired")"));
}

TEST_CASE("no shard moves while the API server is restarted", "[ride-out]") {
  const Contest contest;
  ShardProcesses group{9, riding + Words{"--name=x", "--kubeconfig", contest.kubeconfig(), "--lease-duration=4s",
                                         "--renew-deadline=3s", "--retry-period=500ms"}};
  auto& first = group.join();
  auto& second = group.join();
  auto& third = group.join();
  await_deputies(first.process, {second.identity, third.identity});
  await_deputies(second.process, {first.identity, third.identity});
  await_deputies(third.process, {first.identity, second.identity});
  REQUIRE(eventually([&] { return group.is_spread_over(3); }));
  const auto all_log = [&](const char* text) {
    return eventually([&] {
      return std::ranges::all_of(group.members(),
                                 [&](auto& each) { return occurrences(each.process.err(), text) > 0; });
    });
  };

  ControlPlane::shared().kill_api_server();
  const bool rode = all_log("leading on the promises of");
  ControlPlane::shared().start_api_server();
  REQUIRE(rode);
  REQUIRE(all_log("no longer leading on promises"));
  for (auto& member : group.members()) {
    CHECK_THAT(member.process.err(), !contains("the session has ended"));
  }

  third.freeze(SIGSTOP);
  REQUIRE(eventually([&] { return group.is_spread_over(2); }));
  CHECK(group.violations() == 0);
}

TEST_CASE("status and doctor show the deputies, and a long wait", "[ride-out]") {
  Contest contest;
  const auto ask = [&](const Words& words) {
    return run(Words{LEASEHOLD_COMMAND} + words + Words{"--name=x", "--kubeconfig", contest.kubeconfig()});
  };
  auto& leader = contest.lead(0, riding);
  CHECK_THAT(ask({"doctor"}).out, contains("no other replica has offered itself"));
  auto& deputy = contest.follow(0, riding);
  await_deputies(leader.process(), {deputy.identity()});
  CHECK_THAT(ask({"status"}).out, contains("DEPUTIES") && contains(deputy.identity()) && !contains("long wait"));
  CHECK_THAT(ask(Words{"doctor"} + riding).out,
             contains("each holder had one") && contains("only replicas on this machine"));
  const auto elsewhere = ask(Words{"doctor", "--peer-address=192.0.2.1"} + riding);
  CHECK(elsewhere.code == 1);
  CHECK_THAT(elsewhere.out, contains("Give an address of this machine"));

  deputy.freeze(SIGKILL);
  leader.freeze(SIGKILL);
  REQUIRE(eventually([&] { return occurrences(ask({"status"}).out, "A long wait is running") == 1; }));
  const Json shown = events_in(ask({"status", "--output=json"}).out).at(0);
  CHECK(shown["leases"][0]["deputies"] == Json{deputy.identity()});
  CHECK(shown["recipes"][0]["long_wait_until"] > shown["leases"][0]["renew_time"]);
}

TEST_CASE("flags for a ride-out that cannot work are refused before anything is sent", "[ride-out]") {
  const auto [flags, cure] = GENERATE(table<Words, std::string>({
      {{"--ride-out=10s"}, "--ride-out (10s) is not longer than --renew-deadline (10s)"},
      {{"--ride-out=10"}, "Give it a unit"},
      {{"--peer-address=:7946"}, "--ride-out"},
      {{"--ride-out=1m", "--peer-address=my-host"}, "Write it as in 10.0.0.7"},
      {{"--ride-out=1m", "--coordinated", "--binary-version=1.0.0"}, "the server judges expiry"},
  }));
  const auto refused = run(Words{LEASEHOLD_COMMAND, "elect", "--name=x", "--kubeconfig=/dev/null"} + flags);
  CHECK(refused.code == 2);
  CHECK_THAT(refused.err, contains(cure));
}

}  // namespace
}  // namespace test
