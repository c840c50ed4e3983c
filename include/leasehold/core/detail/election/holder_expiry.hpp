#pragma once

#include <leasehold/core/detail/common/latest_record.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/detail/election/short_wait.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace leasehold::core::detail {

inline bool is_held(const std::optional<Record>& record) { return record && !record->spec.holder.empty(); }

/// The server may change its preference without end, which is no sign of life from the holder.
inline bool same_but_for_preference(const Spec& one, Spec other) {
  other.preferred_holder = one.preferred_holder;
  return one == other;
}

/// Works out, on our own clock, from when no other replica can be leading (rules 8, 9, 18 and 37).
class HolderExpiry {
 public:
  explicit HolderExpiry(const Settings& settings)
      : own_duration_{settings.timings.lease_duration}, candidate_{settings.coordinated ? settings.identity : ""} {}

  /// Whether the server has chosen us. Nobody leads on that alone.
  [[nodiscard]] bool is_our_grant(const std::optional<Record>& record) const {
    return is_held(record) && record->spec.holder == candidate_ && !record->spec.acquire_time;
  }

  /// When the Lease may be taken.
  [[nodiscard]] Instant free_at() const { return std::max(expires_, displaced_until_); }

  /// When the holder that the record names stops counting as the leader.
  [[nodiscard]] Instant expires() const { return std::min(expires_, short_wait_.anybody_may_release_at()); }

  /// When a holder that rides out with no deputy may be released, or `never`.
  [[nodiscard]] Instant releasable_at() const { return after_displaced(short_wait_.anybody_may_release_at()); }

  /// A release would tell all that nobody leads, so it must also wait for a holder that is off the record.
  [[nodiscard]] Instant after_displaced(Instant moment) const { return std::max(moment, displaced_until_); }

  [[nodiscard]] const ShortWait& short_wait() const { return short_wait_; }

  /// The duration that free_at() was counted with.
  [[nodiscard]] Duration wait_length() const { return wait_length_; }

  /// How long the holder of `record` may lead without another write.
  [[nodiscard]] Duration duration_of(const Record& record) const {
    const Duration stated = record.spec.duration ? Duration{*record.spec.duration} : own_duration_;
    return has_live_mark(record) ? std::max<Duration>(stated, record.mark->duration) : stated;
  }

  /// Nobody else can be leading: we know it from our own write, or our own valid term.
  void clear() {
    expires_ = long_ago;
    displaced_until_ = long_ago;
    short_wait_ = {};
    passed_over_ = false;
  }

  /// Returns true if the Lease has lost its holder without a release, and must be waited out.
  bool see(Instant now, const Change& change, const std::optional<Record>& after) {
    const Instant previous = free_at();
    const bool tampered = update(now, change, after);
    short_wait_.see(now, after, displaced_until_ <= now);
    passed_over_ = displaced_until_ > now && after && rides_out(*after);
    wait_length_ = free_at() > previous && free_at() > now ? free_at() - now : wait_length_;
    return tampered;
  }

  /// Returns true if a holder that rides out has just come to count, since no earlier one can be leading any more.
  bool catch_up(Step& step, const std::optional<Record>& record) {
    if (!passed_over_ || !step.wait_until(displaced_until_)) {
      return false;
    }
    passed_over_ = false;
    short_wait_.see(step.now(), record, true);
    return true;
  }

 private:
  bool update(Instant now, const Change& change, const std::optional<Record>& after) {
    const auto& before = change.before;
    const bool same_lease = before && after && before->uid == after->uid && change.move != VersionMove::rewound;
    if (same_lease && same_but_for_preference(before->spec, after->spec)) {
      if (before->mark != after->mark) {
        // With the mark gone, anybody's emptying would pass for a release.
        displace(now, expires_, before);
      }
      return false;
    }
    // Whomever the server grants to, a mark that it left in place belongs to a holder that did not release.
    if (is_held(after) && !after->spec.acquire_time && after->mark && (!before || before->mark != after->mark)) {
      displace(now, now + after->mark->duration, std::nullopt);
    }
    if (is_our_grant(after)) {
      see_grant(now, change, *after, same_lease);
      return false;
    }
    if (is_held(after)) {
      see_holder(now, change, *after, same_lease);
      return false;
    }
    const bool vacated = same_lease ? is_release(*before, *after) : !before && looks_unused(change, after);
    if (!vacated) {
      displace(now, std::max(expires_, now + longest_duration(before, after)), before);
    }
    expires_ = long_ago;
    return !vacated;
  }

