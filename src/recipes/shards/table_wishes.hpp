#pragma once

#include "recipes/shards/admission.hpp"
#include "recipes/shards/founding_period.hpp"
#include "recipes/shards/outage_grace.hpp"
#include "recipes/shards/probation.hpp"
#include "recipes/shards/shards_settings.hpp"
#include "recipes/shards/table_edit.hpp"
#include "recipes/shards/table_sync.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

namespace leasehold::core::detail {

/// Decides when this member joins the table, opens it, lets others in and changes its own line. It is all policy.
class TableWishes {
 public:
  /// What the present session, which is in its term, would have the table say.
  struct Own {
    /// Its state is `leaving` or `waiting`.
    TableMember line;
    /// Rule 31 allows the table to be opened.
    bool may_open = false;
  };

  explicit TableWishes(ShardsContext& context)
      : settings_{context.settings}, admission_{context}, probation_{settings_}, grace_{context.timings()} {}

  Admission& admission() { return admission_; }
  Probation& probation() { return probation_; }
  OutageGrace& grace() { return grace_; }

  /// Whether the present session has been seen in the table.
  [[nodiscard]] bool has_joined() const { return joined_at_ != never; }

  /// Each neighbour costs a connection. A crowd that is being admitted would swap them at each write, and must not dial
  /// all at once afterwards.
  [[nodiscard]] bool follows_neighbours(ShardsStep& step) {
    if (!is_settled_in_ && admission_.defers(step)) {
      follows_from_ = never;
    } else if (follows_from_ == never) {
      follows_from_ = step.now() + admission_.stagger();
    }
    is_settled_in_ = has_joined() && follows_from_ != never;
    return step.wait_until(follows_from_);
  }

  /// How long a table with another count must have been empty before we replace it. Whoever has just made it must have
  /// time to join, and members that did not leave by choice may be on their way back.
  [[nodiscard]] Duration wait_before_recount() const {
    const Timings& timings = settings_.member.timings;
    return last_change_was_a_lapse_ ? timings.lease_duration : timings.retry_period;
  }

  void session_started(Instant now, SessionId session) {
    admission_.begin(now, session);
    grace_.session_started(now);
  }

  void session_ended(StopReason reason) {
    joined_at_ = never;
    if (reason == StopReason::deadline_passed) {
      grace_.session_lapsed();
    }
  }

  /// `before` is the last table that was seen, or null.
  void see(Instant now, const ShardTable* before, const ShardTable& table, SessionId own) {
    // A crash adds to the setbacks and an outage holds claims, while a stop by choice can only remove setbacks.
    last_change_was_a_lapse_ = (before != nullptr && table.hints.setbacks != before->hints.setbacks &&
                                table.hints.setbacks.size() >= before->hints.setbacks.size()) ||
                               std::ranges::count(table.hints.claims, Claim::State::held, &Claim::state) > 0;
    founding_.see(now, table);
    admission_.see(now, table);
    probation_.see(now, table, table.find(own));
    if (!has_joined() && table.find(own) != nullptr) {
      joined_at_ = cohort_grew_at_ = now;
      cohort_.clear();
    }
    if (has_joined() && before != nullptr && now <= cohort_grew_at_ + settings_.member.timings.retry_period &&
        now <= joined_at_ + settings_.rebalance_after) {
      for (const TableMember& member : table.members) {
        const bool is_new = before->find(member.session) == nullptr;
        cohort_grew_at_ = is_new ? now : cohort_grew_at_;
        if (is_new || table.hints.doorkeeper != 0) {
          cohort_.insert(member.session);
        }
      }
    }
  }

