#pragma once

#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/members.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// The Leases of a group as last seen, in the order in which each next needs attention. It sends nothing.
class MemberTable {
 public:
  enum class State : std::uint8_t { alive, dead };

  struct Entry {
    std::string uid{};
    Version version = 0;
    Spec spec{};
    State state = State::dead;
    /// If alive, when it expires; if dead, when it may be collected. `never` while a request about it is in flight.
    Instant due = never;
    Instant changed{};
    /// The list that last showed it.
    std::uint64_t round = 0;
    bool collectable = false;
  };

  MemberTable(Duration default_duration, std::optional<Duration> collect_after)
      : default_duration_{default_duration}, collect_after_{collect_after} {}

  [[nodiscard]] const Entry* find(const std::string& name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : &found->second;
  }

  /// The Lease in this state that is due first.
  [[nodiscard]] std::pair<Instant, std::string_view> next(State state) const {
    const auto& due_list = state == State::alive ? expiries_ : collections_;
    return due_list.empty() ? std::pair{never, std::string_view{}} : *due_list.begin();
  }

  void begin_list() { ++round_; }

  /// Returns whether the Lease needs attention at another time than before.
  bool see(Instant now, const std::string& name, const std::optional<Record>& record) {
    if (!record) {
      const auto found = entries_.find(name);
      if (found != entries_.end()) {
        remove(found, now);
      }
      return true;
    }
    const auto at = entries_.try_emplace(name).first;
    Entry& entry = at->second;
    entry.round = round_;
    entry.collectable = is_heartbeat(*record);
    // Any write at all puts a collection off.
    const bool touched = std::exchange(entry.version, record->version) != record->version && entry.state == State::dead;
    if (entry.uid == record->uid && entry.spec == record->spec) {
      if (touched) {
        mark_dead(at, now);
      }
      return touched;
    }
    const bool same_holder = entry.state == State::alive && entry.uid == record->uid &&
                             entry.spec.holder == record->spec.holder &&
                             entry.spec.acquire_time == record->spec.acquire_time;
    if (!same_holder) {
      report_if_alive(at, now, MemberChange::Kind::left);
    }
    entry.uid = record->uid;
    entry.spec = record->spec;
    entry.changed = now;
    if (entry.spec.holder.empty()) {
      mark_dead(at, now);
      return true;
    }
    schedule(at, State::alive, now + duration_of(entry));
    if (!same_holder) {
      report_if_alive(at, now, MemberChange::Kind::joined);
    }
    return true;
  }

  /// The list that was asked for at `sent` is complete. After an `outage`, members get time to be heard from again.
  void end_list(Instant sent, Instant now, bool outage) {
    for (auto next = entries_.begin(); next != entries_.end();) {
      const auto at = next++;
      const Entry& entry = at->second;
      if (entry.round != round_) {
        remove(at, now);
      } else if (entry.state == State::alive && outage) {
        schedule(at, State::alive, std::max(entry.due, now + duration_of(entry) / 3));
      } else if (entry.state == State::alive && entry.due <= sent) {
        expire(at->first, now);
      }
    }
  }

  void expire(const std::string& name, Instant now) {
    const auto at = entries_.find(name);
    report_if_alive(at, now, MemberChange::Kind::expired);
    mark_dead(at, now);
  }

  void reschedule(const std::string& name, Instant due) {
    const auto at = entries_.find(name);
    schedule(at, at->second.state, due);
  }

  std::vector<MemberChange> take_changes() { return std::exchange(changes_, {}); }

 private:
  using Position = std::map<std::string, Entry>::iterator;
  /// The names are the keys of `entries_`.
  using DueList = std::set<std::pair<Instant, std::string_view>>;

  /// Only those are collected (rule 40). Before kinds were stated, a heartbeat had only its mark.
  static bool is_heartbeat(const Record& record) {
    const LeaseKind kind = kind_of(record);
    return kind == LeaseKind::heartbeat || (kind == LeaseKind::unknown && has_live_mark(record));
  }

  [[nodiscard]] Duration duration_of(const Entry& entry) const {
    return entry.spec.duration ? Duration{*entry.spec.duration} : default_duration_;
  }

  DueList& due_list_of(const Entry& entry) { return entry.state == State::alive ? expiries_ : collections_; }

  void schedule(Position at, State state, Instant due) {
    Entry& entry = at->second;
    due_list_of(entry).erase({entry.due, at->first});
    entry.state = state;
    entry.due = due;
    if (due != never) {
      due_list_of(entry).emplace(due, at->first);
    }
  }

  void mark_dead(Position at, Instant now) {
    schedule(at, State::dead, collect_after_ && at->second.collectable ? now + *collect_after_ : never);
  }

  void remove(Position at, Instant now) {
    report_if_alive(at, now, MemberChange::Kind::left);
    schedule(at, State::dead, never);
    entries_.erase(at);
  }

  void report_if_alive(Position at, Instant now, MemberChange::Kind kind) {
    if (const Entry& entry = at->second; entry.state == State::alive) {
      changes_.push_back({kind, {entry.spec.holder, at->first, entry.spec.acquire_time}, now - entry.changed});
    }
  }

  Duration default_duration_;
  std::optional<Duration> collect_after_;
  std::map<std::string, Entry> entries_;
  DueList expiries_;
  DueList collections_;
  std::vector<MemberChange> changes_;
  std::uint64_t round_ = 0;
};

}  // namespace leasehold::core::detail
