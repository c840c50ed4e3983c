// run_for_each(), and the gate before a shard is loaded.

#include <leasehold/background_shards.hpp>
#include <leasehold/testing/sleep.hpp>

#include "basics.hpp"
#include "sandboxed_group.hpp"

#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <atomic>
#include <condition_variable>
#include <latch>
#include <mutex>

namespace test::sandboxed {
namespace {

namespace asio = boost::asio;

/// Work whose batches take 3 s.
struct Batches {
  asio::awaitable<void> run(Term term) {
    const auto executor = co_await asio::this_coro::executor;
    while (co_await leasehold::idle_for(term, {})) {
      ++begun;
      co_await leasehold::testing::async_sleep(*sandbox, executor, 3s, asio::use_awaitable);
      ++ended;
      if (fails) {
        throw std::runtime_error{"no database"};
      }
    }
  }

  leasehold::Shards::Work work() {
    return [this](Shard, const Term& term) { return run(term); };
  }

  leasehold::testing::Sandbox* sandbox;
  bool fails = false;
  int begun = 0;
  int ended = 0;
};

TEST_CASE("a shard's coroutine finishes its batch at a stop, and is cancelled at a loss or on request") {
  Group group{4};
  Batches batches{&group.sandbox};
  auto& member = *group.settle(1).front();
  const auto [on_stop, is_lost] = GENERATE(table<leasehold::OnStop, bool>(
      {{leasehold::OnStop::finish, false}, {leasehold::OnStop::finish, true}, {leasehold::OnStop::cancel, false}}));
  member.run_for_each(member.get_executor(), batches.work(), on_stop);
  group.sandbox.advance(1s);
  REQUIRE(batches.begun == 4);
  member.stop();
  if (is_lost) {
    group.sandbox.store().erase("orders");
  }
  const bool finishes = on_stop == leasehold::OnStop::finish && !is_lost;
  group.sandbox.advance(1s);
  CHECK(group.finished == (finishes ? 0 : 1));
  group.sandbox.advance(2s);
  CHECK(group.finished == 1);
  CHECK((batches.begun == 4 && batches.ended == (finishes ? 4 : 0)));
  CHECK(member.status().failures == 0);
}

TEST_CASE("a member whose coroutines throw gives its shards up, and is tried less and less often") {
  Group group{64};
  Batches batches{&group.sandbox, true};
  auto& broken = *group.settle(4).front();
  broken.run_for_each(broken.get_executor(), batches.work());
  group.sandbox.advance(4s);
  CHECK(group.shares() == Shares{21, 21, 22});
  CHECK(occurrences(group.log, "threw \"no database\", so the shard goes to another member") == 1);
  group.sandbox.advance(10min);
  CHECK(broken.status().failures <= 8UL * 16);
  CHECK(broken.status().healthy());
  batches.fails = false;
  group.sandbox.advance(16min);
  CHECK(group.shares() == Shares{16, 16, 16, 16});
  CHECK_THAT(error_from([&] { broken.run_for_each(broken.get_executor(), nullptr); }), contains("empty function"));
  broken.stop();
  group.sandbox.advance(3s);
}

TEST_CASE("each shard has a thread, which a stop waits for, and whose exception gives the shard up") {
  leasehold::testing::Sandbox sandbox;
  const leasehold::ShardOptions options{.count = 4, .identity = "a", .logger = {.level = leasehold::LogLevel::off}};
  std::atomic<int> running = 0;
  std::atomic<bool> has_thrown = false;
  std::atomic<int> stopped_while_valid = 0;
  leasehold::BackgroundShards member{sandbox.source(), "orders", options};
  member.run_for_each([&](Shard shard, const Term& term) {
    if (shard == 2 && !has_thrown.exchange(true)) {
      throw std::runtime_error{"no database"};
    }
    ++running;
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any{}.wait(lock, term.stop_token(), [] { return false; });
    stopped_while_valid += term.valid() ? 1 : 0;
  });
  CHECK(eventually([&] {
    sandbox.advance(10ms);
    return running == 4;
  }));
  CHECK(member.status().failures == 1);
  member.stop();
  member.wait();
  CHECK(stopped_while_valid == 4);
}

TEST_CASE("nobody else is given a shard's term until on_started has returned") {
  leasehold::testing::Sandbox sandbox;
  std::latch loaded{1};
  std::atomic<const leasehold::ShardsControl*> self = nullptr;
  std::atomic<bool> saw_its_own = false;
  std::atomic<int> worked = 0;
  const auto on_started = [&](Shard shard, const Term& term) {
    saw_its_own = self.load()->term(shard) == term;
    loaded.wait();
  };
  leasehold::BackgroundShards member{sandbox.source(), "orders", {.count = 1}, {on_started}};
  self = &member;
  member.run_for_each([&](Shard, const Term&) { ++worked; });
  sandbox.advance(1s);
  CHECK(eventually([&] { return saw_its_own.load(); }));
  CHECK((!member.term(0) && !member.wait_for_term(0, 10ms) && worked == 0));
  loaded.count_down();
  CHECK(member.wait_for_term(0));
  CHECK(eventually([&] { return worked == 1; }));
}

}  // namespace
}  // namespace test::sandboxed
