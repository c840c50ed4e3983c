#pragma once

#include <leasehold/core/history.hpp>

#include "recipes/shards/lease_sync.hpp"
#include "recipes/shards/session_deputy.hpp"
#include "recipes/shards/shards_settings.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// A session's Lease is never claimed twice, so this needs no earlier record to compare with.
inline bool is_released(const Record& record) {
  const Spec& spec = record.spec;
  return spec.holder.empty() && spec.duration == std::chrono::seconds{1} && !record.mark &&
         spec.acquire_time == spec.renew_time;
}

/// Works out whether one session is over, closes it once it has expired (rule 30), and in the end deletes its Lease.
class SessionExpiry {
 public:
  enum class Standing : std::uint8_t {
    /// It is in the present table.
    member,
    /// It served another table, and the present one is not yet open.
    former,
    /// It owns nothing: it is about to join, or has been left behind.
    stray,
  };

  SessionExpiry(SessionId id, Standing standing, Duration duration)
      : id_{id}, standing_{standing}, duration_{duration} {}

  SessionDeputy& deputy() { return deputy_; }
  [[nodiscard]] const SessionDeputy& deputy() const { return deputy_; }
  [[nodiscard]] Standing standing() const { return standing_; }
  [[nodiscard]] bool is_over(Instant now) const { return closed_ || now >= missing_until_; }
  [[nodiscard]] bool is_closed() const { return closed_; }
  /// Whether it is over because its member asked to go, and its work drained.
  [[nodiscard]] bool ended_by_choice() const { return by_choice_; }
  /// Whether it has changed, or was first seen, since `moment`.
  [[nodiscard]] bool has_stirred_since(Instant moment) const { return !closed_ && seen_ && seen_->first >= moment; }
  [[nodiscard]] bool uses(LeaseHandle lease) const { return sync_ && sync_->handle() == lease; }
  /// Nothing is left to do for it.
  [[nodiscard]] bool is_gone() const {
    return standing_ == Standing::stray && (forbidden_ || (sync_ && sync_->known() && !sync_->record()));
  }

  /// Whether the store has shown it unchanged for longer than a live one would be.
  [[nodiscard]] bool is_silent(const Timings& timings) const {
    return missing_until_ != never || (seen_ && seen_->last >= seen_->first + tolerated_silence(timings));
  }

  void set_standing(Standing standing) { standing_ = standing; }

  /// It has appeared in the table. A read that was sent before may have found no Lease because there was none yet.
  void enter(ShardsStep& step, Duration duration) {
    standing_ = Standing::member;
    duration_ = duration;
    missing_until_ = never;
    close_lease(step);
  }

  /// For a session of our own, whose term and work have ended.
  void mark_closed(bool by_choice) {
    closed_ = true;
    by_choice_ = by_choice;
  }

  /// Records may come in any order: all that counts is that this spec was stored by now.
  void see(Instant now, const Record& record) {
    if (!seen_ || seen_->uid != record.uid || seen_->spec != record.spec) {
      seen_ = Seen{record.uid, record.spec, now};
    }
    seen_->last = now;
    if (!sync_ || !sync_->known()) {
      deputy_.see(now, record);
    }
    if (!closed_ && is_released(record)) {
      const auto history = history_of(record);
      mark_closed(!history.empty() && history.front().ending == Ending::released);
    }
    unlisted_ = false;
  }

  /// A list has not shown it, which a lost label would explain too.
  void mark_unlisted() { unlisted_ = true; }

  void receive(ShardsStep& step, RequestId id, Reply reply) {
    const bool answered = std::holds_alternative<Snapshot>(reply);
    forbidden_ = !answered && standing_ == Standing::stray && std::get<Failure>(reply).code == Errc::forbidden;
    const auto news = sync_->receive(step, id, std::move(reply));
    if (news.read_found_none) {
      missing_until_ = std::min(missing_until_, step.now() + duration_);
    }
    if (news.change) {
      deputy_.see(step.now(), sync_->record());
      // A deputy's writes compete with renewals, and each change calls for a new one or none.
      deputy_.is_on_duty() ? sync_->write_landed(step) : void();
    }
    if (answered && sync_->record()) {
      see(step.now(), *sync_->record());
    }
  }

