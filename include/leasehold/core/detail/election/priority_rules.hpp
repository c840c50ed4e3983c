#pragma once

#include <leasehold/core/detail/common/latest_record.hpp>
#include <leasehold/core/detail/election/holder_expiry.hpp>
#include <leasehold/core/history.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

namespace leasehold::core::detail {

/// Who asks for the next turn, who makes way, and who holds back (rules 15, 16 and 42).
class PriorityRules {
 public:
  /// What the successor annotation should become, and from when.
  struct Edit {
    std::optional<Successor> successor{};
    Instant from = long_ago;
  };

  PriorityRules(const Settings& settings, std::uint64_t instance)
      : timings_{settings.timings}, self_{settings.identity, settings.priority, instance} {}

  void start(Instant now) { quiet_since_ = std::max(quiet_since_, now); }

  [[nodiscard]] std::int32_t priority() const { return self_.priority; }
  void set_priority(std::int32_t priority) { self_.priority = priority; }

  /// Whether the holder of `record`, at `priority`, is to make way.
  static bool asks_to_yield(const Record& record, std::int32_t priority) {
    return is_step_down_pending(record) || (record.successor && record.successor->priority > priority);
  }

  /// Whether the holder is about to make way for us.
  [[nodiscard]] bool expects_turn(const std::optional<Record>& record) const {
    return is_named(record) && is_held(record) && has_live_mark(*record) &&
           asks_to_yield(*record, record->mark->priority);
  }

  void see(Instant now, const Change& change, const std::optional<Record>& after, bool ours, bool waits) {
    const auto& before = change.before;
    count_lost_turns(before, after, waits && !ours);
    if (is_held(after)) {
      yielded_ = long_ago;
    } else if (is_held(before) || change.move == VersionMove::first_look) {
      vacated_ = now;
    }
    // A yield's release bears a step-down too, for those who saw nothing before it.
    if (after && (is_held(after) ? has_live_mark(*after) && asks_to_yield(*after, after->mark->priority)
                                 : after->step_down.has_value())) {
      quiet_since_ = now;
    }
    if (ours) {
      missed_turns_ = 0;
    } else if (is_own_entry(before) && is_held(after) && before->spec.acquire_time != after->spec.acquire_time) {
      missed_turns_ = std::min(missed_turns_ + 1, most_doublings);
      quiet_since_ = now;
      lost_turns_ = -(turns_to_lose << missed_turns_);  // Or one that cannot take its turn would hold up every term.
    }
    self_.passed_over = lost_turns_ >= turns_to_lose ? lost_turns_ : 0;
  }

  /// We have made way, and the Lease is no longer ours.
  void yielded(Instant now, const std::optional<Record>& record) {
    quiet_since_ = now;
    yielded_ = is_held(record) ? long_ago : now;
  }

  /// When we may claim a Lease that is safe to take from `free_at`.
  [[nodiscard]] Instant turn_at(const std::optional<Record>& record, Instant free_at) const {
    const bool another_is_named = record && record->successor && !is_named(record);
    const Instant turn = another_is_named ? std::max(free_at, vacated_) + timings_.retry_period : free_at;
    return std::max(turn, yielded_ + 2 * timings_.retry_period);
  }

  /// What a follower should write, if anything.
  [[nodiscard]] std::optional<Edit> edit(const std::optional<Record>& record, bool abstains) const {
    const bool asks = !abstains && (self_.priority > 0 || self_.passed_over > 0);
    if (is_own_entry(record) && !asks) {
      return Edit{};
    }
    if (!asks || !is_held(record) || !has_live_mark(*record) || is_step_down_pending(*record)) {
      return std::nullopt;
    }
    if (is_own_entry(record)) {
      return record->successor == self_ ? std::nullopt : std::optional{Edit{self_}};
    }
    if (record->successor && !outranks(*record->successor)) {
      return std::nullopt;
    }
    if (self_.passed_over > 0 && self_.priority <= record->mark->priority) {
      return Edit{self_};
    }
    // A replica that keeps crashing, or cannot take its turn, must not keep unseating the holder.
    return Edit{self_, quiet_since_ + timings_.lease_duration * (std::int64_t{1} << missed_turns_)};
  }

 private:
  static constexpr int most_doublings = 6;
  static constexpr std::int32_t turns_to_lose = 3;

  void count_lost_turns(const std::optional<Record>& before, const std::optional<Record>& after, bool waits) {
    if (!waits) {
      lost_turns_ = 0;
    } else if (before && is_held(after) && before->spec.acquire_time != after->spec.acquire_time &&
               follows_choice(*after)) {
      lost_turns_ = std::min(lost_turns_, INT32_MAX - 1) + 1;
    }
  }

  /// Terms that lapse mean trouble, which more writes and a wait for a successor would only make worse.
  static bool follows_choice(const Record& record) {
    const auto history = history_of(record);
    const Ending last = history.empty() ? Ending::unknown : history.front().ending;
    return last == Ending::released || last == Ending::step_down || last == Ending::failed;
  }

  /// One that a holder or an operator has named gives way only to a priority.
  [[nodiscard]] bool outranks(const Successor& other) const {
    return self_.priority != other.priority ? self_.priority > other.priority
                                            : other.instance != 0 && self_.passed_over > other.passed_over;
  }

  static bool is_step_down_pending(const Record& record) {
    return record.step_down && record.step_down == record.spec.acquire_time;
  }

  /// An entry from before a restart is still our turn. That of a twin which outranks us is not.
  [[nodiscard]] bool is_named(const std::optional<Record>& record) const {
    return is_own_entry(record) || (record && record->successor && record->successor->identity == self_.identity &&
                                    record->successor->priority <= self_.priority);
  }

  /// By the instance, or twins of differing priority would rewrite the entry for ever.
  [[nodiscard]] bool is_own_entry(const std::optional<Record>& record) const {
    return record && record->successor && record->successor->instance == self_.instance;
  }

  Timings timings_;
  Successor self_;
  Instant quiet_since_ = long_ago;
  Instant vacated_ = long_ago;
  Instant yielded_ = long_ago;
  int missed_turns_ = 0;
  std::int32_t lost_turns_ = 0;
};

}  // namespace leasehold::core::detail
