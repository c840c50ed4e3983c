#include <leasehold/testing/manual_clock.hpp>

#include <boost/asio/post.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <utility>

namespace leasehold::testing {

struct ManualClock::State {
  struct Alarm {
    boost::asio::any_io_executor executor;
    /// Empty once cancelled. Touched only on the executor.
    std::shared_ptr<std::function<void()>> handler;
  };

  /// Call with the mutex held.
  void post_due() {
    while (!alarms.empty() && alarms.begin()->first.first <= now.load()) {
      const Alarm alarm = std::move(alarms.extract(alarms.begin()).mapped());
      boost::asio::post(alarm.executor, [handler = alarm.handler] {
        if (const auto due = std::exchange(*handler, nullptr)) {
          due();
        }
      });
    }
  }

  std::atomic<core::Instant> now{};
  std::atomic<core::Duration> shift{};
  std::mutex mutex;
  /// By time, then by age, so that a test runs the same way each time.
  std::map<std::pair<core::Instant, std::uint64_t>, Alarm> alarms;
  std::uint64_t count = 0;
};

ManualClock::ManualClock() : state_{std::make_shared<State>()} {}

core::Instant ManualClock::elapsed() const noexcept { return state_->now; }

core::WallTime ManualClock::wall() const noexcept {
  using std::chrono::microseconds;
  constexpr std::chrono::sys_days start{std::chrono::year{2030} / 1 / 1};
  return start + std::chrono::floor<microseconds>(elapsed().time_since_epoch() + state_->shift.load());
}

Operation ManualClock::alarm(const boost::asio::any_io_executor& executor, core::Instant moment,
                             std::function<void()> handler) {
  auto shared = std::make_shared<std::function<void()>>(std::move(handler));
  const std::scoped_lock lock{state_->mutex};
  const std::pair key{moment, ++state_->count};
  state_->alarms.emplace(key, State::Alarm{executor, shared});
  state_->post_due();
  return Operation{[state = state_, key, shared] {
    *shared = nullptr;
    const std::scoped_lock cancelling{state->mutex};
    state->alarms.erase(key);
  }};
}

core::Instant ManualClock::next_alarm() const {
  const std::scoped_lock lock{state_->mutex};
  return state_->alarms.empty() ? core::never : state_->alarms.begin()->first.first;
}

void ManualClock::advance(core::Duration duration) {
  const std::scoped_lock lock{state_->mutex};
  state_->now = state_->now.load() + std::max(duration, core::Duration::zero());
  state_->post_due();
}

void ManualClock::shift_wall(core::Duration duration) {
  const std::scoped_lock lock{state_->mutex};
  state_->shift = state_->shift.load() + duration;
}

}  // namespace leasehold::testing
