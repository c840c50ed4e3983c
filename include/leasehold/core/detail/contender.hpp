#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/author.hpp>
#include <leasehold/core/detail/cadence.hpp>
#include <leasehold/core/detail/channel.hpp>
#include <leasehold/core/detail/coordination.hpp>
#include <leasehold/core/detail/herald.hpp>
#include <leasehold/core/detail/hesitation.hpp>
#include <leasehold/core/detail/impasses.hpp>
#include <leasehold/core/detail/random.hpp>
#include <leasehold/core/detail/step.hpp>
#include <leasehold/core/detail/succession.hpp>
#include <leasehold/core/detail/tenure.hpp>
#include <leasehold/core/detail/vacancy.hpp>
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
class Contender {
 public:
  explicit Contender(Settings settings)
      : settings_{std::move(settings)},
        random_{settings_.seed},
        author_{settings_, random_.next()},
        channel_{settings_.timings, random_, 0},
        vacancy_{settings_},
        succession_{settings_, author_.instance()},
        tenure_{settings_},
        cadence_{settings_, random_},
        hesitation_{settings_, random_},
        impasses_{author_.duration() + settings_.timings.retry_period} {
    if (settings_.coordinated) {
      coordination_ = std::make_unique<Coordination>(settings_, random_);
    }
  }

  Tenure& tenure() { return tenure_; }
  void set_priority(std::int32_t priority) { succession_.set_priority(priority); }

  void publish(std::string value) {
    value_unsent_ = value_unsent_ || value != settings_.value;
    settings_.value = std::move(value);
  }

  void rejoin(Step& step) {
    if (tenure_.rejoin()) {
      succession_.start(step.now());  // As after a restart, so that fitness which flaps unseats nobody.
    }
  }

  [[nodiscard]] const std::optional<Record>& record() const { return channel_.view().record(); }

  void receive(Step& step, RequestId id, Reply reply) {
    if (const auto* failure = std::get_if<Failure>(&reply)) {
      on_failure(step, id, *failure);
      return;
    }
    if (const auto& stored = std::get<Snapshot>(reply).record; stored && last_sent_ && last_sent_->id == id) {
      impasses_.compare(step, last_sent_->spec, last_sent_->mark, *stored);
      if (!last_sent_->awaits_sighting) {
        last_sent_.reset();
      }
    }
    if (const auto change = channel_.receive(step, id, std::get<Snapshot>(std::move(reply)))) {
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
      succession_.start(step.now());
    }
    if (author_.owns() && is_asked_to_yield()) {
      tenure_.yield(step, {});
    }
    tenure_.watch_deadlines(step);
    if (tenure_.finished() || (tenure_.stopping() && !has_reason_to_stay(step))) {
      tenure_.finish();
      announce_leader(step);
      step.emit(Finish{tenure_.error()});
      return;
    }
    if (coordination_) {
      coordination_->mind_candidacy(step, tenure_, channel_.view());
    }
    write_if_due(step);
    if (!tenure_.abstains()) {
      impasses_.mind_work(step, tenure_.stuck_at());
      impasses_.mind_wait(step, spec_changed_, vacancy_.free_at(), vacancy_.wait_length());
    }
    herald_.falls_back(step, coordination_ && !coordinated());
    channel_.keep_informed(step, attention());
    announce_leader(step);
  }

 private:
  [[nodiscard]] const Timings& timings() const { return settings_.timings; }
  [[nodiscard]] bool coordinated() const { return coordination_ && coordination_->in_force(); }

  // What the store says

  void on_failure(Step& step, RequestId id, const Failure& failure) {
    if (failure.code == Errc::unsupported_server && !channel_.view().known()) {
      tenure_.finish(Error{failure.code, failure.diagnostic});
      return;
    }
    if (!failure.maybe_applied) {
      author_.refused(id);
    }
    if (failure.code == Errc::conflict) {
      impasses_.conflicted(step, spec_changed_);
    }
    channel_.receive(step, id, failure);
  }

  void on_change(Step& step, const Change& change) {
    const bool claimed = author_.unsettled_claim().has_value();
    const auto recognition = author_.recognise(change, record());
    if (author_.owns()) {
      hesitation_.won();
    } else if (is_held(record())) {
      hesitation_.see_holder(claimed);
    }
    succession_.see(step.now(), change, record(), author_.owns());
    if (!change.before || !record() || change.before->spec != record()->spec) {
      spec_changed_ = step.now();
      if (is_held(record()) && (!change.before || change.before->spec.acquire_time != record()->spec.acquire_time)) {
        impasses_.new_term_seen();
      }
      if (coordination_) {
        coordination_->see(step.now(), change.before, record());
      }
    }
    if (author_.owns()) {
      vacancy_.clear();
      if (recognition.acknowledged) {
        on_acknowledged(step, *recognition.acknowledged);
      }
    } else {
      on_foreign_record(step, change, recognition.our_words, claimed);
    }
  }

