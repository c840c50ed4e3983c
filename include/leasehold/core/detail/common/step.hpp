#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// One turn of a state machine: the time at which it runs, what it decided, and when it must run again.
template <class Output>
class BasicStep {
 public:
  explicit BasicStep(Now now) : now_{now} {}

  [[nodiscard]] Instant now() const { return now_.elapsed; }
  [[nodiscard]] WallTime wall() const { return now_.wall; }

  /// Asking is what sets the alarm, so that no wait can be forgotten.
  bool reached(Instant moment) {
    if (now() < moment) {
      wake_ = std::min(wake_, moment);
    }
    return now() >= moment;
  }

  void emit(Output action) { actions_.push_back(std::move(action)); }

  [[nodiscard]] Instant wake() const { return wake_; }
  std::vector<Output> take_actions() { return std::move(actions_); }

 private:
  Now now_;
  Instant wake_ = never;
  std::vector<Output> actions_;
};

using Step = BasicStep<Action>;

}  // namespace leasehold::core::detail
