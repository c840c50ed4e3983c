#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/author.hpp>
#include <leasehold/core/detail/channel.hpp>
#include <leasehold/core/detail/random.hpp>
#include <leasehold/core/detail/step.hpp>
#include <leasehold/core/detail/vacancy.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace leasehold::core {

/// One replica's part in an election, as a state machine with no clock, socket or thread.
///
/// Each input takes the time and returns actions. Carry them out in order, all of them before the next input, and
/// call tick() at wake_at(). The first tick() starts the campaign, and Finish ends it. Not thread-safe.
/// docs/protocol.md has the rules that the comments cite.
class Election {
 public:
  /// Throws Error with Errc::invalid_options.
  explicit Election(Settings settings)
      : settings_{validated(std::move(settings))},
        random_{settings_.seed},
        author_{settings_, random_.next()},
        channel_{settings_.timings, random_},
        vacancy_{settings_.timings.lease_duration} {}

  /// When tick() is next due, or `never`. Any input can change it.
  [[nodiscard]] Instant wake_at() const { return wake_; }

  /// Time has passed. Calling it early or late is safe.
  [[nodiscard]] Actions tick(Now now) {
    return run(now, [](Step&) {});
  }

  /// A Read or a Write has been answered, or a Watch has delivered something.
  [[nodiscard]] Actions on_reply(Now now, RequestId id, Reply reply) {
    return run(now, [&](Step& step) {
      if (const auto* failure = std::get_if<Failure>(&reply)) {
        on_failure(step, id, *failure);
      } else if (const auto change = channel_.receive(step, id, std::get<Snapshot>(std::move(reply)))) {
        on_change(step, *change);
      }
    });
  }

  /// Leave the election: drain, end the term, release, finish (rule 13).
  [[nodiscard]] Actions stop(Now now) {
    return run(now, [&](Step& step) { begin_stop(step); });
  }

  /// The answer to Drain.
  [[nodiscard]] Actions on_drained(Now now) {
    return run(now, [&](Step& step) {
      if (phase_ == Phase::draining) {
        end_term(step, StopReason::released);
      }
    });
  }

  /// The answer to EndTerm. Until it comes, the Lease is neither released nor claimed again.
  [[nodiscard]] Actions on_term_closed(Now now) {
    return run(now, [&](Step&) {
      if (phase_ == Phase::closing) {
        phase_ = Phase::following;
      }
    });
  }

  /// Ends the term at once, for a reason that only the driver can know.
  [[nodiscard]] Actions forfeit(Now now, StopReason reason) {
    return run(now, [&](Step& step) {
      if (in_term()) {
        lose_term(step, reason);
      }
    });
  }

 private:
  using Step = detail::Step;
  using Purpose = detail::Purpose;

  enum class Phase : std::uint8_t {
    following,  ///< No term, and no work left of one.
    leading,
    draining,  ///< Still leading, while the work winds down.
    closing,   ///< The term is over, but some of its work may still run.
    finished,
  };

  struct Plan {
    Purpose purpose;
    Instant from;
  };

  static Settings validated(Settings settings) {
    validate(settings);
    return settings;
  }

  [[nodiscard]] const Timings& timings() const { return settings_.timings; }
  [[nodiscard]] const std::optional<Record>& record() const { return channel_.view().record(); }
  [[nodiscard]] bool in_term() const { return phase_ == Phase::leading || phase_ == Phase::draining; }

  template <class Input>
  Actions run(Now now, const Input& input) {
    if (phase_ == Phase::finished) {
      return {};
    }
    Step step{now};
    // Before the input, so that an acknowledgement which comes too late revives nothing (rule 2).
    if (in_term() && step.now() >= deadline_) {
      lose_term(step, StopReason::deadline_passed);
    }
    input(step);
    if (stop_began_ && phase_ != Phase::finished) {
      continue_stop(step, *stop_began_);
    }
    if (phase_ != Phase::finished) {
      write_if_due(step);
      channel_.keep_informed(step, tolerated_silence(), needed_by(), in_term());
      announce_leader(step);
      step.reached(in_term() ? deadline_ : never);
    }
    wake_ = phase_ == Phase::finished ? never : step.wake();
    return step.take_actions();
  }

  // What the store says

  void on_failure(Step& step, RequestId id, const Failure& failure) {
    if (failure.code == Errc::unsupported_server && !channel_.view().known()) {
      error_.emplace(failure.code, failure.diagnostic);
      finish(step);
      return;
    }
    if (!failure.maybe_applied) {
      author_.refused(id);
    }
    channel_.receive(step, id, failure);
  }

  void on_change(Step& step, const detail::Change& change) {
    const auto recognition = author_.recognise(change, record());
    if (author_.owns()) {
      vacancy_.clear();
      if (recognition.acknowledged) {
        on_acknowledged(step, *recognition.acknowledged);
      }
      return;
    }
    claimed_too_late_ = false;
    const bool tampered = vacancy_.see(step.now(), change, record());
    if (in_term()) {
      if (!detail::is_held(record()) || recognition.our_words) {
        vacancy_.clear();  // Our term was valid until now, so nobody else's is (rule 9).
      }
      lose_term(step, record() ? StopReason::lease_changed : StopReason::lease_deleted);
    } else if (tampered) {
      step.emit(Notice{Notice::Kind::tampered, std::string{"the Lease was "} + (record() ? "emptied" : "deleted") +
                                                   " without a release. Waiting " +
                                                   format_duration(vacancy_.free_at() - step.now()) +
                                                   ", in case its holder still leads."});
    }
    if (detail::is_held(record()) && vacancy_.free_at() > step.now()) {
      channel_.writes_not_needed(step);
    }
    warn_of_twin(step, change);
  }

