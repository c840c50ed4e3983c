// Coordinated election, on Kubernetes 1.31 or later.

#include <leasehold/kubernetes/lease_directory.hpp>

#include "catch.hpp"
#include "contest.hpp"
#include "lock_driver.hpp"
#include "support/strings.hpp"

#include <csignal>

namespace test {
namespace {

std::string api_version(int minor) {
  if (minor >= 33) {
    return "v1beta1";
  }
  return minor == 32 ? "v1alpha2" : "v1alpha1";
}

Words serving_candidates(int minor = minor_version()) {
  return {"--runtime-config=coordination.k8s.io/" + api_version(minor) + "=true"};
}

Words electing(int minor = minor_version()) {
  return serving_candidates(minor) + Words{"--feature-gates=CoordinatedLeaderElection=true"};
}

/// Returns false, with a warning, on a release that has no such feature.
bool use_server(const std::function<Words(int)>& flags) {
  auto& plane = ControlPlane::shared();
  if (minor_version() < 31) {
    skip("coordinated election needs Kubernetes 1.31");
    return false;
  }
  plane.reconfigure(flags(minor_version()));
  return true;
}

Setup at_version(const std::string& version, const Words& flags = {}) {
  return {.flags = Words{"--coordinated", "--binary-version", version} + flags};
}

std::vector<leasehold::LeaseCandidate> candidates_in(const Contest& contest) {
  boost::asio::io_context io;
  leasehold::LeaseDirectory lease{{io.get_executor(), ControlPlane::shared().admin_config()},
                                  {.namespace_name = contest.name(), .name = "x"}};
  std::optional<std::vector<leasehold::LeaseCandidate>> found;
  const auto operation = lease.list_candidates({30s}, [&](auto result) { found = std::get<0>(std::move(result)); });
  run_until(io, [&] { return found.has_value(); });
  return *found;
}

Finished command(const Contest& contest, const Words& words) {
  return run(Words{LEASEHOLD_COMMAND} + words + Words{"--name=x", "--kubeconfig", contest.kubeconfig()});
}

TEST_CASE("equal candidates that start together keep one term", "[coordinated][ties]") {
  if (!use_server(electing)) {
    return;
  }
  // The server sees a tie anew at each renewal.
  const auto seconds =
      leasehold::detail::parse_integer<int>(leasehold::detail::environment("TIE_SECONDS")).value_or(10);
  Contest contest;
  const std::array replicas{&contest.join(at_version("1.0.0")), &contest.join(at_version("1.0.0")),
                            &contest.join(at_version("1.0.0"))};
  const auto leader = [&] { return std::ranges::find_if(replicas, &Contender::leading); };
  REQUIRE(eventually([&] { return leader() != replicas.end(); }));
  for (int passed = 0; passed < seconds; passed += 5) {
    contest.await_renewals(10);
  }
  REQUIRE(contest.checked_terms() == 1);
  CHECK_FALSE(contest.spec().contains("preferredHolder"));

  // The other two have registered again together, and so tie in their turn.
  (*leader())->process().stop(SIGTERM);
  contest.await_renewals(14);
  CHECK(contest.checked_terms() == 2);
}

TEST_CASE("the oldest version leads, through a yield, a release and a crash", "[coordinated]") {
  if (!use_server(electing)) {
    return;
  }
  Contest contest;
  // As Git declares it. The server would crash on this, if a candidate came first.
  contest.create_lease("{}");
  auto& newest = contest.join_as_leader(at_version("1.4.0"));
  auto& newer = contest.join_as_follower(at_version("1.5.0", {"--emulation-version=1.3.0"}));
  newer.await_leading();
  CHECK(newest.terms().at(0).reason == "yielded");
  auto& oldest = contest.join_as_follower(at_version("1.2.0"));
  oldest.await_leading();
  CHECK_THAT(command(contest, {"step-down"}).err, contains("the API server chooses"));
  CHECK(command(contest, {"doctor", "--coordinated"}).code == 0);

  CHECK(oldest.process().stop(SIGTERM) == 0);
  newer.await_leading();
  CHECK(candidates_in(contest).size() == 2);
  newer.freeze(SIGKILL);
  newest.await_leading();
  CHECK(contest.checked_terms() == 5);
  const auto logs = newest.log() + newer.log() + oldest.log();
  CAPTURE(logs);
  CHECK(logs.empty());

  const auto standing = candidates_in(contest).at(0);
  CHECK(standing.name == newest.identity());
  CHECK(standing.emulation_version == "1.4.0");
  CHECK(standing.strategy == leasehold::LeaseCandidate::oldest_emulation_version);
  CHECK((standing.ping_time && standing.renew_time > standing.ping_time));
}

TEST_CASE("a candidate comes back when it is deleted, and after a crash under the same name", "[coordinated]") {
  if (!use_server(electing)) {
    return;
  }
  Contest contest;
  auto& first = contest.join_as_leader(at_version("1.2.0"));
  ControlPlane::shared().must("DELETE", "/apis/coordination.k8s.io/" + api_version(minor_version()) + "/namespaces/" +
                                            contest.name() + "/leasecandidates/" + first.identity());
  REQUIRE(eventually([&] { return candidates_in(contest).size() == 1; }));
  first.freeze(SIGKILL);
  contest.join(at_version("1.3.0"), first.identity()).await_leading();
  CHECK(candidates_in(contest).at(0).binary_version == "1.3.0");

  auto& elsewhere = contest.join({.flags = at_version("1.3.0").flags, .lease = "y"}, first.identity());
  elsewhere.await_log("stands for the Lease \"x\" already");
  elsewhere.process().stop(SIGTERM);
  CHECK(candidates_in(contest).size() == 1);
  CHECK(contest.checked_terms() == 2);
}

TEST_CASE("a grant over a holder whose clock is slow makes no second leader", "[coordinated]") {
  if (!use_server(electing)) {
    return;
  }
  Contest contest;
  contest.files().write("wall-offset", "-3600");
  auto& slow = contest.join_as_leader(
      {.flags = {"--lease-duration=8s", "--renew-deadline=7s"}, .environment = preloading(contest.files())});
  slow.freeze(SIGSTOP);
  auto& chosen = contest.join_as_leader(at_version("1.2.0"));
  CHECK(chosen.terms().at(0).start >= slow.terms().at(0).start + 8s);
}

TEST_CASE("an election is shared with a coordinated kube-scheduler", "[coordinated]") {
  if (!use_server(electing) || !have_program("kube-scheduler")) {
    return;
  }
  // The scheduler stands only in kube-system, and only for a Lease of its own name.
  Contest contest;
  const auto there = [](const std::string& version) {
    return Setup{.flags = at_version(version, {"-n", "kube-system"}).flags, .lease = "kube-scheduler"};
  };
  auto& newer = contest.join_as_leader(there("9.0.0"));
  Process scheduler{{"kube-scheduler", "--secure-port=0", "--kubeconfig=" + contest.kubeconfig(),
                     "--feature-gates=CoordinatedLeaderElection=true", "--leader-elect-lease-duration=5s",
                     "--leader-elect-renew-deadline=3s", "--leader-elect-retry-period=500ms"}};
  const auto scheduler_said = [&](const char* words) {
    return leasehold::detail::lower_case(scheduler.err()).find(words) != std::string::npos;
  };
  REQUIRE(eventually([&] { return scheduler_said("successfully acquired"); }));
  CHECK(newer.terms().at(0).reason == "yielded");

  auto& older = contest.join_as_leader(there("1.0.0"));
  CHECK((scheduler_said("failed to renew") || scheduler_said("leaderelection lost")));
  CHECK(older.process().stop(SIGTERM) == 0);
  newer.await_leading();
  CHECK(contest.checked_terms() == 3);
}

TEST_CASE("the rolling upgrade example lets the old version lead while it lasts", "[coordinated]") {
  if (!use_server(electing)) {
    return;
  }
  const Contest contest;
  const Words environment{"KUBECONFIG=" + contest.kubeconfig()};
  const Process next{{LEASEHOLD_EXAMPLES "/rolling_upgrade", "2.0.0"}, environment};
  REQUIRE(eventually([&] { return next.err() == "2.0.0 leads\n"; }));
  Process old{{LEASEHOLD_EXAMPLES "/rolling_upgrade", "1.0.0"}, environment};
  REQUIRE(eventually([&] { return old.err() == "1.0.0 leads\n"; }));
  CHECK(old.stop(SIGTERM) == 0);
  CHECK(eventually([&] { return next.err() == "2.0.0 leads\n2.0.0 yielded\n2.0.0 leads\n"; }));
}

TEST_CASE("where no election is held that is said once, and a replica may fall back until one is", "[uncoordinated]") {
  auto& plane = ControlPlane::shared();
  const bool api_is_served = GENERATE(false, true);
  if (api_is_served && !use_server(serving_candidates)) {
    return;
  }
  if (!api_is_served) {
    plane.reconfigure({});
  }
  const std::string cause = api_is_served ? "but runs no election" : "does not serve LeaseCandidates";
  const Words patient{"--lease-duration=3m", "--renew-deadline=2m"};
  Contest contest;
  auto& waiting = contest.join(at_version("1.0.0", patient));
  waiting.await_log(cause);
  CHECK_THAT(command(contest, {"doctor", "--coordinated"}).out, contains(cause));
  auto& fallen_back = contest.join_as_leader(at_version("2.0.0", patient + Words{"--fall-back"}));
  contest.await_renewals(2);
  CHECK_THAT(waiting.log(), contains("--feature-gates=CoordinatedLeaderElection=true") && contains("--runtime-config"));
  CHECK(occurrences(waiting.log(), "\n") == 1);
  CHECK_THAT(fallen_back.log(), contains("falling back"));

  if (api_is_served) {
    plane.reconfigure(electing());
    waiting.await_leading();
    CHECK(fallen_back.terms().at(0).reason == "yielded");
    plane.reconfigure(serving_candidates());  // The Lease keeps its strategy, which proves nothing.
    CHECK_THAT(command(contest, {"doctor", "--coordinated"}).out, contains(cause));
  }
  CHECK(contest.checked_terms() == (api_is_served ? 2 : 1));
}

TEST_CASE("candidates follow a server that is upgraded under them", "[upgrade]") {
  const auto older = leasehold::detail::environment("OLDER_KUBE_APISERVER");
  auto& plane = ControlPlane::shared();
  if (older.empty() || minor_version(older) >= minor_version()) {
    skip("OLDER_KUBE_APISERVER does not name an older server that serves LeaseCandidates");
    return;
  }
  plane.start_afresh(older, electing(minor_version(older)));
  const Words patient{"--lease-duration=3m", "--renew-deadline=2m"};
  Contest contest;
  auto& first = contest.join_as_leader(at_version("1.0.0", patient));
  auto& second = contest.join_as_follower(at_version("2.0.0", patient));
  REQUIRE(eventually([&] { return candidates_in(contest).size() == 2; }));

  plane.reconfigure(electing());
  contest.await_renewals(4);
  CHECK(contest.checked_terms() == 1);
  CHECK(first.process().stop(SIGTERM) == 0);
  second.await_leading();
  CHECK(candidates_in(contest).size() == 1);
}

}  // namespace
}  // namespace test
