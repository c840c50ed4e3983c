#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/object_sync.hpp>
#include <leasehold/core/detail/common/own_writes.hpp>
#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/detail/common/renewal_schedule.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/detail/election/claim_backoff.hpp>
#include <leasehold/core/detail/election/coordination.hpp>
#include <leasehold/core/detail/election/election_notices.hpp>
#include <leasehold/core/detail/election/holder_expiry.hpp>
#include <leasehold/core/detail/election/leaderless_notices.hpp>
#include <leasehold/core/detail/election/priority_rules.hpp>
#include <leasehold/core/detail/election/term_lifecycle.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace leasehold::core::detail {

/// Ties the rules together: takes in what the store says, and decides what to write and when to finish.
class ElectionMachine {
 public:
  explicit ElectionMachine(Settings settings)
      : settings_{std::move(settings)},
        random_{settings_.seed},
        own_writes_{settings_, random_.next()},
        sync_{settings_.timings, random_, 0},
        expiry_{settings_},
        priorities_{settings_, own_writes_.instance()},
        lifecycle_{settings_},
        renewals_{settings_, random_},
        backoff_{settings_, random_},
        leaderless_{own_writes_.duration() + settings_.timings.retry_period} {
    if (settings_.coordinated) {
      coordination_ = std::make_unique<Coordination>(settings_, random_);
    }
  }

  TermLifecycle& lifecycle() { return lifecycle_; }
  void set_priority(std::int32_t priority) { priorities_.set_priority(priority); }

  void publish(std::string value) {
    value_unsent_ = value_unsent_ || value != settings_.value;
    settings_.value = std::move(value);
  }

  void rejoin(Step& step) {
    if (lifecycle_.rejoin()) {
      priorities_.start(step.now());  // As after a restart, so that fitness which flaps unseats nobody.
    }
  }

  [[nodiscard]] const std::optional<Record>& record() const { return sync_.latest().record(); }

  void receive(Step& step, RequestId id, Reply reply) {
    if (const auto* failure = std::get_if<Failure>(&reply)) {
      on_failure(step, id, *failure);
      return;
    }
    if (const auto& stored = std::get<Snapshot>(reply).record; stored && last_sent_ && last_sent_->id == id) {
      leaderless_.compare(step, last_sent_->spec, last_sent_->mark, *stored);
      if (!last_sent_->awaits_sighting) {
        last_sent_.reset();
      }
    }
    if (const auto change = sync_.receive(step, id, std::get<Snapshot>(std::move(reply)))) {
      on_change(step, *change);
    }
  }

  void receive_candidate(Step& step, RequestId id, CandidateReply reply) {
    if (coordination_) {
      coordination_->receive(step, id, std::move(reply));
    }
  }

  /// Does all that is due, after any input.
  void proceed(Step& step) {
    if (!std::exchange(started_, true)) {
      priorities_.start(step.now());
    }
    if (own_writes_.owns() && is_asked_to_yield()) {
      lifecycle_.yield(step, {});
    }
    lifecycle_.watch_deadlines(step);
    if (lifecycle_.finished() || (lifecycle_.stopping() && !has_reason_to_stay(step))) {
      lifecycle_.finish();
      announce_leader(step);
      step.emit(Finish{lifecycle_.error()});
      return;
    }
    if (coordination_) {
      coordination_->mind_candidacy(step, lifecycle_, sync_.latest());
    }
    write_if_due(step);
    if (!lifecycle_.abstains()) {
      leaderless_.mind_work(step, lifecycle_.stuck_at());
      leaderless_.mind_wait(step, spec_changed_, expiry_.free_at(), expiry_.wait_length());
    }
    notices_.falls_back(step, coordination_ && !coordinated());
    sync_.keep_informed(step, attention());
    announce_leader(step);
  }

 private:
  [[nodiscard]] const Timings& timings() const { return settings_.timings; }
  [[nodiscard]] bool coordinated() const { return coordination_ && coordination_->in_force(); }

  // What the store says

