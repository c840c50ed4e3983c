#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/requests.hpp>
#include <leasehold/core/detail/common/retry_schedule.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/text.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// Whether to poll instead.
inline bool rules_out_watching(const Failure& failure) {
  return failure.code == Errc::forbidden || failure.code == Errc::watch_unavailable;
}

/// Keeps one watch open, and says when reads must check it or stand in for it (rules 7 and 10).
class Watcher {
 public:
  Watcher(const Timings& timings, std::uint64_t seed)
      : timings_{timings}, retries_{timings.retry_period, seed}, forbidden_pause_{timings.retry_period} {}

  [[nodiscard]] bool is(RequestId id) const { return open_ && open_->id == id; }
  [[nodiscard]] bool is_open() const { return open_.has_value(); }

  /// Whether the watch has delivered its first snapshot, so that polling can stop.
  [[nodiscard]] bool is_live() const { return open_ && open_->delivered; }

  /// Whether what the watch delivers next is a read sent at this LatestRecord::revision().
  [[nodiscard]] bool asked_at(std::uint64_t revision) const {
    return open_ && !open_->delivered && open_->revision == revision;
  }

  /// Whether the last thing that the watch delivered was `version`.
  [[nodiscard]] bool last_delivered(Version version) const { return open_ && open_->delivered == version; }

  /// Returns the id of a watch to open, if one is due.
  std::optional<RequestId> open_if_due(Step& step, Requests& requests, std::uint64_t revision) {
    if (open_ || !step.wait_until(std::max(retries_.due(never), forbidden_until_))) {
      return std::nullopt;
    }
    open_ = Open{requests.next_id(), revision, step.now(), step.now()};
    if (!failing_) {
      checked_ = step.now();
    }
    return open_->id;
  }

  /// When a read should check the watch or stand in for it.
  [[nodiscard]] Instant read_due(Duration tolerated_silence, Duration poll_period) const {
    return checked_ == long_ago ? long_ago : checked_ + (is_live() ? tolerated_silence : poll_period);
  }

  void on_snapshot(Step& step, Version version) {
    if (!open_) {
      return;
    }
    if (open_->delivered) {
      on_change_delivered(step);
    }
    open_->delivered = version;
    open_->delivered_at = step.now();
    checked_ = step.now();
  }

  void on_write(Instant now) { wrote_at_ = now; }

  /// A read has found the object at `version`. Returns true if the watch has missed that and must be replaced.
  bool on_read(Step& step, const Request& read, Version version) {
    const bool silent = open_ && read.kind == Request::Kind::probe && open_->delivered_at <= read.sent;
    if (silent || !is_live()) {
      checked_ = step.now();
    }
    if (refusal_ && !polling_reported_) {
      // Said only now: with no permission at all, the read's own refusal is the one message that matters.
      polling_reported_ = true;
      step.emit(Notice{Notice::Kind::polling, "polling every " + format_duration(timings_.retry_period) +
                                                  ", which slows a hand-over, because " + *refusal_});
    }
    const bool missed = silent && open_->delivered != version;
    if (!missed || !is_live()) {
      return missed;
    }
    // In a race for the Lease, which we were part of, a read can overtake a sound watch.
    if (wrote_at_ < read.sent - timings_.retry_period / 2) {
      report_miss(step, read.sent - open_->delivered_at);
    }
    // A server under load delays every watch, and a new one costs it a handshake. Reads stand in meanwhile.
    const bool replaces = step.reached(may_replace_at_);
    may_replace_at_ = replaces ? step.now() + timings_.lease_duration : may_replace_at_;
    return replaces;
  }

  void ended(Step& step, const Failure& failure, bool record_known) {
    if (!open_) {
      return;
    }
    const bool lasted = open_->delivered && step.now() - open_->opened >= timings_.retry_period;
    failing_ = !lasted || failure.code != Errc::watch_ended;
    if (lasted) {
      retries_.succeeded();
    }
    if (failing_) {
      retries_.failed(step.now(), open_->id, failure);
    }
    if (rules_out_watching(failure)) {
      refusal_ = failure.diagnostic;
      forbidden_until_ = step.now() + forbidden_pause_;
      forbidden_pause_ = std::min(forbidden_pause_ * 2, timings_.retry_period * most_periods_forbidden);
    }
    if (!record_known) {
      checked_ = long_ago;
    }
    open_.reset();
  }

  void replace(Step& step) {
    if (open_) {
      step.emit(Cancel{open_->id});
      open_.reset();
      replaced_ = true;
    }
  }

  /// Whether the last watch was replaced or has failed, so that the next must not share its connection.
  bool take_fresh_connection() { return std::exchange(replaced_, false) || retries_.wants_fresh_connection(); }

 private:
  static constexpr int most_periods_forbidden = 16;

  struct Open {
    RequestId id = 0;
    std::uint64_t revision = 0;
    Instant opened{};
    Instant delivered_at{};
    /// The version that it last delivered, 0 for a missing object.
    std::optional<Version> delivered{};
  };

  void report_miss(Step& step, Duration silence) {
    if (std::exchange(missed_at_, step.now()) == long_ago) {
      step.emit(Notice{Notice::Kind::polling,
                       "the watch missed a change, which a read found after " +
                           format_duration(std::chrono::floor<std::chrono::milliseconds>(silence)) +
                           " of silence. While that goes on, a hand-over can take as long. If it does, look for a "
                           "proxy or a gateway that buffers replies, or drops connections."});
    }
  }

  /// A change has come through, which a mere list cannot do.
  void on_change_delivered(Step& step) {
    // Not at once, since a buffer lets changes through whenever it is full.
    if (missed_at_ != long_ago && step.now() - missed_at_ > 4 * timings_.lease_duration) {
      missed_at_ = long_ago;
      step.emit(Notice{Notice::Kind::watching, "the watch delivers changes in time again"});
    }
    if (polling_reported_) {
      step.emit(Notice{Notice::Kind::watching, "watching is permitted now, so polling has stopped"});
    }
    polling_reported_ = false;
    refusal_.reset();
    forbidden_pause_ = timings_.retry_period;
  }

  Timings timings_;
  RetrySchedule retries_;
  std::optional<Open> open_;
  Instant checked_ = long_ago;
  Instant wrote_at_ = long_ago;
  Instant missed_at_ = long_ago;
  Instant may_replace_at_ = long_ago;
  bool failing_ = false;
  bool replaced_ = false;
  std::optional<std::string> refusal_;
  bool polling_reported_ = false;
  Duration forbidden_pause_;
  Instant forbidden_until_ = long_ago;
};

}  // namespace leasehold::core::detail
