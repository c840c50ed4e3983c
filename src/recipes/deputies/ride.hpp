#pragma once

#include <leasehold/core/detail/common/own_writes.hpp>
#include <leasehold/core/detail/common/renewal_schedule.hpp>
#include <leasehold/core/detail/common/step.hpp>

#include "recipes/deputies/cover.hpp"
#include "recipes/deputies/ride_notices.hpp"
#include "recipes/deputies/roster.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// The holder's side of rules 35 and 36, for one term: whom its renewals name, when they are due, and its deadline.
class Ride {
 public:
  /// `claim` has just been acknowledged. Call see() next.
  Ride(PeerLink& link, const RideTimings& timings, Instant now, const Record& claim, std::vector<DeputyNews>& news)
      : timings_{timings},
        roster_{link, timings, now, claim},
        cover_{timings},
        notices_{timings, cover_, roster_, news} {}
  // Its parts refer to each other.
  Ride(const Ride&) = delete;
  Ride& operator=(const Ride&) = delete;
  ~Ride() = default;

  [[nodiscard]] Instant deadline() const { return cover_.deadline(roster_); }
  /// As of the last proceed().
  [[nodiscard]] Instant renewal_due() const { return renewal_due_; }
  [[nodiscard]] std::string explain_lapse(Instant now) const { return notices_.explain_lapse(now); }

  /// The record has changed, and is still ours.
  void see(Instant now, const Record& record, const Attempt* acknowledged) {
    cover_.see(record, acknowledged != nullptr ? acknowledged->sent : cover_.renewed_at());
    roster_.see_offers(now, offers_in(record), cover_.needed());
    if (acknowledged != nullptr) {
      roster_.renewed(now, acknowledged->sent, *record.spec.renew_time);
      notices_.renewed(now);
    }
    has_written_ = false;
  }

  void refused(RequestId id) { cover_.refused(id); }
  void receive(const PeerMessage& answer) { roster_.receive(answer); }

  void proceed(Step& step, const RenewalSchedule& schedule) {
    roster_.ping_if_due(step, schedule, cover_.named());
    const Instances best = roster_.choose(step, cover_.named());
    forsaken_at_ = best.empty() ? std::min(forsaken_at_, step.now()) : never;
    next_ = deputies_to_name(best);
    is_hurried_ = best != cover_.named();
    const Duration period = is_hurried_ || best.empty() ? timings_.retry_period : timings_.calm_period();
    renewal_due_ = schedule.after(cover_.renewed_at() + period - timings_.retry_period);
    if (is_hurried_) {
      renewal_due_ = has_written_ ? long_ago : std::min(renewal_due_, may_hurry_at_);
    }
    // While promises keep coming, a store that has been failing for long is spared a leader's quick retries.
    const Duration fresh = timings_.renew_deadline - timings_.retry_period - timings_.slack();
    if (has_written_ && step.reached(notices_.waiting_since() + timings_.renew_deadline) &&
        !step.wait_until(deadline() - fresh)) {
      renewal_due_ = wrote_at_ + std::min(timings_.calm_period(), timings_.lease_duration / 2);
    }
    notices_.report(step);
  }

  /// Whether to renew whatever the store has asked for, lest a deputy take our silence for being cut off (rule 38).
  [[nodiscard]] bool is_overdue(Step& step) const {
    return has_written_ && !cover_.named().empty() && step.wait_until(wrote_at_ + timings_.lease_duration / 2);
  }

  /// `renewal` states a ride-out, and is about to be sent.
  void amend(Step& step, RequestId id, Record& renewal) {
    renewal.mark->ride_out->deputies = next_;
    const bool crowded = offers_in(renewal).size() >= most_offers;
    remove_offers_if(renewal, [&](const Offer& offer) {
      return !is_among(next_, offer.instance) && roster_.has_lapsed(step.now(), offer.instance, crowded);
    });
    cover_.wrote(id, step.now(), next_);
    notices_.renewal_sent(step.now());
    wrote_at_ = step.now();
    if (std::exchange(has_written_, true)) {
      return;
    }
    roster_.begin_round(step);
    step.set_alarm(step.now() + timings_.slack() / 2);
    if (is_hurried_) {
      // A few in a row, but then four in a period, in case something keeps undoing them.
      may_hurry_at_ = std::max(may_hurry_at_, step.now() - timings_.retry_period) + timings_.retry_period / 4;
    }
  }

 private:
  /// A write that goes unanswered must cover the term too. So while the store may be away, none names a new deputy or
  /// drops the last.
  [[nodiscard]] Instances deputies_to_name(Instances best) const {
    const Instances& named = cover_.named();
    if (has_written_ && !named.empty()) {
      std::erase_if(best, [&](auto each) { return !is_among(named, each); });
    }
    const bool store_answers = !has_written_ && cover_.renewed_at() >= forsaken_at_;
    return best.empty() && !store_answers ? named : best;
  }

  RideTimings timings_;
  Roster roster_;
  Cover cover_;
  RideNotices notices_;
  Instances next_;
  /// Since when nobody has been fit to be a deputy.
  Instant forsaken_at_ = never;
  Instant renewal_due_ = never;
  Instant wrote_at_ = long_ago;
  Instant may_hurry_at_ = long_ago;
  /// The record names other deputies than it should.
  bool is_hurried_ = false;
  /// A renewal has been sent since the record last changed.
  bool has_written_ = false;
};

}  // namespace leasehold::core::detail
