#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/detail/common/round_trips.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace leasehold::core::detail {

/// Whether another server behind the same address might answer better. That is so for all that says nothing about the
/// object.
inline bool casts_doubt_on_server(const Failure& failure) {
  return failure.code != Errc::conflict && failure.code != Errc::watch_ended;
}

/// Whether the server has more work than it can do, so that each further request does harm.
inline bool shows_strain(const Failure& failure) {
  return failure.code == Errc::timed_out || failure.code == Errc::throttled || failure.code == Errc::server_error;
}

/// Says when the next request of one kind may be sent (rules 11 and 12).
class RetrySchedule {
 public:
  /// A longer Retry-After is cut to this. The API server's own stops at 32 s.
  static constexpr Duration longest_retry_after = std::chrono::minutes{1};

  RetrySchedule(Duration retry_period, std::uint64_t seed) : period_{retry_period}, random_{seed} {}

  /// `needed_by` is the moment after which an answer is of no use, or `never`.
  [[nodiscard]] Instant due(Instant needed_by) const {
    const Instant last_period = last_period_before(needed_by);
    if (awaiting()) {
      // The quicker pace at the end is what lets a term survive a silent outage as long as a refusing one.
      const Instant hurried = std::max(last_period, sent_ + period_ / 4);
      const bool could_be_in_time = needed_by != never && hurried + round_trip_ < needed_by;
      return std::min(sent_ + patience_, could_be_in_time ? hurried : never);
    }
    const Instant earliest = unanswered_ < most_unanswered ? long_ago : sent_ + period_ / 4;
    if (failures_ == 0) {
      return earliest;
    }
    const bool gives_way = strained_ && needed_by == never;
    const Duration longest = gives_way ? longest_periods * period_ : (needed_by == never ? period_ : period_ / 4);
    const auto growth = std::int64_t{1} << (gives_way ? 2 * failures_ - 1 : failures_);
    const Duration pause = std::min(longest, period_ * growth / (1 << doublings));
    return std::max({earliest, failed_ + pause * jitter_percent_ / 100, std::min(failed_ + retry_after_, last_period)});
  }

  /// How to send the next request, apart from its time-out.
  [[nodiscard]] Delivery delivery(Instant now, Instant needed_by) const {
    const bool fresh = wants_fresh_connection();
    return {.fresh_connection = fresh, .last_chance = fresh && now >= last_period_before(needed_by)};
  }

  [[nodiscard]] bool awaiting() const { return awaited_ != 0; }

  /// Behind one address there may be several servers, of which the one that we reach is silent or failing.
  [[nodiscard]] bool wants_fresh_connection() const {
    return awaiting() || unanswered_ > 1 || (failures_ > 0 && server_failed_);
  }

  void sent(Instant now, RequestId id, RoundTrips::Estimate round_trips) {
    awaited_ = id;
    sent_ = now;
    round_trip_ = round_trips.latest;
    const std::int64_t periods = unanswered_ < 2 ? std::int64_t{1} << unanswered_ : longest_periods;
    patience_ = std::max(periods * period_, round_trips.patience);
    ++unanswered_;
  }

  /// The awaited answer no longer matters. Any back-off stands.
  void stop_awaiting() { awaited_ = 0; }

  /// Some request has had an answer, needed or not.
  void answered() { unanswered_ = 0; }

  /// The next request need not wait for the last one's answer or back-off.
  void restart() {
    awaited_ = 0;
    failures_ = 0;
  }

  void succeeded() {
    answered();
    restart();
  }

  void failed(Instant now, RequestId id, const Failure& failure) {
    if (awaiting() && id != awaited_) {
      return;
    }
    awaited_ = 0;
    failed_ = now;
    server_failed_ = casts_doubt_on_server(failure);
    strained_ = shows_strain(failure);
    failures_ = std::min(failures_ + 1, doublings);
    jitter_percent_ = 50 + static_cast<std::int64_t>(random_.below(51));
    retry_after_ = std::min(failure.retry_after, longest_retry_after);
  }

 private:
  static constexpr int doublings = 6;
  static constexpr std::int64_t longest_periods = 4;
  /// Past this, requests slow down, or a backlog of watch events would be answered with a write each.
  static constexpr std::uint64_t most_unanswered = 4;

  [[nodiscard]] Instant last_period_before(Instant needed_by) const {
    return needed_by == never ? never : needed_by - period_;
  }

  Duration period_;
  Random random_;
  RequestId awaited_ = 0;
  Instant sent_{};
  /// How long the awaited answer may take before it is late, and how long the last one took.
  Duration patience_{};
  Duration round_trip_{};
  Instant failed_{};
  /// Requests since the last answer. If each is overtaken before it is overdue, only this shows the silence.
  std::uint64_t unanswered_ = 0;
  int failures_ = 0;
  bool server_failed_ = false;
  bool strained_ = false;
  std::int64_t jitter_percent_ = 100;
  Duration retry_after_{};
};

}  // namespace leasehold::core::detail
