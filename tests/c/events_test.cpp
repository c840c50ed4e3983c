#include <leasehold/core/shard.hpp>

#include "basics.hpp"
#include "c_api.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <thread>

namespace test {
namespace {

TEST_CASE("the release waits for every handle on a term") {
  const CStore store;
  CRecipe elector{leasehold_open_elector, store, {"identity", "a"}};
  store.settle();
  CHECK(elector.is_readable());
  REQUIRE(elector.news() == "started");
  CHECK_FALSE(elector.is_readable());
  CHECK(leasehold_term_remaining(elector.term()) == 10);
  auto kept = made_by<leasehold_term>(leasehold_term_keep, elector.term());

  must(leasehold_stop(elector.get()));
  store.act("advance", "12s");
  CHECK(elector.news() == "stopping");
  CHECK(leasehold_term_valid(elector.term()) == 1);
  CHECK(leasehold_term_stopping(elector.term()) == 1);
  CHECK_FALSE(made_by<leasehold_term>(leasehold_term_keep, elector.term()));
  must(leasehold_term_let_go(elector.term()));
  CHECK(store.act("holder", "x") == "a");

  kept.reset();
  CHECK(store.act("holder", "x").empty());
  CHECK(elector.news() == "stopped released, finished stopped");
  CHECK(elector.is_readable());
  CHECK(elector.next() == "finished stopped");
}

TEST_CASE("a lost term is told of, and the next waits until it is freed") {
  const CStore store;
  CRecipe elector{leasehold_open_elector, store, {}};
  REQUIRE(elector.next() == "started");
  const auto token = leasehold_term_token(elector.term());
  store.act("expire", "x");
  store.act("advance", "1m");
  CHECK(elector.news() == "stopping, stopped deadline_passed");
  CHECK_THAT(elector.log, contains("warning: stopped leading"));
  elector.terms.clear();
  store.act("advance", "20s");
  REQUIRE(elector.news() == "started");
  CHECK(leasehold_term_token(elector.term()) > token);
}

TEST_CASE("a recipe that ends in an error gives it with its last event") {
  const CStore store;
  CRecipe elector{leasehold_open_elector, store, {"after_loss", "end_run"}};
  REQUIRE(elector.next() == "started");
  elector.terms.clear();
  store.act("expire", "x");
  CHECK(elector.news() == "stopping, stopped deadline_passed, finished failed with leadership_lost");
}

TEST_CASE("a queue that nobody reads holds no release up, and stays small") {
  const CStore store;
  CRecipe elector{leasehold_open_elector, store, {"log_level", "info", "identity", "a"}};
  for (int round = 0; round < 600; ++round) {
    must(leasehold_step_down(elector.get(), nullptr));
    store.act("advance", "5s");
  }
  CHECK(elector.news() == "started");
  CHECK(elector.leaders == std::vector<std::string>{"a"});
  CHECK(occurrences(elector.log, "\n") == 1001);
  CHECK_THAT(elector.log, contains("log entries were dropped"));
}

TEST_CASE("an observer follows the leader, its value and a change of priority") {
  const CStore store;
  const CRecipe first{leasehold_open_elector, store, {"identity", "a", "value", "=1"}};
  store.settle();
  const CRecipe second{leasehold_open_elector, store, {"identity", "b"}};
  CRecipe observer{leasehold_open_observer, store, {}};
  const auto look = [&] {
    store.act("advance", "20s");
    CHECK(observer.news().empty());
  };
  look();
  must(leasehold_set(first.get(), "value", "=2"));
  look();
  must(leasehold_set(second.get(), "priority", "1"));
  look();
  must(leasehold_withdraw(second.get()));
  look();
  CHECK(observer.leaders == std::vector<std::string>{"a=1", "a=2", "b", "a=2"});
  CHECK(made_by<char>(leasehold_holder, observer.get(), 0U, nullptr).get() == std::string{"=2"});
  CHECK(first.text("identity") == "a");
  CHECK(first.text("stuck").empty());
  CHECK_THAT(first.text("metrics"), contains("leasehold_"));
}

TEST_CASE("two of three replicas have slots, and work that fails makes way") {
  const CStore store;
  CRecipe first{leasehold_open_slots, store, {"identity", "a"}, 2U};
  store.act("advance", "3s");
  CRecipe second{leasehold_open_slots, store, {"identity", "b"}, 2U};
  store.act("advance", "3s");
  CRecipe third{leasehold_open_slots, store, {"identity", "c"}, 2U};
  store.act("advance", "3s");
  REQUIRE(first.news() + second.news() + third.news() == "startedstarted");
  const auto slot = first.terms.begin()->first;
  CHECK(second.terms.begin()->first == 1 - slot);

  must(leasehold_term_fail(first.term(slot), "no disk"));
  store.act("advance", "3s");
  CHECK(first.news() == "stopping, stopped yielded");
  CHECK_THAT(first.log, contains("failed with \"no disk\""));
  CHECK(third.news() == "started");
  CHECK(third.terms.contains(slot));
}

TEST_CASE("a shard moves only once its term is freed") {
  const CStore store;
  CRecipe first{leasehold_open_shards, store, {"identity", "a"}, 2U};
  store.act("advance", "20s");
  REQUIRE(first.news() == "started, started");
  CRecipe second{leasehold_open_shards, store, {"identity", "b", "rebalance_after", "1s"}, 2U};
  store.act("advance", "10s");
  CHECK(first.news() == "stopping");
  CHECK(second.news().empty());
  const std::uint32_t moving = leasehold_term_stopping(first.term(0)) == 1 ? 0 : 1;
  first.terms.erase(moving);
  store.act("advance", "3s");
  CHECK(second.news() == "started");
  CHECK(second.terms.contains(moving));

  std::uint32_t shard = 0;
  must(leasehold_shard_for("a\0b", 3, 1000, &shard));
  CHECK(shard == leasehold::shard_for({"a\0b", 3}, 1000));
}

TEST_CASE("a job is run until it succeeds once") {
  const CStore store;
  CRecipe failing{leasehold_open_job, store, {}, "k"};
  REQUIRE(failing.next() == "started");
  auto kept = made_by<leasehold_term>(leasehold_term_keep, failing.term());
  CHECK_THAT(outcome(leasehold_term_succeed(kept.get())), contains("the event's own"));
  must(leasehold_term_fail(failing.term(), "no disk"));
  CHECK_THAT(outcome(leasehold_term_succeed(failing.term())), contains("Do that once"));
  CHECK_FALSE(store.act("holder", "x").empty());
  kept.reset();
  store.settle();
  CHECK(failing.news() == "stopping, finished failed with callback_failed");

  CRecipe job{leasehold_open_job, store, {}, "k"};
  REQUIRE(job.next() == "started");
  job.terms.clear();
  store.act("advance", "10s");
  REQUIRE(job.news() == "stopping, started");
  must(leasehold_term_succeed(job.term()));
  store.settle();
  CHECK(job.news() == "stopping, finished done_here");
  CHECK(CRecipe{leasehold_open_job, store, {}, "k"}.next() == "finished done_elsewhere");
}

TEST_CASE("a schedule gives its ticks, and an unread run does not hold up its close") {
  const CStore store;
  {
    CRecipe schedule{leasehold_open_schedule, store, {"offset", "5s"}, "1m"};
    store.act("advance", "6s");
    REQUIRE(schedule.news() == "started");
    CHECK(schedule.tick == 1'893'456'005'000'000);
    must(leasehold_term_succeed(schedule.term()));
    store.act("advance", "1m");
  }
  CHECK(store.act("holder", "x").empty());
}

TEST_CASE("a reader that hangs loses its term, and gets none until it reads again") {
  const CStore store;
  CRecipe hung{leasehold_open_elector, store, {"identity", "a", "hung_after", "300ms"}};
  REQUIRE(hung.next() == "started");
  REQUIRE(eventually([&] { return leasehold_term_valid(hung.term()) == 0; }));
  CHECK(store.act("holder", "x") == "a");  // Its work may be going on.
  hung.terms.clear();
  store.act("advance", "1m");
  CHECK(store.act("holder", "x").empty());

  CHECK(hung.next() == "stopping");
  CHECK(hung.next() == "stopped watchdog_expired");
  CHECK(hung.next() == "started");
  CHECK_THAT(hung.log, contains("has not run for 300ms"));
}

TEST_CASE("a stop ends a term's idling, and no wait can be cancelled under the library") {
  const CStore store;
  CRecipe elector{leasehold_open_elector, store, {}};
  REQUIRE(elector.next() == "started");
  CHECK(leasehold_term_idle_for(elector.term(), 0.001) == 1);
  std::atomic<int> may_go_on = -1;
  std::thread worker{[&] {
    ::pthread_cancel(::pthread_self());
    leasehold_event* event = nullptr;
    leasehold_error_free(leasehold_next_event(elector.get(), 0.001, &event));
    leasehold_event_free(event);
    may_go_on = leasehold_term_idle_for(elector.term(), INFINITY);
    ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  }};
  must(leasehold_stop(elector.get()));
  worker.join();
  CHECK(may_go_on == 0);
}

TEST_CASE("a close on a sandbox does not hang for a term that was never freed") {
  const CStore store;
  Owned<leasehold_term> forgotten;
  {
    CRecipe elector{leasehold_open_elector, store, {"identity", "a"}};
    REQUIRE(elector.next() == "started");
    forgotten = std::move(elector.terms.at(0));
    CHECK_THAT(outcome(leasehold_sandbox_do(store.get(), "crash", "b", nullptr)), contains("Choose from: a."));
  }
  CHECK(leasehold_term_valid(forgotten.get()) == 0);
  CHECK(store.act("holder", "x") == "a");
}

TEST_CASE("a forked child has no term, and leaves its parent's events alone") {
  const Scratch files;
  const CStore store{"file", {"directory", (files / "leases").c_str()}};
  CRecipe elector{leasehold_open_elector, store, {}};
  REQUIRE(elector.next() == "started");
  must(leasehold_step_down(elector.get(), nullptr));
  REQUIRE(eventually([&] { return leasehold_term_stopping(elector.term()) == 1 && elector.is_readable(); }));
  const pid_t child = ::fork();
  if (child == 0) {
    const bool is_over =
        leasehold_term_valid(elector.term()) == 0 && elector.next() == "finished forked with already_run";
    elector.terms.clear();
    leasehold_close(elector.get());
    ::_exit(is_over ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(elector.is_readable());
  CHECK(elector.next() == "stopping");
  CHECK(leasehold_term_valid(elector.term()) == 1);
}

}  // namespace
}  // namespace test
