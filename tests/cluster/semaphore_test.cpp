// --slots, with real processes.

#include "catch.hpp"
#include "file_contest.hpp"
#include "recipe_stories.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace test {
namespace {

/// Checks that each replica had one term at a time, and each slot too, with rising tokens. Returns how many there were.
std::size_t checked_slot_terms(const std::vector<Contender*>& replicas, int slots) {
  std::map<int, std::vector<Contender::Term>> by_slot;
  std::size_t count = 0;
  for (Contender* replica : replicas) {
    const auto terms = replica->terms();
    auto term = terms.begin();
    for (const Json& event : events_in(replica->process().out())) {
      if (event["event"] == "started_leading" && term != terms.end()) {
        CHECK((term == terms.begin() || std::prev(term)->end <= term->start));
        by_slot[event["slot"].get<int>()].push_back(*term++);
      }
    }
    count += terms.size();
  }
  for (auto& [slot, terms] : by_slot) {
    CHECK(slot < slots);
    std::ranges::sort(terms, {}, &Contender::Term::start);
    CHECK(std::ranges::adjacent_find(terms, [](const auto& one, const auto& next) {
            return one.end > next.start || one.token >= next.token;
          }) == terms.end());
  }
  return count;
}

TEST_CASE("run gives the command its slot, and --no-wait gives up only when all are busy", "[slots]") {
  FileContest contest;
  const Words job{"--slots=2", "--no-wait", "--", "sh", "-c", "echo $LEASEHOLD_SLOT $LEASEHOLD_LEASE >&2; sleep 600"};
  auto& first = contest.lead(0, job);
  auto& second = contest.lead(0, job);
  CHECK(contest.join(job).process().wait() == 75);
  CHECK(eventually(
      [&] { return std::set{first.log(), second.log()} == std::set<std::string>{"0 x-slot-0\n", "1 x-slot-1\n"}; }));
}

TEST_CASE("a witness frees the slot of a replica that is killed", "[slots]") {
  FileContest contest;
  // No slot expires within the test.
  const Words flags{"--slots=2", "--lease-duration=3h", "--renew-deadline=2h", "--retry-period=1h"};
  const Words directory{"--witness-dir", contest.files() / "witness"};
  const Process witness{Words{LEASEHOLD_COMMAND, "witness"} + directory + contest.store_flags()};
  auto& victim = contest.lead(0, flags + directory);
  auto& bystander = contest.lead(0, flags + directory);
  auto& waiter = contest.follow(0, flags);
  victim.freeze(SIGKILL);
  waiter.await_leading();
  CHECK(checked_slot_terms({&victim, &bystander, &waiter}, 2) == 3);
}

TEST_CASE("--listen describes the slot that is held", "[slots]") {
  if (!have_program("curl")) {
    return;
  }
  FileContest contest;
  const auto address = "127.0.0.1:" + std::to_string(free_port());
  auto& holder = contest.lead(0, {"--slots=64", "--listen", address});
  const auto answer = events_in(must_run({"curl", "-sf", address + "/leader"})).at(0);
  CHECK(answer["token"] == holder.terms().front().token);
  CHECK(text_of(answer, "token_text") == std::to_string(holder.terms().front().token));
}

TEST_CASE("flags that cannot work are refused", "[slots]") {
  FileContest contest;
  const auto [flags, complaint] = GENERATE(table<Words, std::string>({
      {{"--slots=0"}, "from 1 to 64"},
      {{"--slots=99999999999"}, "from 1 to 64"},
      {{"--slots=2", "--priority=1"}, "neither --priority"},
      {{"--slots=2", "--once-per=k", "--", "true"}, "each slot would run the key"},
      {{"--once-per=", "--", "true"}, "from 1 to 256"},
      {{"--once-per", std::string(257, 'k'), "--", "true"}, "from 1 to 256"},
      {{"--socket", std::string(108, 's')}, "from 1 to 107"},
      {{"--socket=s", "--name=y"}, "one --name"},
      {{"--socket=s", "--witness-dir=w"}, "outlives a sidecar"},
      {{"--release-on-close"}, "requires --socket"},
  }));
  auto& replica = contest.join(flags);
  CHECK(replica.process().wait() == 2);
  CHECK_THAT(replica.log(), contains(complaint));
}

}  // namespace

void check_slots(Arena& arena) {
  const Words flags{"--slots=3"};
  Severable severed{arena, flags};
  severed.replica().await_leading();
  std::vector<Contender*> replicas{&severed.replica(), &arena.lead(0, flags), &arena.lead(0, flags)};
  while (replicas.size() < 7) {
    replicas.push_back(&arena.follow(0, flags));
  }
  severed.cut_off();
  replicas[1]->freeze(SIGKILL);
  CHECK(replicas[2]->process().stop(SIGTERM) == 0);
  REQUIRE(eventually(
      [&] { return std::count_if(replicas.begin() + 3, replicas.end(), std::mem_fn(&Contender::leading)) == 3; }));
  severed.reconnect();
  REQUIRE(eventually([&] { return !severed.replica().terms().front().reason.empty(); }));
  CHECK(checked_slot_terms(replicas, 3) >= 6);
}

}  // namespace test