  void on_acknowledged(Step& step, const Attempt& attempt) {
    channel_.write_landed(step);
    const Instant deadline = attempt.sent + timings().renew_deadline;
    if (tenure_.renews(step.now())) {
      tenure_.extend(step, deadline);
    } else if (attempt.purpose == Purpose::claim && !tenure_.abstains()) {
      claimed_too_late_ = step.now() >= deadline;
      if (!claimed_too_late_) {
        herald_.leader_is(step, settings_.identity, record()->mark->value);
        tenure_.start(step, record()->version, deadline);
      }
    }
  }

  void on_foreign_record(Step& step, const Change& change, bool our_words, bool claimed) {
    claimed_too_late_ = false;
    const bool tampered = vacancy_.see(step.now(), change, record());
    if (tenure_.in_term()) {
      if (!is_held(record()) || our_words) {
        vacancy_.clear();  // Our term was valid until now, so nobody else's is (rule 9).
      }
      tenure_.lose(step, record() ? StopReason::lease_changed : StopReason::lease_deleted);
    } else if (tampered && !tenure_.abstains()) {
      Herald::tampered(step, !record(), vacancy_.free_at() - step.now());
    }
    if (tenure_.take_yield()) {
      succession_.yielded(step.now(), record());
    }
    if (record() && last_sent_ && last_sent_->awaits_sighting && last_sent_->spec == record()->spec &&
        last_sent_->successor == record()->successor && !record()->lacks_holder_field) {
      channel_.write_landed(step);
      last_sent_.reset();
    }
    // A write of ours that was altered on its way looks like a twin's.
    herald_.twin_holds(step,
                       !our_words && !claimed && !impasses_.writes_are_altered() && record() &&
                           author_.is_twin(*record()) && !vacancy_.is_our_grant(record()),
                       record() && change.before && change.before->spec.renew_time != record()->spec.renew_time,
                       settings_.identity);
  }

  // What to send

  [[nodiscard]] bool is_asked_to_yield() const {
    return coordinated() ? coordination_->prefers_another(*record())
                         : Succession::asks_to_yield(*record(), succession_.priority());
  }

  [[nodiscard]] bool doubts_preference(Instant now) const {
    return coordinated() && record() && coordination_->doubts_preference(now, *record());
  }

  /// The write that is wanted now, if any. Asking sets the alarm for those that are wanted later.
  std::optional<Purpose> wanted_write(Step& step) {
    const auto from = [&](Instant moment, Purpose purpose) {
      return step.reached(moment) ? std::optional{purpose} : std::nullopt;
    };
    if (tenure_.renews(step.now()) && author_.owns()) {
      const Instant due = cadence_.after(tenure_.deadline() - timings().renew_deadline);
      return from(value_unsent_ || doubts_preference(step.now()) ? long_ago : due, Purpose::renewal);
    }
    if (tenure_.closing() || !channel_.view().known()) {
      return std::nullopt;
    }
    const bool granted = vacancy_.is_our_grant(record());
    if (granted && !step.reached(vacancy_.free_at())) {
      // The grant's own duration may be shorter than our period.
      const Duration period = std::min(timings().retry_period, vacancy_.duration_of(*record()) / 3);
      return tenure_.abstains() ? std::nullopt : from(spec_changed_ + period, Purpose::keep_grant);
    }
    if (granted || author_.owns()) {
      // After a claim that was heard of too late, another on so slow a link could hold the Lease without ever leading.
      const bool gives_up = tenure_.abstains() || tenure_.yielding() || claimed_too_late_ ||
                            (coordinated() && (!granted || is_asked_to_yield()));
      const Instant release_at =
          coordination_ ? coordination_->release_allowed_at(tenure_, *record(), granted) : long_ago;
      return gives_up ? from(release_at, Purpose::release) : Purpose::claim;
    }
    if (coordination_ && !tenure_.abstains() && record() && record()->lacks_holder_field) {
      return Purpose::annotation;
    }
    return coordinated() ? wanted_as_candidate(step) : wanted_as_follower(step);
  }

  std::optional<Purpose> wanted_as_follower(Step& step) {
    if (!tenure_.abstains() && step.reached(succession_.turn_at(record(), vacancy_.free_at()))) {
      return step.reached(hesitation_.claim_at(step.now())) ? std::optional{Purpose::claim} : std::nullopt;
    }
    const auto edit = succession_.edit(record(), tenure_.abstains());
    return edit && step.reached(edit->from) ? std::optional{Purpose::annotation} : std::nullopt;
  }

  std::optional<Purpose> wanted_as_candidate(Step& step) {
    if (tenure_.abstains()) {
      return std::nullopt;
    }
    // The server never grants an expired Lease to the holder that it names (rule 17).
    if (record() && record()->spec.holder == settings_.identity) {
      return step.reached(vacancy_.free_at()) ? std::optional{Purpose::release} : std::nullopt;
    }
    if (coordination_->mind_vacancy(step, herald_, std::max(vacancy_.free_at(), spec_changed_), is_held(record()))) {
      return Purpose::release;
    }
    return coordinated() ? std::nullopt : wanted_as_follower(step);
  }