  void on_acknowledged(Step& step, const detail::Attempt& attempt) {
    channel_.write_landed(step);
    const Instant deadline = attempt.sent + timings().renew_deadline;
    if (in_term()) {
      deadline_ = deadline;
      step.emit(ExtendTerm{deadline_});
    } else if (attempt.purpose == Purpose::claim && !stop_began_) {
      claimed_too_late_ = step.now() >= deadline;
      if (!claimed_too_late_) {
        phase_ = Phase::leading;
        deadline_ = deadline;
        announce_leader(step);
        step.emit(StartTerm{record()->version, deadline_});
      }
    }
  }

  void warn_of_twin(Step& step, const detail::Change& change) {
    if (!record() || !author_.is_twin(*record())) {
      warned_of_twin_ = false;
      return;
    }
    // A record that never changes may just be our own from before a restart.
    if (!warned_of_twin_ && change.before && change.before->spec.renew_time != record()->spec.renew_time) {
      warned_of_twin_ = true;
      step.emit(Notice{Notice::Kind::twin, "another process holds the Lease under this replica's identity, " +
                                               quote(settings_.identity) +
                                               ". Only one of them leads, but give each replica a name of its own."});
    }
  }

  // The end of a term, and of the run

  void end_term(Step& step, StopReason reason) {
    phase_ = Phase::closing;
    channel_.restart_writes();
    step.emit(EndTerm{reason});
  }

  void lose_term(Step& step, StopReason reason) {
    end_term(step, reason);
    if (settings_.after_loss == AfterLoss::end_run && !stop_began_) {
      error_.emplace(Errc::leadership_lost, "the term was lost (" + std::string{to_string(reason)} +
                                                "), and after_loss is set to end the run");
      begin_stop(step);
    }
  }

  void begin_stop(Step& step) {
    if (stop_began_) {
      return;
    }
    stop_began_ = step.now();
    if (phase_ == Phase::leading) {
      phase_ = Phase::draining;
      step.emit(Drain{});
    }
  }

  void continue_stop(Step& step, Instant began) {
    if (phase_ == Phase::draining) {
      if (step.reached(began + settings_.drain_timeout)) {
        end_term(step, StopReason::drain_timed_out);
        finish(step);
      }
    } else if (author_.owns()) {
      if (step.reached(needed_by())) {
        step.emit(Notice{Notice::Kind::not_released, "stopping without a release: the Lease is left to expire"});
        finish(step);
      }
    } else if (const auto sent = author_.unsettled_claim(); !sent || step.reached(*sent + timings().renew_deadline)) {
      finish(step);
    }
  }

  void finish(Step& step) {
    phase_ = Phase::finished;
    announce_leader(step);
    step.emit(Finish{error_});
  }

  // What to send

  [[nodiscard]] std::optional<Plan> plan() const {
    if (in_term()) {
      return Plan{Purpose::renewal, deadline_ - timings().renew_deadline + timings().retry_period};
    }
    if (phase_ == Phase::closing) {
      return std::nullopt;
    }
    // Claiming again on so slow a link could hold the Lease for ever without ever leading.
    if (author_.owns() && (stop_began_ || claimed_too_late_)) {
      return Plan{Purpose::release, long_ago};
    }
    return stop_began_ ? std::nullopt : std::optional{Plan{Purpose::claim, vacancy_.free_at()}};
  }

  void write_if_due(Step& step) {
    const auto next = plan();
    if (next && step.reached(std::max(next->from, channel_.write_due(needed_by())))) {
      Write write = channel_.open_write(step);
      write.record = author_.compose(step, write.id, next->purpose, record());
      step.emit(std::move(write));
      step.reached(channel_.write_due(needed_by()));
    }
  }

  /// The moment after which an answer from the store comes too late for the term, or for the stop.
  [[nodiscard]] Instant needed_by() const {
    if (in_term()) {
      return deadline_;
    }
    return stop_began_ ? std::max(deadline_, *stop_began_ + timings().renew_deadline) : never;
  }

  [[nodiscard]] Duration tolerated_silence() const {
    const auto& seen = record();
    const Duration third = (seen && detail::is_held(seen) ? vacancy_.duration_of(*seen) : timings().lease_duration) / 3;
    return in_term() ? std::max(third, 2 * timings().retry_period) : third;
  }

  void announce_leader(Step& step) {
    const auto& seen = record();
    const bool led = in_term() || (seen && detail::is_held(seen) && !step.reached(vacancy_.expires()));
    const std::string_view leader = led && seen ? std::string_view{seen->spec.holder} : std::string_view{};
    if (leader != leader_) {
      leader_ = leader;
      step.emit(NewLeader{leader_});
    }
  }

  Settings settings_;
  detail::Random random_;
  detail::Author author_;
  detail::Channel channel_;
  detail::Vacancy vacancy_;

  Phase phase_ = Phase::following;
  Instant deadline_ = long_ago;
  Instant wake_ = long_ago;
  std::optional<Instant> stop_began_;
  std::optional<Error> error_;
  std::string leader_;
  bool claimed_too_late_ = false;
  bool warned_of_twin_ = false;
};

}  // namespace leasehold::core
