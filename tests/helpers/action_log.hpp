#pragma once

#include <chrono>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

namespace test {

using Time = std::chrono::nanoseconds;
using Times = std::vector<Time>;

/// What a state machine has asked for, and when. `Output` is the variant of its actions.
template <class Output>
class ActionLog {
 public:
  template <class Action>
  [[nodiscard]] Times times() const {
    Times found;
    for (const auto& [time, action] : log_) {
      if (std::holds_alternative<Action>(action)) {
        found.push_back(time);
      }
    }
    return found;
  }

  template <class Action>
  [[nodiscard]] std::size_t count() const {
    return times<Action>().size();
  }

  template <class Action>
  [[nodiscard]] std::vector<Action> all() const {
    std::vector<Action> found;
    for (const auto& [time, action] : log_) {
      if (const auto* wanted = std::get_if<Action>(&action)) {
        found.push_back(*wanted);
      }
    }
    return found;
  }

  template <class Action>
  [[nodiscard]] Action last() const {
    return all<Action>().at(count<Action>() - 1);
  }

 protected:
  void append(Time time, const std::vector<Output>& actions) {
    for (const auto& action : actions) {
      log_.emplace_back(time, action);
    }
  }

 private:
  std::vector<std::pair<Time, Output>> log_;
};

}  // namespace test
