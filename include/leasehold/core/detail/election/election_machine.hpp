#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/object_sync.hpp>
#include <leasehold/core/detail/common/own_writes.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/detail/election/election_state.hpp>
#include <leasehold/core/detail/election/election_writer.hpp>
#include <leasehold/core/detail/election/role.hpp>
#include <leasehold/core/detail/election/stop_delay.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace leasehold::core::detail {

/// Takes in what the store and the application say, and after each input does what has become due.
class ElectionMachine {
 public:
  explicit ElectionMachine(Settings settings) : state_{std::move(settings)} {}

  TermLifecycle& lifecycle() { return state_.lifecycle; }
  [[nodiscard]] const TermLifecycle& lifecycle() const { return state_.lifecycle; }
  [[nodiscard]] bool holds_lease() const { return state_.own_writes.owns(); }
  void set_priority(std::int32_t priority) { state_.priorities.set_priority(priority); }

  /// Before the first input. `deputies` must outlive the last.
  void ride_out_with(DeputyRules& deputies) { state_.deputies = &deputies; }

  void publish(std::string value) {
    state_.value_unsent = state_.value_unsent || value != state_.settings.value;
    state_.settings.value = std::move(value);
  }

  /// Has a leader write at its next input, for the sake of what is added to its writes.
  void hasten_renewal() { state_.value_unsent = true; }

  /// For a semaphore, which stays withdrawn from a slot that it waits for until that is free.
  void set_queued(bool queued) { state_.queued = queued; }

  void rejoin(Step& step) {
    if (state_.lifecycle.rejoin()) {
      state_.priorities.start(step.now());  // As after a restart, so that fitness which flaps unseats nobody.
    }
  }

  [[nodiscard]] const std::optional<Record>& record() const { return state_.record(); }

  [[nodiscard]] std::uint64_t instance() const { return state_.own_writes.instance(); }

  /// From when this replica could claim the Lease, or release it to that end, even if it has withdrawn. `never` until
  /// it has seen the Lease, and while that is another recipe's.
  [[nodiscard]] Instant free_at() const {
    const bool may_claim = state_.sync.latest().known() && !state_.is_anothers();
    const Instant turn = state_.priorities.turn_at(record(), state_.expiry.free_at());
    return may_claim ? std::min(turn, state_.expiry.releasable_at()) : never;
  }

  /// Whether it has neither a term nor work left of one, and is not stopping.
  [[nodiscard]] bool idle() const {
    const TermLifecycle& lifecycle = state_.lifecycle;
    return !lifecycle.in_term() && !lifecycle.closing() && !lifecycle.stopping() && !lifecycle.finished();
  }

  void receive(Step& step, RequestId id, Reply reply) {
    if (const auto* failure = std::get_if<Failure>(&reply)) {
      on_failure(step, id, *failure);
      return;
    }
    if (const auto& stored = std::get<Snapshot>(reply).record) {
      writer_.check_reply(step, state_, id, *stored);
    }
    if (const auto change = state_.sync.receive(step, id, std::get<Snapshot>(std::move(reply)))) {
      on_change(step, *change);
    }
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): it changes what a pointer owns.
  void receive_candidate(Step& step, RequestId id, CandidateReply reply) {
    if (state_.coordination) {
      state_.coordination->receive(step, id, std::move(reply));
    }
  }

