#include <leasehold/shards.hpp>
#include <leasehold/testing/manual_clock.hpp>
#include <leasehold/testing/manual_term.hpp>
#include <leasehold/testing/memory_store.hpp>

#include "catch.hpp"

#include <boost/asio/io_context.hpp>

#include <set>

namespace test::terms {
namespace {

using leasehold::Term;

/// Lets a test do what another thread might, just after a reading has been taken.
class InterruptedClock final : public leasehold::Clock {
 public:
  [[nodiscard]] leasehold::core::Instant elapsed() const noexcept override {
    const auto reading = time.elapsed();
    if (readings_before_interruption-- == 0) {
      interruption();
    }
    return reading;
  }

  [[nodiscard]] leasehold::core::WallTime wall() const noexcept override { return time.wall(); }

  leasehold::Operation alarm(const boost::asio::any_io_executor& executor, leasehold::core::Instant moment,
                             std::function<void()> handler) override {
    return time.alarm(executor, moment, std::move(handler));
  }

  leasehold::testing::ManualClock time;
  mutable int readings_before_interruption = -1;
  std::function<void()> interruption;
};

TEST_CASE("a shard's term that was seen to miss its watchdog is replaced, though the watchdog was being disarmed") {
  boost::asio::io_context io;
  const auto clock = std::make_shared<InterruptedClock>();
  const leasehold::testing::MemoryStore store{clock};
  leasehold::Shards member{store.open(io.get_executor()), "g", {.count = 1, .logger = {leasehold::LogLevel::off}}};
  member.async_run([](auto) {});
  const auto pass_a_second = [&] {
    for (int count = 0; count < 10; ++count) {
      io.poll();
      clock->time.advance(100ms);
    }
  };
  pass_a_second();
  const Term term = member.term(0).value();
  term.arm_watchdog(1ms);

  clock->interruption = [&] {
    clock->time.advance(1ms);
    static_cast<void>(term.valid());
  };
  clock->readings_before_interruption = GENERATE(0, 1, 2);
  term.disarm_watchdog();
  clock->readings_before_interruption = -1;
  pass_a_second();
  CHECK(member.term(0).has_value());
}

TEST_CASE("terms are equal only to their copies, and sort by token") {
  const leasehold::testing::ManualTerm first{1};
  const leasehold::testing::ManualTerm beside_it{1};
  const leasehold::testing::ManualTerm second{2};
  CHECK(first.term() == first.term());
  CHECK(first.term() != beside_it.term());
  CHECK(Term{} == Term{});
  CHECK((Term{} < first.term() && first.term() < second.term() && beside_it.term() < second.term()));
  CHECK(std::set{first.term(), beside_it.term(), first.term()}.size() == 2);
}

}  // namespace
}  // namespace test::terms
