// Priority and step-down, on any cluster.

#include "catch.hpp"
#include "contest.hpp"

#include <csignal>

namespace test {
namespace {

Setup with_priority(int priority) { return {.flags = {"--priority", std::to_string(priority)}}; }

Finished step_down(const Contest& contest, const Words& flags = {}) {
  return run(Words{LEASEHOLD_COMMAND, "step-down", "--name=x", "--kubeconfig", contest.kubeconfig()} + flags);
}

bool is_named(const Contest& contest, const Contender& replica) {
  return text_of(member(contest.lease()["metadata"], "annotations"), "leasehold/successor").find(replica.identity()) !=
         std::string::npos;
}

TEST_CASE("a higher priority takes over, an equal does not, and after a crash the best survivor leads", "[choosing]") {
  Contest contest;
  auto& low = contest.join_as_leader(with_priority(1));
  contest.join_as_follower();
  auto& high = contest.join_as_follower(with_priority(5));
  high.await_leading();
  CHECK(low.terms().at(0).reason == "yielded");

  auto& equal = contest.join_as_follower(with_priority(5));
  REQUIRE(eventually([&] { return is_named(contest, equal); }));
  contest.await_renewals(2);
  CHECK(contest.checked_terms() == 2);
  high.freeze(SIGKILL);
  equal.await_leading();
  CHECK(contest.checked_terms() == 3);

  REQUIRE(eventually([&] { return is_named(contest, low); }));
  low.process().stop(SIGTERM);
  CHECK_FALSE(is_named(contest, low));
}

TEST_CASE("a replica that keeps crashing unseats nobody", "[choosing]") {
  Contest contest;
  contest.join_as_leader();
  for (int life = 0; life < 6; ++life) {
    auto& unstable = contest.join_as_follower(with_priority(9), "unstable");
    contest.await_renewals(2);
    unstable.freeze(SIGKILL);
  }
  CHECK(contest.checked_terms() == 1);
}

TEST_CASE("step-down hands over, and reports who leads", "[choosing]") {
  Contest contest;
  auto& first = contest.join_as_leader(with_priority(1));
  contest.join_as_follower();
  auto& third = contest.join_as_follower();

  const auto named = step_down(contest, {"--to", third.identity()});
  CHECK(named.code == 0);
  CHECK(named.out == "\"replica-2\" leads now, after \"replica-0\"\n");
  CHECK_THAT(named.err, contains("\"replica-0\" has a higher priority (1 against 0)"));
  first.await_leading();
  CHECK(step_down(contest, {"--to", first.identity()}).out == "\"replica-0\" leads already\n");

  third.process().stop(SIGTERM);
  SECTION("to any other") {
    const auto any = step_down(contest, {"-o", "json"});
    CHECK(any.code == 0);
    CHECK(any.out == "{\"previous\":\"replica-0\",\"leader\":\"replica-1\"}\n");
  }
  SECTION("to one that is absent") {
    const auto absent = step_down(contest, {"--to", "absent"});
    CHECK(absent.code == 1);
    CHECK_THAT(absent.out, contains("\"replica-1\" leads now"));
    CHECK_THAT(absent.err, contains("\"absent\" never took the Lease"));
  }
  CHECK(eventually([&] { return contest.checked_terms() >= 4; }));
}

TEST_CASE("step-down says when there is nobody to ask", "[choosing]") {
  Contest contest;
  CHECK_THAT(step_down(contest).err, contains("there is no Lease"));
  contest.create_lease("{}");
  CHECK_THAT(step_down(contest).err, contains("nobody holds"));
  contest.join_as_leader().freeze(SIGKILL);
  CHECK_THAT(step_down(contest, {"--timeout=1s"}).err, contains("no new term began within 1s"));

  // As client-go takes a Lease over: the mark stays, under another acquireTime.
  contest.patch_lease(R"({"spec":{"holderIdentity":"go","acquireTime":"2030-01-01T00:00:00.000000Z"}})");
  const auto before = contest.lease();
  const auto refused = step_down(contest);
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, contains("client-go, which cannot be asked"));
  CHECK(contest.lease() == before);
}

}  // namespace
}  // namespace test
