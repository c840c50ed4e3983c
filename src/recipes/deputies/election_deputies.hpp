#pragma once

#include <leasehold/core/election.hpp>

#include "recipes/deputies/deputation.hpp"
#include "recipes/deputies/duty.hpp"
#include "recipes/deputies/ride.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// Gives an election a Ride for each of its terms, and a Duty for those of others.
class ElectionDeputies final : public Deputation {
 public:
  /// `election` was made from `settings`, has had no input, and gets none once this is gone.
  ElectionDeputies(Election& election, const Settings& settings, Duration ride_out, PeerLink& link)
      : link_{link}, timings_{settings.timings, ride_out}, duty_{link, settings, machine_of(election).instance()} {
    machine_of(election).ride_out_with(*this);
  }

  void receive(Instant now, const PeerMessage& message) override {
    if (message.is_from_holder()) {
      duty_.receive(now, message);
    } else if (ride_) {
      ride_->receive(message);
    }
  }

  void part() override { duty_.part(); }
  std::vector<DeputyNews> take_news() override { return std::exchange(news_, {}); }
  [[nodiscard]] const std::string& why_lapsed() const override { return why_lapsed_; }

  void see(Instant now, const ElectionState& state, const Attempt* acknowledged) override {
    const auto& record = state.record();
    // A session has no other holder than its own member.
    if (state.kind() != LeaseKind::session) {
      duty_.see(now, record, state.expiry.short_wait().unchanged_since());
    }
    if (!renews(state, now)) {
      end_ride(now);
      return;
    }
    if (!ride_) {
      ride_.emplace(link_, timings_, now, *record, news_);
    }
    ride_->see(now, *record, acknowledged);
  }

  void refused(RequestId id) override {
    if (ride_) {
      ride_->refused(id);
    }
  }

  void proceed(Step& step, ElectionState& state) override {
    TermLifecycle& lifecycle = state.lifecycle;
    duty_.set_wish(!lifecycle.stopping(), lifecycle.stop_began());
    if (lifecycle.finished()) {
      duty_.part();
    } else if (duty_.is_bound() && lifecycle.stopping() &&
               step.wait_until(lifecycle.stop_began() + timings_.retry_period) &&
               !std::exchange(told_of_delay_, true)) {
      news_.push_back({DeputyNews::Kind::remark,
                       "this replica is a deputy, and the leader has not dropped it yet, so its stop can take up to " +
                           format_duration(duty_.stays_until(lifecycle.stop_began()) - lifecycle.stop_began())});
    }
    if (!ride_ || !renews(state, step.now())) {
      end_ride(step.now());
      return;
    }
    ride_->proceed(step, state.renewals);
    if (ride_->is_overdue(step)) {
      state.sync.restart_writes();
    }
    if (const Instant deadline = ride_->deadline(); deadline > lifecycle.deadline()) {
      lifecycle.extend(step, deadline);
    }
  }

  void amend(Step& step, RequestId id, Purpose purpose, Record& next) override {
    if (purpose == Purpose::offer) {
      duty_.write_offer(step.now(), next);
    } else if (purpose == Purpose::claim) {
      state_ride_out(next);
      duty_.remove_offer(next);
    } else if (purpose == Purpose::renewal) {
      state_ride_out(next);
      ride_->amend(step, id, next);
    }
  }

  [[nodiscard]] Instant renewal_due() const override { return ride_->renewal_due(); }

  [[nodiscard]] WantedWrite wanted(const ElectionState& state, Instant now) const override {
    const Instant release_at = state.expiry.after_displaced(duty_.release_at());
    return now >= release_at ? WantedWrite{Purpose::release, release_at}
                             : WantedWrite{Purpose::offer, duty_.offer_due(), release_at};
  }

  [[nodiscard]] bool is_deputy() const override { return duty_.is_bound(); }

  [[nodiscard]] Instant delays_stop_until(const ElectionState& state) const override {
    const TermLifecycle& lifecycle = state.lifecycle;
    return std::max(duty_.stays_until(lifecycle.stop_began()),
                    duty_.has_offer() ? lifecycle.withdrawals_end() : long_ago);
  }

 private:
  static bool renews(const ElectionState& state, Instant now) {
    return state.own_writes.owns() && state.lifecycle.renews(now);
  }

  void state_ride_out(Record& next) const {
    next.spec.duration = next.mark->duration = timings_.long_duration();
    next.mark->ride_out = {std::chrono::ceil<std::chrono::milliseconds>(timings_.lease_duration), link_.contact().key};
  }

  void end_ride(Instant now) {
    if (ride_) {
      why_lapsed_ = ride_->explain_lapse(now);
      ride_.reset();
      news_.push_back({DeputyNews::Kind::over});
    }
  }

  PeerLink& link_;
  RideTimings timings_;
  Duty duty_;
  std::vector<DeputyNews> news_;
  /// While we renew.
  std::optional<Ride> ride_;
  std::string why_lapsed_;
  bool told_of_delay_ = false;
};

}  // namespace leasehold::core::detail
