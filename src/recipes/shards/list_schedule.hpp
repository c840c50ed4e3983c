#pragma once

#include <leasehold/core/detail/common/failure_reporter.hpp>
#include <leasehold/core/detail/common/retry_schedule.hpp>

#include "recipes/shards/shards_actions.hpp"
#include "recipes/shards/shards_settings.hpp"

#include <algorithm>
#include <variant>

namespace leasehold::core::detail {

/// Sends the lists of sessions, one at a time, and repeats those that fail or take too long.
class ListSchedule {
 public:
  explicit ListSchedule(ShardsContext& context)
      : timings_{context.timings()},
        retries_{timings_.retry_period, context.random.next()},
        patience_{timings_.retry_period} {}

  /// Only a list that is sent from now on will do, and one is due at once.
  void start_afresh() {
    awaited_ = 0;
    listed_at_ = long_ago;
  }

  /// When the list that was last awaited was sent.
  [[nodiscard]] Instant sent_at() const { return sent_at_; }

  void proceed(ShardsStep& step, Duration period) {
    const bool overdue = awaited_ != 0 && step.wait_until(sent_at_ + patience_);
    const Instant due = listed_at_ == long_ago ? long_ago : listed_at_ + period;
    if (!overdue && (awaited_ != 0 || !step.wait_until(std::max(due, retries_.due(never))))) {
      return;
    }
    if (overdue) {
      patience_ = std::min(2 * patience_, 2 * timings_.renew_deadline);  // Long enough for the request to time out.
    }
    awaited_ = ++last_id_;
    sent_at_ = step.now();
    step.emit(ListSessions{awaited_, {timings_.renew_deadline, overdue || retries_.wants_fresh_connection()}});
    step.set_alarm(sent_at_ + patience_);
  }

  /// Returns whether it is the list that was awaited, and is whole.
  bool receive(ShardsStep& step, RequestId id, const Listing& listing) {
    if (id != awaited_) {
      return false;
    }
    awaited_ = 0;
    if (const auto* failure = std::get_if<Failure>(&listing)) {
      retries_.failed(step.now(), id, *failure);
      reporter_.failed(step, FailureReporter::Source::read, sent_at_, *failure);
      return false;
    }
    retries_.succeeded();
    reporter_.worked(step, FailureReporter::Source::read);
    patience_ = std::max(timings_.retry_period, 2 * (step.now() - sent_at_));
    listed_at_ = step.now();
    return true;
  }

 private:
  Timings timings_;
  RetrySchedule retries_;
  FailureReporter reporter_;
  Duration patience_;
  RequestId last_id_ = 0;
  RequestId awaited_ = 0;
  Instant sent_at_{};
  Instant listed_at_ = long_ago;
};

}  // namespace leasehold::core::detail