  /// Does all that is due, after any input.
  void proceed(Step& step) {
    if (!std::exchange(started_, true)) {
      state_.priorities.start(step.now());
    }
    if (state_.own_writes.owns() && state_.is_asked_to_yield()) {
      state_.lifecycle.yield(step, {});
    }
    state_.lifecycle.enforce_deadlines(step);
    if (state_.expiry.catch_up(step, record()) && state_.deputies != nullptr) {
      state_.deputies->see(step.now(), state_, nullptr);
    }
    let_deputies_proceed(step);
    if (state_.lifecycle.stopping() && !state_.lifecycle.finished()) {
      finish_stop_if_due(step);
    }
    if (state_.lifecycle.finished()) {
      let_deputies_proceed(step);  // To say goodbye.
      announce_leader(step);
      step.emit(Finish{state_.lifecycle.error()});
      return;
    }
    if (state_.coordination) {
      state_.coordination->update_candidacy(step, state_.lifecycle, state_.sync.latest(), state_.is_anothers());
    }
    advance_waits(step);
    writer_.write_if_due(step, state_);
    if (!state_.lifecycle.abstains()) {
      state_.leaderless.report_stuck_work(step, state_.lifecycle.stuck_at());
    }
    // A semaphore stays withdrawn from a slot until it is free.
    if (!state_.lifecycle.abstains() || state_.kind() == LeaseKind::slot) {
      report_long_wait(step);
    }
    // A semaphore stays withdrawn from such a slot, so only an observer has no cause to complain.
    const bool kept_out = state_.is_anothers() && (!state_.lifecycle.abstains() || state_.kind() == LeaseKind::slot);
    state_.notices.report_other_kind(step, kept_out ? std::optional{kind_of(*record())} : std::nullopt);
    state_.notices.report_fallback(step, state_.coordination && !state_.coordinated());
    state_.sync.read_and_watch(step, sync_needs());
    announce_leader(step);
  }

 private:
  // What the store says

  void on_failure(Step& step, RequestId id, const Failure& failure) {
    if (failure.code == Errc::unsupported_server && !state_.sync.latest().known()) {
      state_.lifecycle.finish(Error{failure.code, failure.diagnostic});
      return;
    }
    if (!failure.maybe_applied) {
      state_.own_writes.refused(id);
      if (state_.deputies != nullptr) {
        state_.deputies->refused(id);
      }
    }
    if (failure.code == Errc::conflict) {
      state_.leaderless.on_conflict(step, state_.spec_changed);
    }
    state_.sync.receive(step, id, failure);
  }

  void on_change(Step& step, const Change& change) {
    const bool claimed = state_.own_writes.unsettled_claim().has_value();
    const auto recognition = state_.own_writes.recognise(change, record());
    if (state_.own_writes.owns()) {
      state_.backoff.won();
    } else if (is_held(record())) {
      state_.backoff.see_holder(claimed);
    }
    state_.priorities.see(step.now(), change, record(), state_.own_writes.owns(), state_.waits_for_turn());
    if (!change.before || !record() || change.before->spec != record()->spec) {
      if (!change.before || !record() || !same_but_for_preference(change.before->spec, record()->spec)) {
        state_.spec_changed = step.now();
      }
      writer_.history().see(step.wall(), change.before, record());
      if (is_held(record()) && (!change.before || change.before->spec.acquire_time != record()->spec.acquire_time)) {
        state_.leaderless.new_term_seen();
      }
      if (state_.coordination) {
        state_.coordination->see(step.now(), change.before, record());
      }
    }
    if (state_.own_writes.owns()) {
      state_.expiry.clear();
      if (recognition.acknowledged) {
        on_acknowledged(step, *recognition.acknowledged);
      }
    } else {
      on_foreign_record(step, change, recognition.shows_our_write, claimed);
    }
    if (state_.deputies != nullptr) {
      state_.deputies->see(step.now(), state_, recognition.acknowledged ? &*recognition.acknowledged : nullptr);
    }
  }

  void on_acknowledged(Step& step, const Attempt& attempt) {
    state_.sync.write_landed(step, attempt.sent);
    const Instant deadline = attempt.sent + state_.timings().renew_deadline;
    if (state_.lifecycle.renews(step.now())) {
      // Promises may have carried it further than this write does.
      state_.lifecycle.extend(step, std::max(deadline, state_.lifecycle.deadline()));
    } else if (attempt.purpose == Purpose::claim && !state_.lifecycle.abstains()) {
      state_.claimed_too_late = step.now() >= deadline;
      if (!state_.claimed_too_late) {
        state_.notices.report_leader(step, state_.settings.identity, record()->mark->value);
        state_.lifecycle.start(step, record()->version, deadline);
      }
    }
  }

