#include <leasehold/background_shards.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <optional>
#include <stop_token>

namespace test::background {
namespace {

using leasehold::BackgroundShards;
using leasehold::Shard;
using leasehold::Term;

/// Lets virtual time creep on, while the members' own threads catch up.
bool comes_to_own(leasehold::testing::Sandbox& sandbox, const BackgroundShards& member, std::uint32_t count) {
  return eventually([&] {
    sandbox.advance(10ms);
    return member.status().owned == count;
  });
}

leasehold::ShardOptions quiet(std::uint32_t count) {
  return {.count = count, .logger = {.level = leasehold::LogLevel::off}};
}

TEST_CASE("a shard's callback and the log hook may block, and the session is renewed meanwhile") {
  leasehold::testing::Sandbox sandbox;
  std::latch unblock{1};
  std::atomic<int> started = 0;
  const auto on_started = [&](Shard, const Term&) {
    ++started;
    unblock.wait();
  };
  const leasehold::Logger logger{leasehold::LogLevel::info, [&](const auto&) { unblock.wait(); }};
  const BackgroundShards member{sandbox.source(), "orders", {.count = 3, .logger = logger}, {on_started}};
  CHECK(comes_to_own(sandbox, member, 3));
  CHECK(eventually([&] { return started == 1; }));
  sandbox.advance(1min);
  CHECK(member.status().owned == 3);
  CHECK(started == 1);
  unblock.count_down();
  CHECK(eventually([&] { return started == 3; }));
}

TEST_CASE("a stop callback that blocks holds back its own shard, and no other") {
  leasehold::testing::Sandbox sandbox;
  BackgroundShards leaver{sandbox.source("a"), "orders", quiet(8)};
  REQUIRE(comes_to_own(sandbox, leaver, 8));
  sandbox.advance(5s);
  std::latch unblock{1};
  const std::stop_callback blocking{leaver.term(0)->stop_token(), [&] { unblock.wait(); }};
  const BackgroundShards heir{sandbox.source("b"), "orders", quiet(8)};
  sandbox.advance(1s);
  leaver.stop();
  CHECK(comes_to_own(sandbox, heir, 7));
  CHECK(leaver.term(0));
  unblock.count_down();
  CHECK(comes_to_own(sandbox, heir, 8));
  leaver.wait();
}

TEST_CASE("a shard's callback that throws ends the run, and wait() rethrows it") {
  leasehold::testing::Sandbox sandbox;
  const BackgroundShards member{
      sandbox.source(), "orders", quiet(4), {[](Shard, const Term&) { throw std::runtime_error{"no disk"}; }}};
  sandbox.advance(1s);
  CHECK_THROWS_WITH(member.wait(), "no disk");
  CHECK(member.status().terms_ended[leasehold::StopReason::callback_failed] == 4);
  CHECK_FALSE(member.term(0));
}

TEST_CASE("in a forked child no shard's term is valid, and the parent's go on") {
  leasehold::testing::Sandbox sandbox;
  std::optional<BackgroundShards> member{std::in_place, sandbox.source(), "orders", quiet(2)};
  REQUIRE(comes_to_own(sandbox, *member, 2));
  const Term term = member->term(1).value();
  const pid_t child = ::fork();
  if (child == 0) {
    const bool inert = !term.valid() && !term.keep() && !member->term(1) && member->status().owned == 0;
    member.reset();
    ::_exit(inert ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(term.valid());
}

}  // namespace
}  // namespace test::background
