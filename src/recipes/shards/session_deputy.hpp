#pragma once

#include <leasehold/core/detail/election/short_wait.hpp>

#include "recipes/deputies/duty.hpp"
#include "recipes/shards/lease_sync.hpp"
#include "recipes/shards/shards_settings.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

namespace leasehold::core::detail {

/// A member's part in rules 35 to 38 for another's session, if that rides out.
class SessionDeputy {
 public:
  /// Whether the session's Lease must be followed, even if it is no neighbour's.
  [[nodiscard]] bool is_on_duty() const { return duty_ != nullptr; }

  /// When the session may be closed though its long duration has not passed, or `never`.
  [[nodiscard]] Instant release_at() const {
    return std::min(wait_.anybody_may_release_at(), duty_ ? duty_->release_at() : never);
  }

  [[nodiscard]] Instant stays_until(Instant stop_began) const {
    return duty_ ? duty_->stays_until(stop_began) : long_ago;
  }

  /// What stands in for a third of the session's duration.
  [[nodiscard]] std::optional<Duration> longest_silence() const { return longest_silence_; }

  void see(Instant now, const std::optional<Record>& record) {
    // A session's Lease has one holder only, so any later one is a copy.
    wait_.see(now, record, !longest_silence_);
    if (record && rides_out(*record)) {
      longest_silence_ = longest_silence_on(*record, {});
    }
    if (duty_) {
      duty_->see(now, record, wait_.unchanged_since());
    }
  }

  void hear(Instant now, const PeerMessage& ping) {
    if (duty_ && duty_->instance() == ping.deputy) {
      duty_->receive(now, ping);
    }
  }

  /// A member offers itself to its neighbours, and stays with a former one until that has dropped it.
  void proceed(ShardsContext& context, ShardsStep& step, LeaseSync& lease, bool is_neighbour) {
    const bool serves = is_neighbour && context.stop_began == never;
    if (!duty_ && serves && context.settings.peers != nullptr && lease.record() && rides_out(*lease.record())) {
      // Under an instance of its own, since one that has said goodbye may never release.
      duty_ = std::make_unique<Duty>(*context.settings.peers, context.settings.member, context.random.next());
      duty_->see(step.now(), lease.record(), wait_.unchanged_since());
    }
    if (!duty_) {
      return;
    }
    duty_->set_wish(serves, context.stop_began);
    if (!serves && !duty_->is_bound() && !duty_->has_offer()) {
      part();
    } else if (step.wait_until(duty_->offer_due()) && lease.record() && lease.await_turn_to_write(step)) {
      Record next = *lease.record();
      duty_->write_offer(step.now(), next);
      lease.write(step, std::move(next));
    }
  }

  void part() {
    if (const auto duty = std::exchange(duty_, nullptr)) {
      duty->part();
    }
  }

 private:
  ShortWait wait_;
  std::optional<Duration> longest_silence_;
  std::unique_ptr<Duty> duty_;
};

}  // namespace leasehold::core::detail
