#pragma once

#include "recipes/shards/session.hpp"
#include "recipes/shards/session_monitor.hpp"
#include "recipes/shards/shard_terms.hpp"
#include "recipes/shards/table_sync.hpp"
#include "recipes/shards/table_wishes.hpp"

#include <algorithm>
#include <list>
#include <memory>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// A member's present session, and those that have ended but are not yet released (rule 27).
class OwnSessions {
 public:
  OwnSessions(ShardsContext& context, ShardTerms& terms, SessionMonitor& monitor, TableWishes& wishes)
      : context_{context}, terms_{terms}, monitor_{monitor}, wishes_{wishes} {}

  /// Null unless there is one that has not ended.
  [[nodiscard]] Session* present() const { return present_.get(); }
  [[nodiscard]] SessionId id() const { return present_ ? present_->id() : 0; }
  [[nodiscard]] bool in_term() const { return present_ && present_->in_term(); }
  [[nodiscard]] bool is_leaving() const { return present_ && present_->phase() == Session::Phase::leaving; }

  /// Whether none sends requests any more.
  [[nodiscard]] bool are_finished() const {
    return !present_ && std::ranges::all_of(ended_, [](const Ended& each) { return each.session->finished(); });
  }

  /// Null if that Lease is none of theirs.
  [[nodiscard]] Session* on(LeaseHandle lease) const {
    const auto ended = std::ranges::find(ended_, lease, [](const Ended& each) { return each.session->handle(); });
    if (ended != ended_.end()) {
      return ended->session.get();
    }
    return present_ && present_->handle() == lease ? present() : nullptr;
  }

  /// An answer from a deputy.
  void hear(ShardsStep& step, const PeerMessage& answer) {
    if (present_) {
      present_->hear(step, answer);
    }
    for (const Ended& ended : ended_) {
      ended.session->hear(step, answer);
    }
  }

  void begin_if_due(ShardsStep& step, const TableSync& table) {
    if (present_ || step.reached(table.out_of_touch_at()) || !step.wait_until(next_at_)) {
      return;
    }
    // Whatever keeps ending sessions must not have us fill the store with Leases.
    next_at_ = step.now() + context_.timings().retry_period;
    present_ = std::make_unique<Session>(context_, step, table.name());
    monitor_.begin_own(present_->id());
  }

  void advance(ShardsStep& step, const TableSync& table) {
    if (present_) {
      present_->excuse_until(context_.excused_until);
      present_->advance(step);
      retire_if_ended(step);
    }
    if (present_ && present_->has_lost_table(step, table.out_of_touch_at())) {
      end(step, {StopReason::deadline_passed, Cause::unreachable,
                 "the group's table has not been heard from for a lease duration. Check that it may be read."});
    }
    for (const Ended& ended : ended_) {
      ended.session->advance(step);
    }
  }

  void end(ShardsStep& step, TermEnd account) {
    if (present_) {
      present_->forfeit(step, std::move(account));
      retire_if_ended(step);
    }
  }

  void retire_if_ended(ShardsStep& step) {
    if (present_ && present_->phase() == Session::Phase::ended) {
      terms_.end_all(step, present_->end_reason());
      const bool may_be_admitted = present_->duration().count() > 0 && !wishes_.has_joined();
      wishes_.session_ended(present_->end_reason());
      ended_.push_back({std::move(present_), may_be_admitted && context_.settings.peers != nullptr});
    }
  }

  void release_idle(ShardsStep& step) {
    if (is_leaving() && !terms_.is_busy(id())) {
      present_->release(step);
      retire_if_ended(step);
    }
    for (auto& [session, leaves_lease, released] : ended_) {
      if (!released && !terms_.is_busy(session->id())) {
        released = true;
        session->release(step);
        if (!leaves_lease || monitor_.is_member(session->id())) {
          monitor_.close_own(session->id(), is_by_choice(session->end_reason()));
        }
      }
    }
    ended_.remove_if([](const Ended& each) { return each.released && each.session->finished(); });
  }

 private:
  struct Ended {
    std::unique_ptr<Session> session;
    /// It may yet appear in the table, and a missing Lease would then be waited out for the long duration (rule 30).
    bool leaves_lease = false;
    bool released = false;
  };

  ShardsContext& context_;
  ShardTerms& terms_;
  SessionMonitor& monitor_;
  TableWishes& wishes_;
  std::unique_ptr<Session> present_;
  std::list<Ended> ended_;
  Instant next_at_ = long_ago;
};

}  // namespace leasehold::core::detail