  /// A neighbour is watched, or else polled. Any other costs no request until there is cause.
  void proceed(ShardsContext& context, ShardsStep& step, bool is_neighbour, bool may_watch) {
    step.set_alarm(missing_until_);
    const bool collectable = standing_ == Standing::stray && is_over(step.now());
    const bool decided = closed_ || missing_until_ != never;
    const bool suspect = standing_ != Standing::member || is_silent(context.timings());
    const bool is_followed = is_neighbour || deputy_.is_on_duty();
    const bool expired = !decided && (is_followed || suspect) && seen_ && step.wait_until(seen_->first + duration_);
    const bool releasable = !decided && (is_followed || suspect) && step.wait_until(deputy_.release_at());
    if (!collectable && (decided || !(is_followed || expired || releasable || unlisted_))) {
      stop_following(step);
      return;
    }
    report_long_wait(context.timings(), step);
    if (!sync_) {
      sync_ = std::make_unique<LeaseSync>(context, context.open_lease(step, OpenLease::Kind::other_session, id_));
    }
    const bool ends = collectable || (expired && shows_seen_spec());
    if ((ends || releasable) && sync_->record() && sync_->await_turn_to_write(step)) {
      // A stray may be in a table that we have not seen, with a longer duration. A deletion has others wait for that.
      ends&& standing_ == Standing::stray ? sync_->erase(step) : release(step);
    }
    decided ? deputy_.part() : deputy_.proceed(context, step, *sync_, is_neighbour);
    const bool needs_a_read = sync_->known() && !sync_->record();
    sync_->read_and_watch(step, {.tolerated_silence = needs_a_read ? Duration{} : tolerated_silence(context.timings()),
                                 .poll_period = context.timings().retry_period,
                                 .watches = is_neighbour && may_watch});
  }

  void stop_following(ShardsStep& step) {
    deputy_.part();
    close_lease(step);
  }

 private:
  /// One spec, and when we first and last saw it.
  struct Seen {
    std::string uid;
    Spec spec;
    Instant first{};
    Instant last{};
  };

  [[nodiscard]] Duration tolerated_silence(const Timings& timings) const {
    return std::max(deputy_.longest_silence().value_or(duration_ / 3), 2 * timings.retry_period);
  }

  [[nodiscard]] bool shows_seen_spec() const {
    return sync_->record() && sync_->record()->uid == seen_->uid && sync_->record()->spec == seen_->spec;
  }

  /// Only a member that cannot end the wait itself speaks of it.
  void report_long_wait(const Timings& timings, ShardsStep& step) {
    const Duration ordinary = timings.lease_duration + calm_renewal_period;
    if (standing_ == Standing::member && duration_ > 2 * ordinary && seen_ && seen_->last >= seen_->first + ordinary &&
        !closed_ && deputy_.release_at() == never && std::exchange(reported_, seen_->first) != seen_->first) {
      step.emit(Notice{
          Notice::Kind::tampered,
          "the member " + quote(seen_->spec.holder) +
              " has stopped renewing its session. Unless a deputy releases that, its shards cannot move for another " +
              format_duration(std::chrono::ceil<std::chrono::seconds>(seen_->first + duration_ - step.now())) + "."});
    }
  }

  void close_lease(ShardsStep& step) {
    if (const auto sync = std::exchange(sync_, nullptr)) {
      step.emit(CloseLease{sync->handle()});
    }
  }

  void release(ShardsStep& step) {
    Record released = *sync_->record();
    add_to_history(released, term_in(released.spec, released.spec.renew_time, Ending::expired));
    released.spec.holder.clear();
    released.spec.duration = std::chrono::seconds{1};
    released.spec.acquire_time = released.spec.renew_time = step.wall();
    released.mark.reset();
    sync_->write(step, std::move(released));
  }

  SessionId id_;
  Standing standing_;
  Duration duration_;
  std::optional<Seen> seen_;
  /// When it will be over, since a read has found no Lease.
  Instant missing_until_ = never;
  /// Seen::first of the last silence that was reported.
  Instant reported_ = long_ago;
  bool closed_ = false;
  bool by_choice_ = false;
  bool unlisted_ = false;
  /// We may not delete its Lease, so trying on would only delay a stop.
  bool forbidden_ = false;
  std::unique_ptr<LeaseSync> sync_;
  SessionDeputy deputy_;
};

}  // namespace leasehold::core::detail
