#pragma once

#include <leasehold/core/settings.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/schedule.hpp>

#include "recipes/jobs/ledger.hpp"
#include "recipes/jobs/tick_note.hpp"
#include "support/rfc3339.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// The ledger of a schedule (rule 39).
class TickLedger final : public Ledger {
 public:
  static constexpr std::int64_t most_caught_up = 100;

  TickLedger(const Schedule& schedule, const Timings& timings)
      : schedule_{schedule}, lateness_{std::chrono::floor<std::chrono::microseconds>(2 * timings.lease_duration)} {}

  void amend(WallTime now, Record& record) const override {
    std::optional<DoneTick> done = done_tick(record);
    if (is_later(status_.last, done) && (unshown_ || !is_ahead(now))) {
      done = status_.last;
    }
    if (done) {
      set_done_tick(record, entry(done->tick, done->outcome));
    } else if (!record.spec.holder.empty()) {
      set_done_tick(record, entry(tick_after(now) - schedule_.period, TickOutcome::none));
    }
  }

  void keep_up(Step& step) override {
    // Only an operator takes a tick away, and only this one was wrong.
    if (is_ahead(step.wall()) && is_later(status_.last, stored_) && !unshown_) {
      status_.last = stored_;
    }
    if (const bool ahead = is_ahead(step.wall()); std::exchange(told_ahead_, ahead) != ahead && ahead) {
      warn(step, name(status_.last->tick) +
                     " is recorded as done, but by this machine's clock it is still to come, so nothing runs here "
                     "until then. If this clock is right, another ran ahead: mend that, and run leasehold delete "
                     "--name NAME --key tick.");
    }
    compare_with_leader(step);
  }

  std::optional<WallTime> start_run(Step& step) override {
    if (!status_.last) {
      return std::nullopt;
    }
    const Tick next = tick_after(status_.last->tick);
    const Tick chosen = std::max(next, earliest_wanted(step.wall()));
    if (chosen > next) {
      skip(step, next, chosen);
    }
    // Each renewal has this look again, so a step of the wall clock is soon noticed.
    const auto wait = std::clamp<std::chrono::microseconds>(chosen - step.wall(), {}, longest_period);
    return step.wait_until(step.now() + wait) ? status_.running = chosen : std::nullopt;
  }

  void run_ended(Step& step, RunEnd end, const std::string& how) override {
    const Tick tick = *std::exchange(status_.running, std::nullopt);
    const std::string run = "the run of " + name(tick);
    switch (end) {
      case RunEnd::succeeded: complete(tick, TickOutcome::succeeded); break;
      case RunEnd::failed:
        warn(step, run + " failed, and is not repeated: " + how);
        complete(tick, TickOutcome::failed);
        break;
      case RunEnd::timed_out:
        warn(step, run + " is told to stop, and is not repeated: it has taken too long");
        complete(tick, TickOutcome::timed_out);
        break;
      case RunEnd::cut_short: warn(step, run + " was cut short, so it counts as never started"); break;
    }
  }

  [[nodiscard]] std::string owed() const override { return unshown_ ? name(status_.last->tick) : ""; }

  [[nodiscard]] const ScheduleStatus& status() const { return status_; }

 private:
  static bool is_later(const std::optional<DoneTick>& one, const std::optional<DoneTick>& other) {
    return one && (!other || one->tick > other->tick);
  }

  static std::string name(Tick tick) { return "the tick " + leasehold::detail::in_utc(tick); }

  static void warn(Step& step, std::string message) { step.emit(Notice{Notice::Kind::tampered, std::move(message)}); }

  [[nodiscard]] bool is_ahead(WallTime now) const { return status_.last && status_.last->tick > now + lateness_; }

  /// Our own writes state our schedule, so a difference that lasts is another leader's.
  void compare_with_leader(Step& step) {
    const bool differs =
        !latest().spec.holder.empty() && (!stored_ || stored_ != entry(stored_->tick, stored_->outcome));
    differs_since_ = differs ? std::min(differs_since_, step.now()) : never;
    const bool lasts = differs && step.wait_until(differs_since_ + lateness_ / 2);
    if (std::exchange(told_of_difference_, lasts) != lasts && lasts) {
      warn(step, "the leader has " +
                     (stored_ ? "a period of " + format_duration(stored_->period) + " and an offset of " +
                                    format_duration(stored_->offset)
                              : "no schedule") +
                     ", so this replica's schedule is not followed. Give every replica the same.");
    }
  }

  void learn(const Record& record, bool is_newest) override {
    if (is_newest) {
      stored_ = done_tick(record);
      if (!is_later(status_.last, stored_)) {
        status_.last = stored_;
        unshown_ = false;
      }
    }
  }

  [[nodiscard]] DoneTick entry(Tick tick, TickOutcome outcome) const {
    return {tick, outcome, schedule_.period, schedule_.offset};
  }

  [[nodiscard]] Tick tick_after(WallTime time) const { return entry(time, TickOutcome::skipped).next(); }

  [[nodiscard]] Tick earliest_wanted(WallTime now) const {
    const Tick first_unmissed = tick_after(now - lateness_ - std::chrono::microseconds{1});
    switch (schedule_.missed) {
      case Missed::latest: return first_unmissed - schedule_.period;
      case Missed::all: return first_unmissed - most_caught_up * schedule_.period;
      case Missed::none: break;
    }
    return first_unmissed;
  }

  void skip(Step& step, Tick first, Tick end) {
    const auto count = static_cast<std::uint64_t>((end - first) / schedule_.period);
    warn(step, name(first) + (count > 1 ? " and " + std::to_string(count - 1) + " more" : "") +
                   " could not start within " + format_duration(lateness_) + ", and will not be run");
    complete(end - schedule_.period, TickOutcome::skipped, count);
  }

  void complete(Tick tick, TickOutcome outcome, std::uint64_t count = 1) {
    status_.ticks[outcome] += count;
    // A successor may have got further, while a run whose term was lost came to its end.
    if (const DoneTick done = entry(tick, outcome); is_later(done, status_.last)) {
      status_.last = done;
      unshown_ = true;
    }
  }

  Schedule schedule_;
  std::chrono::microseconds lateness_;
  /// Its `last` is the later of what the Lease has shown and our own work.
  ScheduleStatus status_;
  /// In the newest record.
  std::optional<DoneTick> stored_;
  /// `last` is our own work, which no record has shown.
  bool unshown_ = false;
  Instant differs_since_ = never;
  bool told_ahead_ = false;
  bool told_of_difference_ = false;
};

}  // namespace leasehold::core::detail
