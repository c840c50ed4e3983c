#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// The life of terms, and of the run, as the application sees it (rules 2 and 13). It knows nothing of the Lease.
class TermLifecycle {
 public:
  explicit TermLifecycle(const Settings& settings)
      : timings_{settings.timings}, drain_timeout_{settings.drain_timeout}, after_loss_{settings.after_loss} {}

  [[nodiscard]] bool in_term() const { return phase_ == Phase::leading || phase_ == Phase::draining; }
  [[nodiscard]] bool closing() const { return phase_ == Phase::closing; }
  [[nodiscard]] bool finished() const { return phase_ == Phase::finished; }
  [[nodiscard]] bool stopping() const { return stop_began_ != never; }
  [[nodiscard]] Instant stop_began() const { return stop_began_; }
  /// Whether this replica is stopping or has withdrawn, and so wants no term.
  [[nodiscard]] bool abstains() const { return stopping() || withdrew_ != never; }
  [[nodiscard]] StopReason last_reason() const { return last_reason_; }
  [[nodiscard]] bool yielding() const { return yielding_; }
  /// Whom the application asked to yield to, or empty.
  [[nodiscard]] const std::string& successor() const { return successor_; }
  [[nodiscard]] Instant deadline() const { return deadline_; }
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

  /// The moment after which an answer from the store comes too late for the term, or for the stop.
  [[nodiscard]] Instant needed_by() const {
    if (in_term()) {
      return deadline_;
    }
    if (stopping()) {
      return std::max(deadline_, stop_began_ + timings_.renew_deadline);
    }
    return closing() && renew_until_ != long_ago ? deadline_ : never;
  }

  /// How long to wait for withdrawals, which only spare the others a delay.
  [[nodiscard]] Instant withdrawals_end() const {
    const Instant began = stopping() ? stop_began_ : withdrew_;
    return abstains() ? began + std::min(2 * timings_.retry_period, timings_.renew_deadline / 2) : never;
  }

  /// Whether to renew. After a drain that goes on until the term has closed, so that no successor starts earlier.
  [[nodiscard]] bool renews(Instant now) const { return in_term() || (closing() && now < renew_until_); }

  /// From when the last term's work counts as stuck.
  [[nodiscard]] Instant stuck_at() const { return closing() ? ended_ + timings_.lease_duration : never; }

  void start(Step& step, std::uint64_t token, Instant deadline) {
    phase_ = Phase::leading;
    deadline_ = deadline;
    take_yield();
    step.emit(StartTerm{token, deadline});
  }

  void extend(Step& step, Instant deadline) {
    deadline_ = deadline;
    if (in_term()) {
      step.emit(ExtendTerm{deadline});
    }
  }

  /// Call before any input too, so that an acknowledgement which comes too late revives nothing.
  void lapse_if_due(Step& step) {
    if (in_term() && step.now() >= deadline_) {
      lose(step, StopReason::deadline_passed);
    }
  }

  /// No drain times out before `moment`.
  void excuse_until(Instant moment) { excused_until_ = moment; }

  void enforce_deadlines(Step& step) {
    if (phase_ == Phase::draining && step.wait_until(std::max(drain_deadline_, excused_until_))) {
      end(step, StopReason::drain_timed_out);
      if (stopping()) {
        finish();
      }
    }
    step.set_alarm(in_term() ? deadline_ : never);
  }

  void lose(Step& step, StopReason reason) {
    if (!in_term()) {
      return;
    }
    end(step, reason);
    if (after_loss_ == AfterLoss::end_run && !stopping()) {
      error_.emplace(Errc::leadership_lost, "the term was lost (" + std::string{to_string(reason)} +
                                                "), and after_loss is set to end the run");
      stop(step);
    }
  }

  /// Makes way, for `successor` if that is not empty. The wish outlasts the term, until take_yield().
  void yield(Step& step, std::string successor) {
    if (!std::exchange(yielding_, true)) {
      successor_ = std::move(successor);
      drain(step);
    }
  }

  /// Call when the Lease is no longer ours. Returns whether we were making way.
  bool take_yield() {
    successor_.clear();
    return std::exchange(yielding_, false);
  }

  void stop(Step& step) {
    stop_began_ = std::min(stop_began_, step.now());
    drain(step);
  }

  void withdraw(Step& step) {
    withdrew_ = std::min(withdrew_, step.now());
    if (in_term()) {
      yield(step, {});
    }
  }

  /// Returns whether we had withdrawn.
  bool rejoin() { return std::exchange(withdrew_, never) != never; }

  /// Ends the term at once. A replica whose work is stuck makes way too, or it would be the first to claim again.
  void forfeit(Step& step, StopReason reason) {
    yielding_ = yielding_ || (in_term() && reason == StopReason::watchdog_expired);
    lose(step, reason);
  }

  void drained(Step& step) {
    if (phase_ == Phase::draining) {
      end(step, stopping() ? StopReason::released : StopReason::yielded);
      renew_until_ = drain_deadline_;
    }
  }

  /// The last term ended for a fault in its work, whatever its reason.
  void blame_work() { work_failed_ = true; }
  [[nodiscard]] bool work_failed() const { return work_failed_; }

  void closed() { phase_ = closing() ? Phase::following : phase_; }

  void finish(std::optional<Error> error = std::nullopt) {
    phase_ = Phase::finished;
    if (error) {
      error_ = std::move(error);
    }
  }

 private:
  enum class Phase : std::uint8_t {
    following,  ///< No term, and no work left of one.
    leading,
    draining,  ///< Still leading, while the work winds down.
    closing,   ///< The term is over, but some of its work may still run.
    finished,
  };

  void drain(Step& step) {
    if (phase_ == Phase::leading) {
      phase_ = Phase::draining;
      drain_deadline_ = step.now() + drain_timeout_;
      step.emit(Drain{});
    }
  }

  void end(Step& step, StopReason reason) {
    phase_ = Phase::closing;
    last_reason_ = reason;
    work_failed_ = reason == StopReason::watchdog_expired || reason == StopReason::callback_failed ||
                   reason == StopReason::drain_timed_out;
    ended_ = step.now();
    renew_until_ = long_ago;
    step.emit(EndTerm{reason});
  }

  Timings timings_;
  Duration drain_timeout_;
  AfterLoss after_loss_;

  Phase phase_ = Phase::following;
  Instant deadline_ = long_ago;
  Instant drain_deadline_ = never;
  Instant excused_until_ = long_ago;
  Instant ended_ = long_ago;
  Instant renew_until_ = long_ago;
  Instant stop_began_ = never;
  Instant withdrew_ = never;
  bool yielding_ = false;
  bool work_failed_ = false;
  StopReason last_reason_ = StopReason::released;
  std::string successor_;
  std::optional<Error> error_;
};

}  // namespace leasehold::core::detail