  void add_to(TableEdit& edit, ShardsStep& step, const TableSync& sync, const Own& own) const {
    const ShardTable& table = *sync.table();
    has_joined() ? change_line(edit, step, table, own.line) : join(edit, step, sync, own.line);
    if (is_staying(own.line)) {
      keep_door(edit, step, table);
    }
    edit.open = !table.open && own.may_open && arrivals_have_paused(step, sync);
    if (table.open && founding_.lasts(step.now()) &&
        (admission_.is_lull() || (table.place_of(own.line.session) == 1 && step.wait_until(joins_pause_at(sync))))) {
      // One with a namesake may be the next life of a member that has crashed.
      activate_newcomers(edit, table, [&](const TableMember& each) {
        return std::ranges::count(table.members, each.identity, &TableMember::identity) == 1;
      });
    }
    edit.touch = edit.touch || (table.open && table.unowned() > 0 && has_recipient(table, 0) && !grace_.lasts(step));
  }

 private:
  void join(TableEdit& edit, ShardsStep& step, const TableSync& sync, const TableMember& line) const {
    const ShardTable& table = *sync.table();
    if (is_staying(line) && !admission_.defers(step) && has_room(table, line, settings_.note_bytes)) {
      edit.lines.push_back(line);
      edit.doorkeeper = sync.is_contested() || table.members.size() >= Admission::crowd ? line.session : 0;
    }
  }

  void change_line(TableEdit& edit, ShardsStep& step, const ShardTable& table, TableMember line) const {
    const TableMember& stored = *table.find(line.session);
    line.shards = stored.shards;
    line.state = is_staying(line) ? probation_.wanted_state(step) : line.state;
    if (line.value != stored.value && !has_room(table, line, settings_.note_bytes)) {
      line.value = stored.value;
    }
    // Each activation has every owner write, so those who came one after another wait for the last, and go together.
    if (is_active(line) && !is_active(stored) && !step.wait_until(cohort_grew_at_ + settings_.rebalance_after)) {
      line.state = stored.state;
    } else if (is_active(line) && trust_in(table, stored) == Trust::newcomer) {
      activate_newcomers(edit, table, [&](const auto& each) { return cohort_.contains(each.session); });
    }
    if (line != stored) {
      edit.lines.push_back(std::move(line));
    }
  }

  void keep_door(TableEdit& edit, ShardsStep& step, const ShardTable& table) const {
    std::size_t size = worst_size(table) + (edit.lines.empty() ? 0 : worst_size(edit.lines.front()));
    std::size_t members = table.members.size();
    for (const TableMember& line : admission_.applicants()) {
      if (size + worst_size(line) <= settings_.note_bytes && members < ShardTable::most_members) {
        size += worst_size(line);
        ++members;
        edit.lines.push_back(line);
      }
    }
    if (table.open && members == table.members.size() && admission_.is_done(step)) {
      edit.doorkeeper = 0;
    }
  }

  /// A table that opened sooner would give every shard to the first of several members that start together.
  [[nodiscard]] bool arrivals_have_paused(ShardsStep& step, const TableSync& sync) const {
    const Timings& timings = settings_.member.timings;
    if (!has_joined() || admission_.defers(step)) {
      return false;
    }
    return admission_.keeps_door() ? admission_.is_lull() || step.wait_until(joined_at_ + timings.renew_deadline)
                                   : step.wait_until(std::min(joins_pause_at(sync), joined_at_ + timings.retry_period));
  }

  [[nodiscard]] Instant joins_pause_at(const TableSync& sync) const {
    return sync.changed_at() + admission_.quiet_time();
  }

  static void activate_newcomers(TableEdit& edit, const ShardTable& table, const auto& is_ready) {
    for (const TableMember& member : table.members) {
      if (trust_in(table, member) == Trust::newcomer && is_ready(member)) {
        edit.activate.push_back(member.session);
      }
    }
  }

  const ShardsSettings& settings_;
  Admission admission_;
  Probation probation_;
  OutageGrace grace_;
  FoundingPeriod founding_{2 * settings_.member.timings.retry_period};
  /// When the present session was first seen in the table.
  Instant joined_at_ = never;
  /// Those who came with it, in the same crowd, or each within R of the one before.
  std::set<SessionId> cohort_;
  Instant cohort_grew_at_ = never;
  bool last_change_was_a_lapse_ = false;
  bool is_settled_in_ = false;
  Instant follows_from_ = long_ago;
};

}  // namespace leasehold::core::detail
