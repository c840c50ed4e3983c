#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/object_sync.hpp>
#include <leasehold/core/detail/common/own_writes.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/history.hpp>
#include <leasehold/core/settings.hpp>

#include "recipes/witness/proof_of_death.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace leasehold::core::detail {

/// Releases the Lease of one instance that is known to be dead (rule 25). It is driven as an Election is, and emits
/// EndTerm if its release lands.
class WitnessMachine {
 public:
  /// The identity and the timings in `settings` are those of the dead instance, and so is any `long_duration`.
  WitnessMachine(const Settings& settings, std::uint64_t dead_instance, Duration long_duration = {})
      : timings_{settings.timings},
        long_duration_{long_duration},
        random_{settings.seed},
        dead_{settings, dead_instance},
        sync_{timings_, random_, 0} {}

  [[nodiscard]] Instant wake_at() const { return wake_; }

  [[nodiscard]] Actions tick(Now now) {
    Step step{now};
    return proceed(step);
  }

  [[nodiscard]] Actions on_reply(Now now, RequestId id, Reply reply) {
    Step step{now};
    if (const auto* failure = std::get_if<Failure>(&reply)) {
      sync_.receive(step, id, *failure);
    } else if (const auto change = sync_.receive(step, id, std::get<Snapshot>(std::move(reply)))) {
      // The dead instance's last write can only land on the version that was there when it died, or an earlier one.
      settled_ = change->move != VersionMove::first_look && !is_held_by_the_dead();
      if (settled_ && record() && last_release_ && record()->spec.renew_time == last_release_) {
        step.emit(EndTerm{StopReason::released});
      }
    }
    return proceed(step);
  }

 private:
  [[nodiscard]] const std::optional<Record>& record() const { return sync_.latest().record(); }

  [[nodiscard]] bool is_held_by_the_dead() const {
    return is_term_of(record(), dead_.instance()) && record()->spec.holder == dead_.identity();
  }

  Actions proceed(Step& step) {
    began_ = std::min(began_, step.now());
    // A holder that rides out may die in an outage, and its deputies with it.
    const bool may_be_held = !sync_.latest().known() || is_held_by_the_dead();
    const Instant expired = began_ + std::max(dead_.duration(), may_be_held ? long_duration_ : Duration{});
    if (settled_ || step.wait_until(expired)) {
      step.emit(Finish{});
      wake_ = never;
      return step.take_actions();
    }
    if (is_held_by_the_dead() && step.wait_until(sync_.write_due(expired))) {
      release(step);
      step.set_alarm(sync_.write_due(expired));
    }
    // A write that is on its way most likely lands soon.
    const Duration pause =
        std::min(timings_.retry_period, std::max<Duration>(std::chrono::milliseconds{10}, step.now() - began_));
    sync_.read_and_watch(step, {.poll_period = pause, .needed_by = expired, .urgent = true, .watches = false});
    wake_ = step.alarm();
    return step.take_actions();
  }

  void release(Step& step) {
    Write write = sync_.open_write(step, never, true);
    write.record = *record();
    add_to_history(write.record, term_in(write.record.spec, step.wall(), Ending::witness));
    dead_.compose(step, write.id, Purpose::release, {}, write.record);
    last_release_ = write.record.spec.renew_time;
    step.emit(std::move(write));
  }

  Timings timings_;
  Duration long_duration_;
  Random random_;
  /// Composes the release that the instance would have written.
  OwnWrites dead_;
  ObjectSync<Record> sync_;
  /// The renewTime of our newest write.
  std::optional<WallTime> last_release_;
  Instant began_ = never;
  Instant wake_ = long_ago;
  /// The Lease is not the dead instance's, and no write of its can make it so.
  bool settled_ = false;
};

}  // namespace leasehold::core::detail
