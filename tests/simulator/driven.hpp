#pragma once

#include "process.hpp"

#include <utility>

namespace simulator {

/// A process around a machine that has tick() and wake_at().
template <class StateMachine>
class Driven : public Process {
 public:
  /// `made_from` is the machine, or what its constructor takes.
  Driven(World& world, Machine& machine, auto made_from) : Process{world, machine}, logic_{std::move(made_from)} {}

  [[nodiscard]] bool leads() const override { return false; }

 protected:
  StateMachine& logic() { return logic_; }

  void set_alarm() {
    const auto due = logic_.wake_at();
    require(due > clocks().elapsed, "a machine asks to be woken in the past");
    if (due != core::never && std::exchange(alarm_, due) != due) {
      at(true_time(due), [this, due] {
        if (due == alarm_) {
          start();
        }
      });
    }
  }

 private:
  StateMachine logic_;
  core::Instant alarm_ = core::never;
};

}  // namespace simulator
