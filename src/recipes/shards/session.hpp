#pragma once

#include <leasehold/core/election.hpp>

#include "recipes/deputies/election_deputies.hpp"
#include "recipes/shards/admission.hpp"
#include "recipes/shards/shards_actions.hpp"
#include "recipes/shards/shards_settings.hpp"
#include "recipes/witness/proof_of_death.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace leasehold::core::detail {

/// One term of an Election, on a Lease that is used for nothing else (rule 27).
class Session {
 public:
  enum class Phase : std::uint8_t {
    starting,
    live,
    /// Still renewed, while its shards drain.
    leaving,
    /// Its term is over, or will never start.
    ended,
  };

  Session(ShardsContext& context, ShardsStep& step, std::string table_name)
      : id_{(context.random.next() | 1U) << 1U},
        timings_{context.timings(), context.settings.ride_out},
        election_{election_settings(context, std::move(table_name))},
        handle_{context.open_lease(step, OpenLease::Kind::own_session, id_, machine_of(election_).instance())},
        give_up_at_{step.now() + context.timings().renew_deadline} {
    if (context.settings.peers != nullptr) {
      deputies_ = std::make_unique<ElectionDeputies>(election_, context.settings.member, timings_.ride_out,
                                                     *context.settings.peers);
    }
  }

  [[nodiscard]] SessionId id() const { return id_; }
  [[nodiscard]] LeaseHandle handle() const { return handle_; }
  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] bool in_term() const { return phase_ == Phase::live || phase_ == Phase::leaving; }
  [[nodiscard]] StopReason end_reason() const { return account_.reason; }
  /// What its Lease states, once its term has started.
  [[nodiscard]] std::chrono::seconds duration() const { return duration_; }
  /// Whether it has stopped sending requests.
  [[nodiscard]] bool finished() const { return finished_; }

  /// By when the table must be heard from, given the moment for a session with no ride-out (rule 31).
  [[nodiscard]] Instant needs_table_by(Instant out_of_touch_at) const {
    return deputies_ ? std::max(out_of_touch_at, steady_since_ + timings_.lease_duration) + 2 * timings_.calm_period()
                     : out_of_touch_at;
  }

  /// With a ride-out, only renewals that get through show that it is not the whole store which is away.
  [[nodiscard]] bool has_lost_table(ShardsStep& step, Instant out_of_touch_at) const {
    return deputies_ ? renewed_at_ >= needs_table_by(out_of_touch_at) : step.wait_until(out_of_touch_at);
  }

  /// Call before any input too, so that nothing is decided for a session whose time is up.
  void advance(ShardsStep& step) {
    // Past D others may close a Lease that we know nothing of, and a Lease that was closed must never have a term.
    if (phase_ == Phase::starting && step.wait_until(give_up_at_)) {
      stop(step);
    }
    if (step.reached(election_.wake_at())) {
      carry_out(step, election_.tick(now(step)));
    }
    step.set_alarm(election_.wake_at());
  }

  /// Its drain does not time out before `moment`. If that is sooner than before, the next renewal shows it.
  void excuse_until(Instant moment) { machine_of(election_).lifecycle().excuse_until(moment); }

  void receive(ShardsStep& step, RequestId id, Reply reply) {
    const Version before = version_of(election_.record());
    carry_out(step, election_.on_reply(now(step), id, std::move(reply)));
    if (version_of(election_.record()) != before) {
      const bool is_late = renewed_at_ < step.now() - timings_.calm_period() - timings_.retry_period;
      steady_since_ = is_late ? step.now() : steady_since_;
      renewed_at_ = step.now();
    }
  }

  void hear(ShardsStep& step, const PeerMessage& answer) {
    if (deputies_ && answer.holder == machine_of(election_).instance()) {
      deputies_->receive(step.now(), answer);
      carry_out(step, election_.tick(now(step)));
    }
  }

  void stop(ShardsStep& step) {
    phase_ = phase_ == Phase::starting ? Phase::ended : phase_;
    carry_out(step, election_.stop(now(step)));
  }

  /// `account` has no detail if the session's own Lease and requests can explain it.
  void forfeit(ShardsStep& step, TermEnd account) {
    account_ = std::move(account);
    carry_out(step, election_.forfeit(now(step), account_.reason));
    stop(step);
  }

  /// Asks the doorkeeper for a line in the table. Only in its term: see line_applied_for().
  void apply(ShardsStep& step, const std::string& value) {
    if (!std::exchange(has_applied_, true)) {
      machine_of(election_).publish(std::string{application_prefix} + value);
      carry_out(step, election_.tick(now(step)));
      step.set_alarm(election_.wake_at());
    }
  }

  /// No work is left of any of its shards, so a session that is leaving or has ended may be released.
  void release(ShardsStep& step) {
    carry_out(step, election_.on_drained(now(step)));
    carry_out(step, election_.on_term_closed(now(step)));
  }

 private:
  static Now now(const ShardsStep& step) { return {step.now(), step.wall()}; }

  static Settings election_settings(ShardsContext& context, std::string table_name) {
    Settings settings = context.settings.member;
    settings.after_loss = AfterLoss::end_run;
    settings.seed = context.random.next();
    settings.value.clear();
    settings.notes = {{served_table_note, std::move(table_name)}};
    return settings;
  }

  void carry_out(ShardsStep& step, Actions actions) {
    for (Action& action : actions) {
      if (const auto* start = std::get_if<StartTerm>(&action)) {
        phase_ = Phase::live;
        duration_ = election_.record()->mark->duration;
        step.emit(StartSession{start->deadline, *election_.record()});
      } else if (const auto* extend = std::get_if<ExtendTerm>(&action)) {
        step.emit(ExtendSession{extend->deadline});
      } else if (std::holds_alternative<Drain>(action)) {
        phase_ = Phase::leaving;
      } else if (const auto* end = std::get_if<EndTerm>(&action)) {
        phase_ = Phase::ended;
        account_ = account_.reason == end->reason ? account_ : TermEnd{end->reason};
        step.emit(EndSession{account_, election_.record(), deputies_ ? deputies_->why_lapsed() : ""});
      } else if (std::holds_alternative<Finish>(action)) {
        phase_ = Phase::ended;
        finished_ = true;
        step.emit(CloseLease{handle_, lock_outlasts_elector_by(election_.record(), machine_of(election_).instance())});
      }
      emit_on_lease(step, handle_, std::move(action));
    }
    for (DeputyNews& news : deputies_ ? deputies_->take_news() : std::vector<DeputyNews>{}) {
      step.emit(std::move(news));
    }
  }

  SessionId id_;
  RideTimings timings_;
  Election election_;
  /// Null with no ride-out.
  std::unique_ptr<Deputation> deputies_;
  LeaseHandle handle_;
  Instant give_up_at_;
  /// When its Lease was last seen to change, and since when that has happened on time.
  Instant renewed_at_ = long_ago;
  Instant steady_since_ = long_ago;
  std::chrono::seconds duration_{};
  Phase phase_ = Phase::starting;
  TermEnd account_;
  bool has_applied_ = false;
  bool finished_ = false;
};

}  // namespace leasehold::core::detail