  void on_failure(Step& step, RequestId id, const Failure& failure) {
    if (failure.code == Errc::unsupported_server && !sync_.latest().known()) {
      lifecycle_.finish(Error{failure.code, failure.diagnostic});
      return;
    }
    if (!failure.maybe_applied) {
      own_writes_.refused(id);
    }
    if (failure.code == Errc::conflict) {
      leaderless_.conflicted(step, spec_changed_);
    }
    sync_.receive(step, id, failure);
  }

  void on_change(Step& step, const Change& change) {
    const bool claimed = own_writes_.unsettled_claim().has_value();
    const auto recognition = own_writes_.recognise(change, record());
    if (own_writes_.owns()) {
      backoff_.won();
    } else if (is_held(record())) {
      backoff_.see_holder(claimed);
    }
    priorities_.see(step.now(), change, record(), own_writes_.owns());
    if (!change.before || !record() || change.before->spec != record()->spec) {
      spec_changed_ = step.now();
      if (is_held(record()) && (!change.before || change.before->spec.acquire_time != record()->spec.acquire_time)) {
        leaderless_.new_term_seen();
      }
      if (coordination_) {
        coordination_->see(step.now(), change.before, record());
      }
    }
    if (own_writes_.owns()) {
      expiry_.clear();
      if (recognition.acknowledged) {
        on_acknowledged(step, *recognition.acknowledged);
      }
    } else {
      on_foreign_record(step, change, recognition.our_words, claimed);
    }
  }

  void on_acknowledged(Step& step, const Attempt& attempt) {
    sync_.write_landed(step);
    const Instant deadline = attempt.sent + timings().renew_deadline;
    if (lifecycle_.renews(step.now())) {
      lifecycle_.extend(step, deadline);
    } else if (attempt.purpose == Purpose::claim && !lifecycle_.abstains()) {
      claimed_too_late_ = step.now() >= deadline;
      if (!claimed_too_late_) {
        notices_.leader_is(step, settings_.identity, record()->mark->value);
        lifecycle_.start(step, record()->version, deadline);
      }
    }
  }

  void on_foreign_record(Step& step, const Change& change, bool our_words, bool claimed) {
    claimed_too_late_ = false;
    const bool tampered = expiry_.see(step.now(), change, record());
    if (lifecycle_.in_term()) {
      if (!is_held(record()) || our_words) {
        expiry_.clear();  // Our term was valid until now, so nobody else's is (rule 9).
      }
      lifecycle_.lose(step, record() ? StopReason::lease_changed : StopReason::lease_deleted);
    } else if (tampered && !lifecycle_.abstains()) {
      ElectionNotices::tampered(step, !record(), expiry_.free_at() - step.now());
    }
    if (lifecycle_.take_yield()) {
      priorities_.yielded(step.now(), record());
    }
    if (record() && last_sent_ && last_sent_->awaits_sighting && last_sent_->spec == record()->spec &&
        last_sent_->successor == record()->successor && !record()->lacks_holder_field) {
      sync_.write_landed(step);
      last_sent_.reset();
    }
    // A write of ours that was altered on its way looks like a twin's.
    notices_.twin_holds(step,
                        !our_words && !claimed && !leaderless_.writes_are_altered() && record() &&
                            own_writes_.is_twin(*record()) && !expiry_.is_our_grant(record()),
                        record() && change.before && change.before->spec.renew_time != record()->spec.renew_time,
                        settings_.identity);
  }

  // What to send

  [[nodiscard]] bool is_asked_to_yield() const {
    return coordinated() ? coordination_->prefers_another(*record())
                         : PriorityRules::asks_to_yield(*record(), priorities_.priority());
  }

  [[nodiscard]] bool doubts_preference(Instant now) const {
    return coordinated() && record() && coordination_->doubts_preference(now, *record());
  }