  /// The server grants by its own clock, so a grant proves nothing about the previous holder.
  void see_grant(Instant now, const Change& change, const Record& grant, bool same_lease) {
    const auto& before = change.before;
    if (before && !same_lease) {
      displace(now, now + longest_duration(before, grant), before);
    } else if (is_held(before) && !is_our_grant(before)) {
      displace(now, change.move == VersionMove::next ? expires_ : std::max(expires_, now + duration_of(*before)),
               before);
    }
    expires_ = long_ago;
  }

  void see_holder(Instant now, const Change& change, const Record& after, bool same_lease) {
    const auto& before = change.before;
    if (has_live_mark(after) && after.mark->instance == displaced_instance_) {
      // The displaced holder is back on the record, whose expiry covers it again.
      displaced_until_ = long_ago;
    }
    const Instant expires = now + duration_of(after);
    if (!before || !is_held(before)) {
      expires_ = expires;
      return;
    }
    const bool same_holder = same_lease && before->spec.holder == after.spec.holder && before->mark == after.mark &&
                             has_live_mark(*before) == has_live_mark(after);
    if (same_holder && before->spec.renew_time != after.spec.renew_time) {
      expires_ = expires;
      return;
    }
    const Instant previous_expires = expires_;
    // We may have missed the previous holder's last renewals, so its duration counts from now too.
    expires_ = std::max({expires_, expires, now + duration_of(*before)});
    // Only a leasehold successor shows, by its new mark, that its predecessor has stopped.
    // An old copy that is put back has a mark too, and a witness may release it. It has fewer transitions, unless the
    // Lease was created again since. So when we know that no release came between, we keep our own count as well.
    const bool same_instance = before->mark && after.mark && before->mark->instance == after.mark->instance;
    const bool follows = same_instance || after.spec.transitions > before->spec.transitions;
    const bool previous_has_stopped = same_lease && has_live_mark(after) && before->mark != after.mark && follows;
    if (!same_holder && !previous_has_stopped) {
      displace(now, now + duration_of(*before), before);
    } else if (!same_holder && !same_instance && change.move == VersionMove::next && previous_expires > now) {
      displace(now, previous_expires, before);
    }
  }

  /// A mark that is still there, or that we never saw, belongs to a holder that did not write this release.
  static bool is_release(const Record& before, const Record& after) {
    const bool mark_was_dead = !has_live_mark(before) && before.mark == after.mark;
    // A witness may have released an old copy that we missed (rule 25).
    if (after.spec.transitions && after.spec.transitions < before.spec.transitions) {
      return false;
    }
    return after.spec.duration == std::chrono::seconds{1} && (!after.mark || mark_was_dead);
  }

  static bool looks_unused(const Change& change, const std::optional<Record>& after) {
    return !after || !after->mark || (change.move == VersionMove::first_look && !has_live_mark(*after));
  }

  [[nodiscard]] Duration longest_duration(const std::optional<Record>& before,
                                          const std::optional<Record>& after) const {
    Duration longest = own_duration_;
    if (before) {
      longest = std::max(longest, duration_of(*before));
    }
    if (after && after->mark) {
      longest = std::max<Duration>(longest, after->mark->duration);
    }
    return longest;
  }

  /// The holder of `record` is off the Lease but may still lead. Another's release does not show that it has stopped.
  void displace(Instant now, Instant until, const std::optional<Record>& record) {
    const bool alone = displaced_until_ <= now;
    displaced_instance_ = std::nullopt;
    if (alone && is_held(record) && has_live_mark(*record)) {
      displaced_instance_ = record->mark->instance;
    }
    displaced_until_ = std::max(displaced_until_, until);
  }

  Duration own_duration_;
  /// Our identity, if we are a candidate.
  std::string candidate_;
  Duration wait_length_{};
  Instant expires_ = long_ago;
  Instant displaced_until_ = long_ago;
  std::optional<std::uint64_t> displaced_instance_;
  ShortWait short_wait_;
  bool passed_over_ = false;
};

}  // namespace leasehold::core::detail
