#pragma once

#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/text.hpp>

#include "recipes/jobs/ledger.hpp"
#include "recipes/jobs/ledger_writer.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// Starts a ledger's runs, one at a time, in the terms of an Election, stops them, and has their ends recorded (rules
/// 33 and 39). It emits Notice, and Read, Write and Cancel of its own. Call proceed() after any input.
class JobMachine {
 public:
  struct Limits {
    Timings timings{};
    Duration ride_out{};
    Duration drain_timeout = default_drain_timeout;
    /// How long a run may go on after a drain has begun.
    Duration finish_within{};
    std::optional<Duration> max_run{};
  };

  /// For the run, and then for the Election.
  struct Orders {
    std::optional<WallTime> start_run{};
    bool stop_run = false;
    bool renew = false;
    bool step_down = false;
    /// The run ignores its stop.
    bool forfeit = false;
    bool leave = false;
  };

  /// `ledger` must outlive it.
  JobMachine(Ledger& ledger, const Limits& limits, std::uint64_t seed)
      : ledger_{ledger}, limits_{limits}, random_{seed} {}

  void term_started(Instant now) {
    in_term_ = true;
    may_start_at_ = now + ledger_.start_delay(limits_.timings.retry_period);
    drains_since_ = never;
  }

  void term_drains(Instant now) { drains_since_ = now; }

  /// Any run ends with it, unasked.
  void term_ended() {
    in_term_ = false;
    if (run_) {
      run_->told_to_stop = true;
    }
  }

  /// The run says how it has ended. Only the first word counts.
  void run_ended(Step& step, RunEnd end, const std::string& how = {}) {
    if (run_ && run_->ended == never) {
      run_->ended = step.now();
      ledger_.run_ended(step, end, how);
      // Or it would start again at once, to the same end.
      wants_step_down_ = end == RunEnd::cut_short && in_term_;
    }
  }

  /// None of its work is left. It follows run_ended().
  void run_closed() { run_.reset(); }

  /// Give the ledger any record in it first.
  void receive(Step& step, RequestId id, const Reply& reply) {
    if (writer_) {
      writer_->receive(step, id, reply);
    }
  }

  /// `term_is_valid` is by the clock, which after a pause is ahead of term_ended().
  [[nodiscard]] Orders proceed(Step& step, bool term_is_valid) {
    Orders orders;
    ledger_.keep_up(step);
    if (run_) {
      supervise(step, orders);
    }
    orders.step_down = std::exchange(wants_step_down_, false);
    may_start_at_ = orders.step_down ? never : may_start_at_;
    if (!run_ && in_term_ && term_is_valid && drains_since_ == never && step.wait_until(may_start_at_)) {
      orders.start_run = ledger_.start_run(step);
      if (orders.start_run) {
        run_ = Run{.overdue = limits_.max_run ? step.now() + *limits_.max_run : never};
        step.set_alarm(run_->overdue);
      }
    }
    // A run that began before a predecessor's key arrived is left to finish, since nobody would complete its work.
    orders.leave = ledger_.is_closed() && (!run_ || run_->ended != never) && !std::exchange(has_left_, true);
    record(step, orders);
    return orders;
  }

  /// Whether the elector's run must not end yet. A schedule does not hold up a service that is stopping.
  [[nodiscard]] bool is_recording_last_run() const { return ledger_.is_closed() && gives_up_at_ != never; }

  /// How long it tries to record a run: three times the duration that we write, so until well after our Lease expires.
  [[nodiscard]] Duration patience() const {
    const Timings& timings = limits_.timings;
    return limits_.ride_out +
           3 * std::max<Duration>(timings.lease_duration, timings.renew_deadline + std::chrono::seconds{1});
  }

 private:
  struct Run {
    Instant overdue = never;
    Instant ended = never;
    bool told_to_stop = false;
  };

  void supervise(Step& step, Orders& orders) {
    if (!run_->told_to_stop && step.wait_until(run_->overdue)) {
      run_ended(step, RunEnd::timed_out);
    }
    const bool is_out_of_time = drains_since_ != never && step.wait_until(drains_since_ + limits_.finish_within);
    orders.stop_run = (run_->ended != never || is_out_of_time) && !std::exchange(run_->told_to_stop, true);
    // A drain has a limit of its own.
    orders.forfeit = in_term_ && drains_since_ == never && run_->ended != never &&
                     step.wait_until(run_->ended + limits_.drain_timeout);
  }

  void record(Step& step, Orders& orders) {
    if (std::string owed = ledger_.owed(); owed != owed_) {
      owed_ = std::move(owed);
      gives_up_at_ = owed_.empty() ? never : step.now() + patience();
      // Unless the release is about to carry it.
      orders.renew = in_term_ && !owed_.empty() && (run_ || !orders.leave);
    }
    if (!in_term_ && gives_up_at_ != never) {
      write_apart(step);
    }
    if (writer_ && (in_term_ || gives_up_at_ == never)) {
      writer_->cancel(step);
      writer_.reset();
    }
  }

  void write_apart(Step& step) {
    if (!writer_) {
      writer_.emplace(ledger_, limits_.timings, step.now(), random_.next(), RequestId{++writers_} << 32U);
    }
    if (step.wait_until(gives_up_at_) || !writer_->proceed(step)) {
      gives_up_at_ = never;
      const std::string& trouble = writer_->trouble();
      step.emit(Notice{Notice::Kind::not_released,
                       "the Lease was not seen to record " + owed_ + " within " + format_duration(patience()) +
                           ", so another replica may run it again" + (trouble.empty() ? "" : ": " + trouble)});
    }
  }

  Ledger& ledger_;
  Limits limits_;
  Random random_;
  std::optional<Run> run_;
  std::optional<LedgerWriter> writer_;
  std::uint32_t writers_ = 0;
  std::string owed_;
  Instant gives_up_at_ = never;
  Instant may_start_at_ = never;
  Instant drains_since_ = never;
  bool in_term_ = false;
  bool wants_step_down_ = false;
  bool has_left_ = false;
};

}  // namespace leasehold::core::detail