  /// The write that is wanted now, if any. Asking sets the alarm for those that are wanted later.
  std::optional<Purpose> wanted_write(Step& step) {
    const auto from = [&](Instant moment, Purpose purpose) {
      return step.reached(moment) ? std::optional{purpose} : std::nullopt;
    };
    if (lifecycle_.renews(step.now()) && own_writes_.owns()) {
      const Instant due = renewals_.after(lifecycle_.deadline() - timings().renew_deadline);
      return from(value_unsent_ || doubts_preference(step.now()) ? long_ago : due, Purpose::renewal);
    }
    if (lifecycle_.closing() || !sync_.latest().known()) {
      return std::nullopt;
    }
    const bool granted = expiry_.is_our_grant(record());
    if (granted && !step.reached(expiry_.free_at())) {
      // The grant's own duration may be shorter than our period.
      const Duration period = std::min(timings().retry_period, expiry_.duration_of(*record()) / 3);
      return lifecycle_.abstains() ? std::nullopt : from(spec_changed_ + period, Purpose::keep_grant);
    }
    if (granted || own_writes_.owns()) {
      // After a claim that was heard of too late, another on so slow a link could hold the Lease without ever leading.
      const bool gives_up = lifecycle_.abstains() || lifecycle_.yielding() || claimed_too_late_ ||
                            (coordinated() && (!granted || is_asked_to_yield()));
      const Instant release_at =
          coordination_ ? coordination_->release_allowed_at(lifecycle_, *record(), granted) : long_ago;
      return gives_up ? from(release_at, Purpose::release) : Purpose::claim;
    }
    if (coordination_ && !lifecycle_.abstains() && record() && record()->lacks_holder_field) {
      return Purpose::annotation;
    }
    return coordinated() ? wanted_as_candidate(step) : wanted_as_follower(step);
  }

  std::optional<Purpose> wanted_as_follower(Step& step) {
    if (!lifecycle_.abstains() && step.reached(priorities_.turn_at(record(), expiry_.free_at()))) {
      return step.reached(backoff_.claim_at(step.now())) ? std::optional{Purpose::claim} : std::nullopt;
    }
    const auto edit = priorities_.edit(record(), lifecycle_.abstains());
    return edit && step.reached(edit->from) ? std::optional{Purpose::annotation} : std::nullopt;
  }

  std::optional<Purpose> wanted_as_candidate(Step& step) {
    if (lifecycle_.abstains()) {
      return std::nullopt;
    }
    // The server never grants an expired Lease to the holder that it names (rule 17).
    if (record() && record()->spec.holder == settings_.identity) {
      return step.reached(expiry_.free_at()) ? std::optional{Purpose::release} : std::nullopt;
    }
    if (coordination_->mind_vacancy(step, notices_, std::max(expiry_.free_at(), spec_changed_), is_held(record()))) {
      return Purpose::release;
    }
    return coordinated() ? std::nullopt : wanted_as_follower(step);
  }

  void write_if_due(Step& step) {
    const auto purpose = wanted_write(step);
    if (!purpose) {
      if (!lifecycle_.in_term() && !lifecycle_.closing() && !lifecycle_.stopping()) {
        sync_.writes_not_needed(step);
      }
      return;
    }
    if (std::exchange(last_purpose_, *purpose) != *purpose) {
      sync_.restart_writes();
    }
    if (!step.reached(sync_.write_due(lifecycle_.needed_by()))) {
      return;
    }
    if (*purpose == Purpose::release && expiry_.is_our_grant(record())) {
      coordination_->refuse_grant(step.now(), *record());
    }
    Write write = sync_.open_write(step, *purpose == Purpose::renewal);
    write.record = record().value_or(Record{});
    annotate(step.now(), *purpose, write.record);
    own_writes_.compose(step, write.id, *purpose,
                        {.priority = priorities_.priority(), .coordinated = coordinated(), .value = settings_.value},
                        write.record);
    value_unsent_ = false;
    const bool bears_our_mark = *purpose == Purpose::claim || *purpose == Purpose::renewal;
    last_sent_ = std::make_unique<Sent>(
        Sent{write.id, write.record.spec, write.record.mark, write.record.successor, !bears_our_mark});
    step.emit(std::move(write));
    step.reached(sync_.write_due(lifecycle_.needed_by()));
  }

