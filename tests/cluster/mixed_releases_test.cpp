// Release 0.2.0 and this build as replicas of one Lease. ./dev test builds the former, and names it in LEASEHOLD_0_2_0.

#include "catch.hpp"
#include "contest.hpp"
#include "file_contest.hpp"
#include "nomad_cluster.hpp"
#include "shard_processes.hpp"
#include "support/strings.hpp"

#include <csignal>

namespace test {
namespace {

/// How a command that is no replica finds the Lease.
struct LeaseAddress {
  Words flags;
  Words environment{};
};

/// Each kind of change goes from a replica of `one` program to a replica of the `other`.
void check_mixed_releases(Arena& contest, const LeaseAddress& lease, const std::string& one, const std::string& other) {
  const auto join = [&](const std::string& program, const Words& flags = {}) -> Contender& {
    contest.use_program(program);
    return contest.follow(0, flags);
  };
  // So long that only a release can explain a hand-over.
  const Words lasting{"--lease-duration=1h", "--renew-deadline=50m"};

  auto& stopped = join(one, lasting);
  stopped.await_leading();
  auto& successor = join(other, lasting);
  CHECK(stopped.process().stop(SIGTERM) == 0);
  successor.await_leading();
  CHECK(stopped.terms().at(0).reason == "released");
  successor.process().stop(SIGTERM);

  auto& crashing = join(one);
  crashing.await_leading();
  auto& low = join(other, lasting);
  const auto before_last_renewal = std::chrono::steady_clock::now();
  contest.await_renewals(2);
  crashing.freeze(SIGKILL);
  low.await_leading();
  CHECK(low.terms().at(0).start >= before_last_renewal + Arena::lease_duration);

  auto& high = join(one, {"--priority=5"});
  high.await_leading();
  CHECK(low.terms().at(0).reason == "yielded");

  auto& heir = join(other, lasting + Words{"--priority=5"});
  const auto asked = run(Words{other, "step-down", "--to", heir.identity()} + lease.flags, lease.environment);
  CAPTURE(asked.err);
  CHECK(asked.code == 0);
  heir.await_leading();
  CHECK(high.terms().at(0).reason == "yielded");
  CHECK(contest.checked_terms() == 6);

  for (const auto& program : {one, other}) {
    CHECK_THAT(must_run(Words{program, "status"} + lease.flags, lease.environment), contains(heir.identity()));
  }
}

/// The two commands, in either order.
std::pair<std::string, std::string> releases(bool old_first) {
  require_programs({"etcd", "kube-apiserver", "nomad"});
  const std::string old = leasehold::detail::environment("LEASEHOLD_0_2_0");
  if (old.empty()) {
    skip_all("LEASEHOLD_0_2_0 does not name the command of that release");
  }
  REQUIRE_THAT(must_run({old, "--version"}), contains("0.2.0"));
  return {old_first ? old : LEASEHOLD_COMMAND, old_first ? LEASEHOLD_COMMAND : old};
}

TEST_CASE("0.2.0 and this build share a group of shards, and the keys of a job", "[mixed-releases]") {
  const auto [one, other] = releases(GENERATE(false, true));
  CAPTURE(one);
  const FileContest contest;
  ShardProcesses group{100, Words{"--name=g", "--lease-duration=4s", "--renew-deadline=3s", "--retry-period=500ms",
                                  "--rebalance-after=0"} +
                                contest.store_flags()};
  auto& stopped = group.join({}, one);
  REQUIRE(eventually([&] { return group.is_spread_over(1); }));
  group.join({}, other);
  auto& killed = group.join({}, one);
  REQUIRE(eventually([&] { return group.is_spread_over(3); }));
  CHECK(stopped.process.stop(SIGTERM) == 0);
  REQUIRE(eventually([&] { return group.is_spread_over(2); }));
  killed.freeze(SIGKILL);
  REQUIRE(eventually([&] { return group.is_spread_over(1); }));
  CHECK(group.violations() == 0);

  const Words job =
      Words{"run", "--name=job", "--once-per=v1, 100%"} + contest.store_flags() + Words{"--", "echo", "ran"};
  CHECK(must_run(Words{one} + job) == "ran\n");
  CHECK(must_run(Words{other} + job).empty());
}

TEST_CASE("a crowd of both releases shares a group through a drain and a rolling restart", "[mixed-releases]") {
  const auto [old, present] = releases(true);
  const FileContest contest;
  ShardProcesses group{120, Words{"--name=g", "--rebalance-after=0"} + contest.store_flags()};
  std::vector<ShardProcesses::Member*> members;
  while (members.size() < 12) {
    members.push_back(&group.join({}, members.size() % 3 == 0 ? old : present));
  }
  REQUIRE(eventually([&] { return group.is_spread_over(12); }));
  CHECK_THAT(contest.command({"drain", "--name=g", "--member=member-0"}).err, contains("runs release 0.2.0"));
  CHECK(contest.command({"drain", "--name=g", "--member=member-1"}).code == 0);
  for (std::size_t index = 2; index < 6; ++index) {
    CHECK(members[index]->process.stop(SIGTERM) == 0);
    group.join({"--id", members[index]->identity}, index % 2 == 0 ? old : present);
    REQUIRE(eventually([&] { return group.is_spread_over(11); }));
  }
  CHECK(members[1]->owned() == 0);
  CHECK(group.violations() == 0);
  for (const auto& member : group.members()) {
    CHECK_THAT(member.process.err(), !contains("the session has ended"));
  }
}

TEST_CASE("0.2.0 and this build share a Lease through stops, kills, priorities and a step-down", "[mixed-releases]") {
  const auto [one, other] = releases(GENERATE(false, true));
  CAPTURE(one);
  SECTION("on Kubernetes") {
    Contest contest;
    check_mixed_releases(contest, {{"--name=x", "--kubeconfig", contest.kubeconfig()}}, one, other);
  }
  SECTION("on Nomad") {
    NomadContest contest;
    check_mixed_releases(contest, {{"--backend=nomad", "--name=" + contest.name()}, contest.environment()}, one, other);
  }
}

}  // namespace
}  // namespace test
