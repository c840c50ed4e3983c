#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/text.hpp>

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

namespace leasehold::core::detail {

/// Says, once, why nobody leads although no request fails.
class LeaderlessNotices {
 public:
  /// `ordinary_wait` is how long a Lease can be without a leader when nothing is amiss.
  explicit LeaderlessNotices(Duration ordinary_wait) : ordinary_wait_{ordinary_wait} {}

  /// The store has accepted `sent`, and answered with `stored`.
  void report_altered_write(Step& step, const Spec& sent, const std::optional<Mark>& sent_mark, const Record& stored) {
    const std::string_view field = altered_field(sent, sent_mark, stored);
    if (std::exchange(altered_, field) != field && !field.empty()) {
      const bool fatal = field != duration_field;
      step.emit(Notice{fatal ? Notice::Kind::trouble : Notice::Kind::tampered,
                       "the server accepted a write, but changed " + std::string{field} + " in it" +
                           (fatal ? ", so the write counts for nothing" : ", which can delay a hand-over") +
                           ". Exempt this Lease from mutating admission webhooks and policies."});
      writes_altered_ = writes_altered_ || fatal;
    } else if (field.empty() && std::exchange(writes_altered_, false)) {
      step.emit(Notice{Notice::Kind::recovered, "writes are stored unchanged again"});
    }
  }

  [[nodiscard]] bool writes_are_altered() const { return writes_altered_; }

  /// A follower waits for `free_at`, on a Lease whose spec last changed at `changed`. Only a wait of more than twice
  /// the ordinary one is reported, since a shorter one will soon end by itself.
  void report_long_wait(Step& step, Instant changed, Instant free_at, Duration longest_stated, bool has_deputies) {
    if (wait_reported_ || free_at <= changed + 2 * ordinary_wait_ || !step.wait_until(changed + ordinary_wait_)) {
      return;
    }
    wait_reported_ = true;
    const std::string cause =
        has_deputies ? "unless a deputy releases it, since its holder may lead on their promises"
                     : "since a holder stated a duration of " + format_duration(longest_stated) + " and may still lead";
    step.emit(Notice{Notice::Kind::tampered,
                     "nobody has renewed the Lease for " + format_duration(ordinary_wait_) +
                         ", but it cannot be taken for another " +
                         format_duration(std::chrono::ceil<std::chrono::seconds>(free_at - step.now())) + ", " + cause +
                         ". If that holder is gone for certain, stop all the replicas, run leasehold delete --force, "
                         "and start them again."});
  }

  /// Call whenever a write of ours meets a conflict.
  void on_conflict(Step& step, Instant spec_changed) {
    conflicts_since_ = conflicts_since_ <= spec_changed ? step.now() : conflicts_since_;
    if (step.now() - conflicts_since_ > ordinary_wait_ && !std::exchange(conflicts_reported_, true)) {
      step.emit(Notice{Notice::Kind::tampered,
                       "every write for " + format_duration(ordinary_wait_) +
                           " has met a conflict, though nobody has claimed or renewed the Lease. Look for something "
                           "that keeps rewriting its metadata, or that answers 409 in the server's place."});
    }
  }

  /// `stuck_at` is when the last term's work counts as stuck, or `never`.
  void report_stuck_work(Step& step, Instant stuck_at) {
    const bool stuck = step.wait_until(stuck_at);
    if (!std::exchange(work_reported_, stuck) && stuck) {
      step.emit(Notice{Notice::Kind::not_released,
                       "work of the last term is still running, so this replica cannot lead again. It must heed the "
                       "term's stop token, and let go of its guard."});
    }
  }

  void new_term_seen() { wait_reported_ = conflicts_reported_ = false; }

 private:
  static constexpr std::string_view duration_field = "the duration";

  static std::string_view altered_field(const Spec& sent, const std::optional<Mark>& sent_mark, const Record& stored) {
    if (sent.holder != stored.spec.holder) {
      return "the holder";
    }
    if (sent.renew_time != stored.spec.renew_time) {
      return "renewTime";
    }
    if (sent.acquire_time != stored.spec.acquire_time) {
      return "acquireTime";
    }
    if (sent_mark != stored.mark) {
      return "leasehold/holder";
    }
    return sent.duration != stored.spec.duration ? duration_field : "";
  }

  Duration ordinary_wait_;
  Instant conflicts_since_ = long_ago;
  std::string_view altered_;
  bool writes_altered_ = false;
  bool wait_reported_ = false;
  bool conflicts_reported_ = false;
  bool work_reported_ = false;
};

}  // namespace leasehold::core::detail