  void annotate(Instant now, Purpose purpose, Record& next) const {
    next.lacks_holder_field = false;
    if (purpose == Purpose::annotation) {
      const auto edit = record()->lacks_holder_field ? std::nullopt : priorities_.edit(record(), lifecycle_.abstains());
      next.successor = edit ? edit->successor : next.successor;
    } else if ((purpose == Purpose::claim && coordination_) ||
               (purpose != Purpose::release && doubts_preference(now))) {
      next.spec.preferred_holder.reset();  // The server clears it only by a grant, and a fall-back has had none.
    } else if (purpose == Purpose::release && lifecycle_.yielding() && !coordinated()) {
      next.step_down = next.spec.acquire_time;
      if (!lifecycle_.heir().empty()) {
        next.successor = Successor{lifecycle_.heir()};
      }
    }
  }

  // When to finish, and what to watch meanwhile

  bool has_reason_to_stay(Step& step) {
    if (lifecycle_.in_term()) {
      return true;
    }
    if (own_writes_.owns() ||
        (expiry_.is_our_grant(record()) && !lifecycle_.closing() && step.now() >= expiry_.free_at())) {
      const bool gives_up = step.reached(lifecycle_.needed_by());
      if (gives_up) {
        ElectionNotices::not_released(step);
      }
      return !gives_up;
    }
    const auto claim_sent = own_writes_.unsettled_claim();
    const bool annotating = last_purpose_ == Purpose::annotation && sync_.has_write_in_flight();
    const bool withdrawing = annotating || (!coordinated() && priorities_.edit(record(), true)) ||
                             (coordination_ && !coordination_->withdrawn());
    return (claim_sent && !step.reached(*claim_sent + timings().renew_deadline)) ||
           (withdrawing && !step.reached(lifecycle_.withdrawals_end()));
  }

  [[nodiscard]] Attention attention() const {
    const Duration third = (is_held(record()) ? expiry_.duration_of(*record()) : timings().lease_duration) / 3;
    if (lifecycle_.in_term()) {
      // A leader does not poll: its renewals tell it as much.
      return {std::max(third, 2 * timings().retry_period), std::nullopt, lifecycle_.needed_by(), true};
    }
    // The others hold back for only one period.
    return {third, timings().retry_period / (priorities_.expects_turn(record()) ? 4 : 1), lifecycle_.needed_by()};
  }

  void announce_leader(Step& step) {
    const bool led = is_held(record()) && (lifecycle_.in_term() || !step.reached(expiry_.expires()));
    notices_.leader_is(step, led ? std::string_view{record()->spec.holder} : std::string_view{},
                       led && has_live_mark(*record()) ? std::string_view{record()->mark->value} : std::string_view{});
  }

  /// Enough of the last write to know it when it comes back.
  struct Sent {
    RequestId id;
    Spec spec;
    std::optional<Mark> mark;
    std::optional<Successor> successor;
    /// It is no claim or renewal, which OwnWrites would recognise.
    bool awaits_sighting;
  };

  Settings settings_;
  Random random_;
  OwnWrites own_writes_;
  ObjectSync<Record> sync_;
  HolderExpiry expiry_;
  PriorityRules priorities_;
  TermLifecycle lifecycle_;
  RenewalSchedule renewals_;
  ClaimBackoff backoff_;
  LeaderlessNotices leaderless_;
  /// On the heap, since it is a quarter of the whole and most electors have none.
  std::unique_ptr<Coordination> coordination_;
  ElectionNotices notices_;

  std::unique_ptr<Sent> last_sent_;
  Purpose last_purpose_ = Purpose::claim;
  Instant spec_changed_ = long_ago;
  bool started_ = false;
  bool value_unsent_ = false;
  bool claimed_too_late_ = false;
};

}  // namespace leasehold::core::detail
