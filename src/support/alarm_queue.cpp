#include "support/alarm_queue.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

namespace leasehold::detail {

class AlarmQueue::Waits : public std::enable_shared_from_this<Waits> {
 public:
  using Time = std::chrono::steady_clock;

  explicit Waits(Executor executor) : executor_{std::move(executor)} {}

  Operation add(Time::time_point due, std::function<void()> handler) {
    const Key key{due, ++count_};
    handlers_.emplace(key, std::move(handler));
    set_timer();
    // Cancelling starts no timer, since it also happens as a context is destroyed, and in a forked child.
    return Operation{[weak = weak_from_this(), key] {
      if (const auto self = weak.lock()) {
        const auto dropped = self->handlers_.extract(key);
        if (self->handlers_.empty()) {
          self->timer_ = {};
        }
      }
    }};
  }

 private:
  using Key = std::pair<Time::time_point, std::uint64_t>;
  using Handlers = std::map<Key, std::function<void()>>;

  [[nodiscard]] Time::time_point first_due() const { return handlers_.begin()->first.first; }

  void set_timer() {
    if (!handlers_.empty() && (!timer_ || first_due() < timer_due_)) {
      timer_due_ = first_due();
      timer_ = detail::after(executor_, timer_due_ - Time::now(), [self = shared_from_this()] { self->on_timer(); });
    }
  }

  /// One handler at a time, so that other work gets its turn, and one that throws loses no other.
  void on_timer() {
    const auto due = first_due() <= Time::now() ? handlers_.extract(handlers_.begin()) : Handlers::node_type{};
    timer_ = {};
    set_timer();
    if (due) {
      due.mapped()();
    }
  }

  Executor executor_;
  Handlers handlers_;
  std::uint64_t count_ = 0;
  Operation timer_;
  Time::time_point timer_due_;
};

Operation AlarmQueue::after(const Executor& strand, std::chrono::nanoseconds delay, std::function<void()> handler) {
  auto waits = waits_.lock();
  if (!waits) {
    waits_ = waits = std::make_shared<Waits>(strand);
  }
  constexpr std::chrono::nanoseconds longest = std::chrono::years{100};  // Longer would overflow the clock.
  return waits->add(Waits::Time::now() + std::min(delay, longest), std::move(handler));
}

}  // namespace leasehold::detail
