#pragma once

#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/record.hpp>

#include "coverage.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace simulator {

using namespace std::chrono_literals;
namespace core = leasehold::core;

/// True time since the run began, which no replica can read.
using Time = std::chrono::nanoseconds;

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Time, chance and the record of one run. Everything that happens is an event in its queue.
class World {
 public:
  World(std::uint64_t seed, bool keeps_timeline) : random_{seed}, keeps_timeline_{keeps_timeline} {}

  [[nodiscard]] Time now() const { return now_; }
  void at(Time time, std::function<void()> event);
  void run_until(Time time);

  std::uint64_t bits() { return random_.next(); }
  std::size_t below(std::size_t bound) { return random_.below(bound); }
  bool percent(std::size_t chance) { return below(100) < chance; }
  Time between(Time least, Time most) {
    return least + Time{random_.below(static_cast<std::uint64_t>((most - least).count()) + 1)};
  }

  void reach(Case which) { ++coverage_.at(static_cast<std::size_t>(which)); }
  [[nodiscard]] const Coverage& coverage() const { return coverage_; }

  void tally(Story story, std::size_t served, std::size_t shards) {
    service_.at(static_cast<std::size_t>(story))[0] += served;
    service_.at(static_cast<std::size_t>(story))[1] += shards;
  }
  [[nodiscard]] const Service& service() const { return service_; }

  /// Counts a fault, and puts it on the timeline.
  void inject(Case fault, std::string_view who);

  /// `describe` is called only when a timeline is kept.
  template <class Describe>
  void note(std::string_view who, const Describe& describe) {
    if (keeps_timeline_) {
      append(who, describe());
    }
  }

  [[nodiscard]] const std::string& timeline() const { return timeline_; }

 private:
  struct Event {
    Time time;
    std::uint64_t order;
    std::size_t slot;

    auto operator<=>(const Event&) const = default;
  };

  void append(std::string_view who, std::string_view what);

  core::detail::Random random_;
  Time now_{};
  std::uint64_t scheduled_ = 0;
  std::vector<Event> queue_;
  std::vector<std::function<void()>> slots_;
  std::vector<std::size_t> free_slots_;
  Coverage coverage_{};
  Service service_{};
  bool keeps_timeline_;
  std::string timeline_;
};

std::string describe(const std::optional<core::Record>& record);
std::string describe(const core::Reply& reply);

inline void require(bool holds, std::string_view otherwise) {
  if (!holds) {
    throw Violation{std::string{otherwise}};
  }
}

}  // namespace simulator
