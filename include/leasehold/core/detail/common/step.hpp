#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// One run of a state machine: the time at which it happens, what it decided, and when the next is due.
template <class Output>
class BasicStep {
 public:
  explicit BasicStep(Now now) : now_{now} {}

  [[nodiscard]] Instant now() const { return now_.elapsed; }
  [[nodiscard]] WallTime wall() const { return now_.wall; }

  [[nodiscard]] bool reached(Instant moment) const { return now() >= moment; }

  /// Has the machine run again no later than `moment`. One that has been reached is ignored. Alarms do not carry over,
  /// so each step sets all that it needs.
  void set_alarm(Instant moment) {
    if (!reached(moment)) {
      alarm_ = std::min(alarm_, moment);
    }
  }

  /// Sets the alarm, and returns whether the wait is over. Put timed work behind this, so that it cannot be forgotten.
  [[nodiscard]] bool wait_until(Instant moment) {
    set_alarm(moment);
    return reached(moment);
  }

  void emit(Output action) { actions_.push_back(std::move(action)); }

  [[nodiscard]] Instant alarm() const { return alarm_; }
  std::vector<Output> take_actions() { return std::move(actions_); }

 private:
  Now now_;
  Instant alarm_ = never;
  std::vector<Output> actions_;
};

using Step = BasicStep<Action>;

}  // namespace leasehold::core::detail
