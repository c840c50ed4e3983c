#include "catch.hpp"
#include "contest.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <csignal>

namespace test {
namespace {

using leasehold::detail::to_text;

Moment now() { return std::chrono::steady_clock::now(); }

std::string wall_time(std::chrono::hours offset) {
  return leasehold::detail::format_time(
      std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now() + offset));
}

TEST_CASE("of replicas that start together one leads, and all know which", "[election]") {
  Contest contest;
  const std::array replicas{&contest.join(), &contest.join(), &contest.join(), &contest.join()};
  contest.await_renewals();
  CHECK(contest.checked_terms() == 1);
  for (const auto* replica : replicas) {
    CHECK(replica->leader() == contest.holder());
    CHECK(replica->log().empty());
  }
}

TEST_CASE("a leader that is stopped releases, and one that is killed is waited out", "[election]") {
  Contest contest;
  // So long that only a release can explain a hand-over.
  auto& first = contest.join_as_leader({.flags = {"--lease-duration=1h"}});
  auto& second = contest.join_as_follower();
  CHECK(first.process().stop(SIGTERM) == 0);
  CHECK(first.terms().at(0).reason == "released");
  second.await_leading();

  auto& third = contest.join_as_follower();
  const auto before_last_renewal = now();
  contest.await_renewals(2);
  second.freeze(SIGKILL);
  third.await_leading();
  CHECK(third.terms().at(0).start >= before_last_renewal + Contest::lease_duration);

  CHECK(third.process().stop(SIGINT) == 0);
  CHECK(contest.checked_terms() == 3);
  const Json lease = contest.lease();
  CHECK(lease["spec"].at("holderIdentity").get<std::string>().empty());
  CHECK(lease["spec"].at("leaseTransitions") == 2);
  CHECK_THAT(to_text(member(lease["metadata"], "annotations")), !contains("leasehold/holder"));
}

TEST_CASE("of twins one leads, and the other warns", "[election]") {
  Contest contest;
  auto& twin = contest.join_as_follower({}, contest.join_as_leader().identity());
  twin.await_log("another process holds the Lease under this replica's identity");
  CHECK(twin.process().stop(SIGTERM) == 0);
  contest.await_renewals(2);
  CHECK(contest.checked_terms() == 1);
}

TEST_CASE("what others put on the Lease is kept, and a finalizer does not stop the election", "[election]") {
  Contest contest;
  contest.create_lease("{}", R"(,"labels":{"team":"a"},"annotations":{"note":"b"},"finalizers":["example.com/keep"],
    "ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"p","uid":"1"}])");
  auto& first = contest.join_as_leader();
  auto& second = contest.join_as_follower();
  contest.patch_lease(R"({"metadata":{"labels":{"later":"c"}}})");
  contest.delete_lease();
  contest.await_renewals(2);
  first.process().stop(SIGTERM);
  second.await_leading();

  const Json metadata = contest.lease()["metadata"];
  CHECK(to_text(metadata["labels"]) == R"({"later":"c","team":"a"})");
  CHECK(metadata["annotations"].at("note") == "b");
  CHECK(metadata["finalizers"].size() + metadata["ownerReferences"].size() == 2);
  CHECK(metadata.contains("deletionTimestamp"));
  CHECK(contest.checked_terms() == 2);

  contest.patch_lease(R"({"metadata":{"finalizers":null}})");
  CHECK(eventually([&] { return second.terms().size() == 2; }));
  CHECK(second.terms().at(0).reason == "lease_deleted");
}

TEST_CASE("records that other clients write are waited out for just their duration", "[election]") {
  struct Case {
    std::string spec;
    std::chrono::seconds least_wait;
    int transitions;
  };
  const std::string held = R"({"holderIdentity":"other",)";
  const std::array cases{
      Case{"null", 0s, 0},
      Case{R"({"holderIdentity":null,"acquireTime":null,"renewTime":null,"leaseDurationSeconds":3600})", 0s, 0},
      Case{R"({"holderIdentity":"other"})", 4s, 1},
      Case{held + R"("leaseDurationSeconds":6,"renewTime":")" + wall_time(0h) + "\"}", 6s, 1},
      Case{held + R"("leaseDurationSeconds":2,"renewTime":")" + wall_time(1h) + "\"}", 2s, 1},
      Case{held + R"("leaseDurationSeconds":2,"renewTime":")" + wall_time(-1h) + "\"}", 2s, 1},
      Case{held + R"("leaseDurationSeconds":1,"leaseTransitions":2147483647})", 1s, 2147483647}};
  std::array<Contest, cases.size()> contests;
  Contest endless;
  endless.create_lease(held + R"("leaseDurationSeconds":2147483647})");
  const auto& waiting = endless.join_as_follower();

  const auto began = now();
  std::vector<const Contender*> replicas;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    contests.at(index).create_lease(cases.at(index).spec);
    replicas.push_back(&contests.at(index).join());
  }
  for (std::size_t index = 0; index < cases.size(); ++index) {
    CAPTURE(cases.at(index).spec);
    replicas[index]->await_leading();
    CHECK(replicas[index]->terms().at(0).start >= began + cases.at(index).least_wait);
    CHECK(contests.at(index).lease()["spec"]["leaseTransitions"] == cases.at(index).transitions);
  }
  CHECK(waiting.terms().empty());
}

