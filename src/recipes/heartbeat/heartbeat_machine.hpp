#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/object_sync.hpp>
#include <leasehold/core/detail/common/other_kind_notice.hpp>
#include <leasehold/core/detail/common/own_writes.hpp>
#include <leasehold/core/detail/common/renewal_schedule.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/detail/election/holder_expiry.hpp>
#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/settings.hpp>

#include "runtime/lease_actions.hpp"

#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace leasehold::core::detail {

/// Keeps a Lease of one's own renewed (rule 20). It is driven as an Election is, but excludes nobody.
///
/// A term stands for a spell of being alive.
class HeartbeatMachine {
 public:
  using Output = std::variant<Read, Write, Erase, Cancel, StartTerm, ExtendTerm, EndTerm, Notice, Finish>;
  using Outputs = std::vector<Output>;

  explicit HeartbeatMachine(const Settings& settings)
      : timings_{settings.timings},
        random_{settings.seed},
        own_writes_{settings, random_.next()},
        sync_{timings_, random_, 0},
        renewals_{settings, random_} {}

  [[nodiscard]] Instant wake_at() const { return wake_; }

  [[nodiscard]] Outputs tick(Now now) {
    Step step{now};
    lapse_if_due(step);
    return proceed(step);
  }

  [[nodiscard]] Outputs on_reply(Now now, RequestId id, Reply reply) {
    Step step{now};
    lapse_if_due(step);
    if (const auto* failure = std::get_if<Failure>(&reply)) {
      if (!failure->maybe_applied) {
        own_writes_.refused(id);
      }
      sync_.receive(step, id, *failure);
    } else if (const auto change = sync_.receive(step, id, std::get<Snapshot>(std::move(reply)))) {
      on_change(step, *change);
    }
    return proceed(step);
  }

  [[nodiscard]] Outputs stop(Now now) {
    Step step{now};
    if (gives_up_at_ == never) {
      gives_up_at_ = now.elapsed + timings_.renew_deadline;
      sync_.restart_writes();
      end(step, StopReason::released);
    }
    return proceed(step);
  }

 private:
  [[nodiscard]] const std::optional<Record>& record() const { return sync_.latest().record(); }
  [[nodiscard]] bool stopping() const { return gives_up_at_ != never; }
  [[nodiscard]] Instant deadline() const { return alive_ ? acknowledged_ + timings_.renew_deadline : never; }

  /// What keeps us from taking the Lease over (rule 40). Before kinds were stated, a heartbeat had only its mark.
  [[nodiscard]] std::optional<LeaseKind> other_kind() const {
    if (!record() || own_writes_.owns()) {
      return std::nullopt;
    }
    const Record& lease = *record();
    const bool held_by_stranger = is_held(record()) && lease.spec.holder != own_writes_.identity() && !lease.mark;
    const bool anothers =
        belongs_to_another(lease, LeaseKind::heartbeat) || (kind_of(lease) == LeaseKind::unknown && held_by_stranger);
    return anothers ? std::optional{kind_of(lease)} : std::nullopt;
  }

  void lapse_if_due(Step& step) {
    if (step.now() >= deadline()) {
      end(step, StopReason::deadline_passed);
    }
  }

  void end(Step& step, StopReason reason) {
    if (std::exchange(alive_, false)) {
      step.emit(EndTerm{reason});
    }
  }

  void on_change(Step& step, const Change& change) {
    if (const auto attempt = own_writes_.recognise(change, record()).acknowledged) {
      sync_.write_landed(step);
      acknowledged_ = attempt->sent;
      const Instant until = acknowledged_ + timings_.renew_deadline;
      if (!stopping() && step.now() < until) {
        step.emit(std::exchange(alive_, true) ? Action{ExtendTerm{until}}
                                              : Action{StartTerm{record()->version, until}});
      }
    } else if (!own_writes_.owns() && !other_kind() && is_held(record()) && acknowledged_ != long_ago &&
               is_anothers_renewal(change)) {
      if (std::exchange(twin_seen_, step.now()) < step.now() - timings_.lease_duration) {
        step.emit(Notice{Notice::Kind::twin, "another process, " + quote(record()->spec.holder) +
                                                 ", renews this heartbeat's Lease too. Give each a name of its own."});
      }
    }
  }