  void write_if_due(Step& step) {
    const auto purpose = wanted_write(step);
    if (!purpose) {
      if (!tenure_.in_term() && !tenure_.closing() && !tenure_.stopping()) {
        channel_.writes_not_needed(step);
      }
      return;
    }
    if (std::exchange(last_purpose_, *purpose) != *purpose) {
      channel_.restart_writes();
    }
    if (!step.reached(channel_.write_due(tenure_.needed_by()))) {
      return;
    }
    if (*purpose == Purpose::release && vacancy_.is_our_grant(record())) {
      coordination_->refuse_grant(step.now(), *record());
    }
    Write write = channel_.open_write(step, *purpose == Purpose::renewal);
    write.record = record().value_or(Record{});
    annotate(step.now(), *purpose, write.record);
    author_.compose(step, write.id, *purpose,
                    {.priority = succession_.priority(), .coordinated = coordinated(), .value = settings_.value},
                    write.record);
    value_unsent_ = false;
    const bool bears_our_mark = *purpose == Purpose::claim || *purpose == Purpose::renewal;
    last_sent_ = std::make_unique<Sent>(
        Sent{write.id, write.record.spec, write.record.mark, write.record.successor, !bears_our_mark});
    step.emit(std::move(write));
    step.reached(channel_.write_due(tenure_.needed_by()));
  }

  void annotate(Instant now, Purpose purpose, Record& next) const {
    next.lacks_holder_field = false;
    if (purpose == Purpose::annotation) {
      const auto edit = record()->lacks_holder_field ? std::nullopt : succession_.edit(record(), tenure_.abstains());
      next.successor = edit ? edit->successor : next.successor;
    } else if ((purpose == Purpose::claim && coordination_) ||
               (purpose != Purpose::release && doubts_preference(now))) {
      next.spec.preferred_holder.reset();  // The server clears it only by a grant, and a fall-back has had none.
    } else if (purpose == Purpose::release && tenure_.yielding() && !coordinated()) {
      next.step_down = next.spec.acquire_time;
      if (!tenure_.heir().empty()) {
        next.successor = Successor{tenure_.heir()};
      }
    }
  }

  // When to finish, and what to watch meanwhile

  bool has_reason_to_stay(Step& step) {
    if (tenure_.in_term()) {
      return true;
    }
    if (author_.owns() || (vacancy_.is_our_grant(record()) && !tenure_.closing() && step.now() >= vacancy_.free_at())) {
      const bool gives_up = step.reached(tenure_.needed_by());
      if (gives_up) {
        Herald::not_released(step);
      }
      return !gives_up;
    }
    const auto claim_sent = author_.unsettled_claim();
    const bool annotating = last_purpose_ == Purpose::annotation && channel_.has_write_in_flight();
    const bool withdrawing = annotating || (!coordinated() && succession_.edit(record(), true)) ||
                             (coordination_ && !coordination_->withdrawn());
    return (claim_sent && !step.reached(*claim_sent + timings().renew_deadline)) ||
           (withdrawing && !step.reached(tenure_.courtesies_end()));
  }

  [[nodiscard]] Attention attention() const {
    const Duration third = (is_held(record()) ? vacancy_.duration_of(*record()) : timings().lease_duration) / 3;
    if (tenure_.in_term()) {
      // A leader does not poll: its renewals tell it as much.
      return {std::max(third, 2 * timings().retry_period), std::nullopt, tenure_.needed_by(), true};
    }
    // The others hold back for only one period.
    return {third, timings().retry_period / (succession_.expects_turn(record()) ? 4 : 1), tenure_.needed_by()};
  }

  void announce_leader(Step& step) {
    const bool led = is_held(record()) && (tenure_.in_term() || !step.reached(vacancy_.expires()));
    herald_.leader_is(step, led ? std::string_view{record()->spec.holder} : std::string_view{},
                      led && has_live_mark(*record()) ? std::string_view{record()->mark->value} : std::string_view{});
  }

  /// Enough of the last write to know it when it comes back.
  struct Sent {
    RequestId id;
    Spec spec;
    std::optional<Mark> mark;
    std::optional<Successor> successor;
    /// It is no claim or renewal, which the Author would recognise.
    bool awaits_sighting;
  };

  Settings settings_;
  Random random_;
  Author author_;
  Channel<Record> channel_;
  Vacancy vacancy_;
  Succession succession_;
  Tenure tenure_;
  Cadence cadence_;
  Hesitation hesitation_;
  Impasses impasses_;
  /// On the heap, since it is a quarter of the whole and most electors have none.
  std::unique_ptr<Coordination> coordination_;
  Herald herald_;

  std::unique_ptr<Sent> last_sent_;
  Purpose last_purpose_ = Purpose::claim;
  Instant spec_changed_ = long_ago;
  bool started_ = false;
  bool value_unsent_ = false;
  bool claimed_too_late_ = false;
};

}  // namespace leasehold::core::detail