TEST_CASE("leadership passes to and from kube-scheduler", "[election]") {
  Contest contest;
  if (!have_program("kube-scheduler")) {
    return;
  }
  auto& first = contest.join_as_leader();
  Process scheduler{{"kube-scheduler", "--secure-port=0", "--kubeconfig=" + contest.kubeconfig(),
                     "--leader-elect-resource-namespace=" + contest.name(), "--leader-elect-resource-name=x",
                     "--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=3s",
                     "--leader-elect-retry-period=500ms"}};
  const auto scheduler_said = [&](const char* words) {
    return leasehold::detail::lower_case(scheduler.err()).find(words) != std::string::npos;
  };
  REQUIRE(eventually([&] { return scheduler_said("attempting to acquire"); }));
  contest.await_renewals(12);
  CHECK_FALSE(scheduler_said("successfully acquired"));
  first.process().stop(SIGTERM);
  REQUIRE(eventually([&] { return scheduler_said("successfully acquired"); }));

  auto& second = contest.join_as_follower();
  contest.await_renewals(12);
  CHECK(second.terms().empty());
  scheduler.stop(SIGKILL);
  second.await_leading();
  CHECK(contest.checked_terms() == 2);
  CHECK(contest.lease()["spec"]["leaseTransitions"] == 2);
}

TEST_CASE("the command's text output is readable", "[election]") {
  Contest contest;
  auto& replica = contest.join({.flags = {"--output", "text"}}, "pod-a");
  REQUIRE(eventually([&] { return occurrences(replica.process().out(), "\n") == 2; }));
  replica.process().stop(SIGTERM);
  CHECK_THAT(replica.process().out(), contains("  the leader is \"pod-a\"\n") &&
                                          contains("  started leading as \"pod-a\", with token ") &&
                                          contains("  stopped leading: releasing the Lease\n"));
}

TEST_CASE("a command that cannot print gives the Lease up", "[election]") {
  const Contest contest;
  const auto finished =
      run({"sh", "-c", R"("$0" elect --name x --kubeconfig "$1" >/dev/full)", LEASEHOLD_COMMAND, contest.kubeconfig()});
  CHECK(finished.code == 1);
  CHECK(contest.lease()["spec"].at("holderIdentity").get<std::string>().empty());
}

TEST_CASE("the minimal example leads until it is stopped", "[election]") {
  const Contest contest;
  Process example{{LEASEHOLD_EXAMPLES "/minimal"}, {"KUBECONFIG=" + contest.kubeconfig()}};
  REQUIRE(eventually([&] { return example.err().starts_with("leading, token "); }));
  CHECK(example.stop(SIGTERM) == 0);
  CHECK_THAT(example.err(), contains("stopped: released"));
}

}  // namespace
}  // namespace test