  [[nodiscard]] bool is_anothers_renewal(const Change& change) const {
    const bool our_mark = has_live_mark(*record()) && record()->mark->instance == own_writes_.instance() &&
                          record()->spec.holder == own_writes_.identity();
    return !our_mark && (!change.before || change.before->spec.renew_time != record()->spec.renew_time);
  }

  static Outputs outputs_of(Step& step, std::optional<Erase> erase = std::nullopt) {
    Outputs outputs;
    for (Action& action : step.take_actions()) {
      outputs.push_back(action_as<Output>(std::move(action)).value());
    }
    if (erase) {
      outputs.emplace_back(std::move(*erase));
    }
    return outputs;
  }

  Outputs proceed(Step& step) {
    if (finished_) {
      return {};
    }
    // A claim that is still on its way would bring the Lease back.
    if (stopping() && (step.wait_until(gives_up_at_) || (!own_writes_.owns() && !own_writes_.unsettled_claim()))) {
      if (own_writes_.owns()) {
        step.emit(Notice{Notice::Kind::not_released, "stopping without deleting the Lease, which is left to expire"});
      }
      step.emit(Finish{});
      finished_ = true;
      wake_ = never;
      return outputs_of(step);
    }
    const Instant needed_by = stopping() ? gives_up_at_ : deadline();
    std::optional<Erase> erase;
    if (step.wait_until(write_wanted_from()) && step.wait_until(sync_.write_due(needed_by))) {
      Write write = compose(step, needed_by);
      if (stopping()) {
        erase = Erase{write.id, write.delivery, *record()};
      } else {
        step.emit(std::move(write));
      }
      step.set_alarm(sync_.write_due(needed_by));
    }
    other_kind_notice_.report(step, other_kind());
    // With no watch, a conflict is what tells of a change.
    const bool in_doubt = !sync_.latest().known() || other_kind() || (stopping() && own_writes_.unsettled_claim());
    const auto poll_period = in_doubt ? std::optional{timings_.retry_period} : std::nullopt;
    sync_.read_and_watch(step,
                         {.poll_period = poll_period, .needed_by = needed_by, .urgent = alive_, .watches = false});
    step.set_alarm(deadline());
    wake_ = step.alarm();
    return outputs_of(step, std::move(erase));
  }

  [[nodiscard]] Instant write_wanted_from() const {
    if (stopping() || other_kind()) {
      return own_writes_.owns() ? long_ago : never;
    }
    return own_writes_.owns() ? renewals_.after(acknowledged_) : long_ago;
  }

  Write compose(Step& step, Instant needed_by) {
    Write write = sync_.open_write(step, needed_by, alive_);
    write.record = record().value_or(Record{});
    write.record.notes[kind_note] = "heartbeat";
    const Purpose purpose = own_writes_.owns() ? Purpose::renewal : Purpose::claim;
    own_writes_.compose(step, write.id, stopping() ? Purpose::release : purpose, {}, write.record);
    return write;
  }

  Timings timings_;
  Random random_;
  OwnWrites own_writes_;
  ObjectSync<Record> sync_;
  RenewalSchedule renewals_;
  OtherKindNotice other_kind_notice_;
  /// When the newest write that is known to have landed was sent.
  Instant acknowledged_ = long_ago;
  Instant twin_seen_ = long_ago;
  Instant gives_up_at_ = never;
  Instant wake_ = long_ago;
  bool alive_ = false;
  bool finished_ = false;
};

}  // namespace leasehold::core::detail