  void on_foreign_record(Step& step, const Change& change, bool shows_our_write, bool claimed) {
    state_.claimed_too_late = false;
    const bool tampered = state_.expiry.see(step.now(), change, record());
    if (state_.lifecycle.in_term()) {
      if (!is_held(record()) || shows_our_write) {
        state_.expiry.clear();  // Our term was valid until now, so nobody else's is (rule 9).
      }
      state_.lifecycle.lose(step, record() ? StopReason::lease_changed : StopReason::lease_deleted);
    } else if (tampered && !state_.lifecycle.abstains()) {
      ElectionNotices::report_tampering(step, !record(), state_.expiry.free_at() - step.now());
    }
    if (state_.lifecycle.take_yield()) {
      state_.priorities.yielded(step.now(), record());
    }
    writer_.check_foreign_record(step, state_);
    // A write of ours that was altered on its way looks like a twin's.
    state_.notices.report_twin(step,
                               !shows_our_write && !claimed && !state_.leaderless.writes_are_altered() && record() &&
                                   state_.own_writes.is_twin(*record()) && !state_.expiry.is_our_grant(record()),
                               record() && change.before && change.before->spec.renew_time != record()->spec.renew_time,
                               state_.settings.identity);
  }

  // What is due

  /// Makes the changes that waiting brings to a candidate or a follower, so that wanted_write() need make none.
  void advance_waits(Step& step) {
    if (role_of(state_, step.now()) == Role::candidate && !state_.lifecycle.abstains() && !names_us(state_)) {
      state_.coordination->await_grant(step, state_.notices, may_be_granted_at(state_), is_held(record()));
    }
    // The candidate may just have fallen back.
    if (role_of(state_, step.now()) == Role::follower && step.reached(may_claim_at(state_))) {
      state_.backoff.start(step.now());
    }
  }

  void let_deputies_proceed(Step& step) {
    if (state_.deputies != nullptr) {
      state_.deputies->proceed(step, state_);
    }
  }

  void report_long_wait(Step& step) {
    const HolderExpiry& expiry = state_.expiry;
    if (state_.deputies == nullptr || !state_.deputies->is_deputy()) {
      state_.leaderless.report_long_wait(step, state_.spec_changed, std::min(expiry.free_at(), expiry.releasable_at()),
                                         expiry.wait_length(), expiry.short_wait().unchanged_since() != never);
    }
  }

  void finish_stop_if_due(Step& step) {
    const StopDelay delay = stop_delay(state_, writer_.last_purpose(), step.now());
    if (step.wait_until(delay.until)) {
      if (delay.reason == StopDelay::Reason::release) {
        ElectionNotices::report_not_released(step, *record());
      }
      state_.lifecycle.finish();
    }
  }

  [[nodiscard]] SyncNeeds sync_needs() const {
    const Duration third = is_held(record()) ? longest_silence_on(*record(), state_.expiry.duration_of(*record()))
                                             : state_.timings().lease_duration / 3;
    // Nobody competes for a session, so it is not worth the connection that a watch takes.
    const bool watches = state_.kind() != LeaseKind::session;
    if (state_.lifecycle.in_term()) {
      // A leader does not poll: its renewals tell it as much.
      return {std::max(third, 2 * state_.timings().retry_period), std::nullopt, state_.lifecycle.needed_by(), true,
              watches};
    }
    // The others hold back for only one period.
    return {third, state_.timings().retry_period / (state_.priorities.expects_turn(record()) ? 4 : 1),
            state_.lifecycle.needed_by(), false, watches};
  }

  void announce_leader(Step& step) {
    const bool led = is_held(record()) && (state_.lifecycle.in_term() || !step.wait_until(state_.expiry.expires()));
    state_.notices.report_leader(
        step, led ? std::string_view{record()->spec.holder} : std::string_view{},
        led && has_live_mark(*record()) ? std::string_view{record()->mark->value} : std::string_view{});
  }

  ElectionState state_;
  ElectionWriter writer_;
  bool started_ = false;
};

}  // namespace leasehold::core::detail
