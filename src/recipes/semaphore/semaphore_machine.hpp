#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/text.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace leasehold::core::detail {

/// Chooses the one slot that a replica campaigns for (rule 32).
///
/// Each slot has an Election, which starts withdrawn and so only follows its Lease. At most one of them has rejoined,
/// and a claim that lands after its Election has withdrawn again is released unused.
class SemaphoreMachine {
 public:
  /// Call Election::rejoin() for this slot.
  struct Rejoin {
    std::size_t slot = 0;
  };

  /// Call Election::withdraw() for this slot.
  struct Withdraw {
    std::size_t slot = 0;
  };

  /// Tell every slot's Election whether this replica waits for a slot (rule 42).
  struct Queue {
    bool waits = false;
  };

  using Output = std::variant<Withdraw, Rejoin, Queue, Notice>;

  SemaphoreMachine(std::size_t slots, const Timings& timings, std::uint64_t seed)
      : timings_{timings}, count_{std::to_string(slots)}, slots_(slots), last_tried_{Random{seed}.below(slots)} {}

  /// Call after every input to the slot's Election, with its record(), free_at() and idle(). Then tick() is due.
  void see(std::size_t slot, const std::optional<Record>& record, Instant free_at, bool idle) {
    const bool states_count = record && !record->spec.holder.empty() && record->notes.contains(slots_note);
    slots_.at(slot) = {free_at, idle, states_count ? record->notes.at(slots_note) : count_};
  }

  /// Whether the application wants no slot. Then tick() is due.
  void set_withdrawn(bool withdrawn) { withdrawn_ = withdrawn; }

  [[nodiscard]] Instant wake_at() const { return wake_; }

  /// Carry the outputs out in order, before any Election gets another input.
  [[nodiscard]] std::vector<Output> tick(Now now) {
    Step step{now};
    if (const auto wanted = wanted_slot(step); wanted != joined_) {
      if (joined_) {
        step.emit(Withdraw{*joined_});
      }
      if (wanted) {
        step.emit(Rejoin{*wanted});
      }
      joined_ = wanted;
    }
    const bool waits = !withdrawn_ && agreed_ && std::ranges::all_of(slots_, &SlotState::idle);
    if (std::exchange(waits_, waits) != waits) {
      step.emit(Queue{waits});
    }
    wake_ = step.alarm();
    return step.take_actions();
  }

 private:
  using Step = BasicStep<Output>;

  struct SlotState {
    Instant free_at = never;
    bool idle = true;
    /// The number of slots, according to its holder.
    std::string count{};
  };

  std::optional<std::size_t> wanted_slot(Step& step) {
    first_looks_end_ = std::min(first_looks_end_, step.now() + timings_.retry_period);
    const bool agreed = check_counts(step);
    if (withdrawn_) {
      return std::nullopt;
    }
    if (!std::ranges::all_of(slots_, &SlotState::idle)) {
      attempt_ends_ = long_ago;
      return joined_;
    }
    // A slot that has not been seen may state another count. One that cannot be read must not block the others.
    const bool seen_all = std::ranges::count(slots_, never, &SlotState::free_at) == 0;
    if (!agreed || !(seen_all || step.wait_until(first_looks_end_))) {
      return std::nullopt;
    }
    if (joined_ && step.reached(slots_.at(*joined_).free_at) && !step.wait_until(attempt_ends_)) {
      return joined_;
    }
    return next_free_slot(step);
  }

  /// In rotation, so that a Lease which refuses our writes does not keep us from the others.
  std::optional<std::size_t> next_free_slot(Step& step) {
    for (std::size_t offset = 1; offset <= slots_.size(); ++offset) {
      if (const auto slot = (last_tried_ + offset) % slots_.size(); step.wait_until(slots_.at(slot).free_at)) {
        attempt_ends_ = step.now() + timings_.renew_deadline;
        step.set_alarm(attempt_ends_);
        return last_tried_ = slot;
      }
    }
    return std::nullopt;
  }

  /// Returns whether every live holder states our count, and reports each change of that.
  bool check_counts(Step& step) {
    const auto other = std::ranges::find_if(slots_, [&](const SlotState& slot) {
      return slot.free_at != never && slot.count != count_ && !step.wait_until(slot.free_at);
    });
    const bool agreed = other == slots_.end();
    if (std::exchange(agreed_, agreed) == agreed) {
      return agreed;
    }
    constexpr std::size_t longest_shown = 20;
    step.emit(agreed
                  ? Notice{Notice::Kind::recovered, "no holder states another number of slots any more"}
                  : Notice{Notice::Kind::trouble,
                           "the holder of slot " + std::to_string(other - slots_.begin()) + " states " +
                               quote(other->count, longest_shown) + " as the number of slots, but this replica has " +
                               count_ + ". It claims none until that holder has gone. Give all the same number."});
    return agreed;
  }

  Timings timings_;
  std::string count_;
  std::vector<SlotState> slots_;
  std::size_t last_tried_;
  std::optional<std::size_t> joined_;
  /// When to try another slot, if the claim of this one has started no term.
  Instant attempt_ends_ = long_ago;
  Instant first_looks_end_ = never;
  Instant wake_ = long_ago;
  bool withdrawn_ = false;
  bool agreed_ = true;
  bool waits_ = false;
};

}  // namespace leasehold::core::detail
