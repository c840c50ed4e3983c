#pragma once

#include "recipes/shards/founding_period.hpp"
#include "recipes/shards/list_schedule.hpp"
#include "recipes/shards/session.hpp"
#include "recipes/shards/session_monitor.hpp"
#include "recipes/shards/shard_terms.hpp"
#include "recipes/shards/shards_actions.hpp"
#include "recipes/shards/shards_settings.hpp"
#include "recipes/shards/table_edit.hpp"
#include "recipes/shards/table_sync.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// One member's part in sharing out a group's shards (rules 27 to 31). It is driven as an Election is.
class ShardsMachine {
 public:
  /// What keeps this member out of the group, though the store answers.
  enum class Obstacle : std::uint8_t {
    none,
    foreign_lease,
    later_format,
    spoilt_table,
    other_count,
    table_full,
    list_incomplete
  };

  /// The settings must be valid.
  explicit ShardsMachine(ShardsSettings settings) : context_{std::move(settings)} {}
  // Its parts refer to context_.
  ShardsMachine(const ShardsMachine&) = delete;
  ShardsMachine& operator=(const ShardsMachine&) = delete;
  ~ShardsMachine() = default;

  [[nodiscard]] Instant wake_at() const { return wake_; }
  [[nodiscard]] Obstacle obstacle() const { return obstacle_; }
  /// That of the group's Lease.
  [[nodiscard]] LeaseKind lease_kind() const { return table_->kind(); }
  /// The shards whose work still runs, L after their term ended.
  [[nodiscard]] const std::set<Shard>& stuck() const { return terms_.stuck(); }

  [[nodiscard]] ShardsActions tick(Now now) {
    return run(now, [](ShardsStep&) {});
  }

  [[nodiscard]] ShardsActions on_reply(Now now, LeaseHandle lease, RequestId id, Reply reply) {
    return run(now, [&](ShardsStep& step) { receive(step, lease, id, std::move(reply)); });
  }

  [[nodiscard]] ShardsActions on_listed(Now now, RequestId id, const Listing& listing) {
    return run(now, [&](ShardsStep& step) {
      if (lists_.receive(step, id, listing) && table() != nullptr) {
        const bool shows_ours = monitor_.see_list(step.now(), std::get<0>(listing), *table(), table_->name());
        list_ = shows_ours ? ListState::complete : ListState::incomplete;
      }
    });
  }

  /// The answer to DrainShard, for each of `shards`.
  [[nodiscard]] ShardsActions on_drained(Now now, std::span<const Shard> shards) {
    return run(now, [&](ShardsStep& step) {
      std::ranges::for_each(shards, [&](Shard shard) { terms_.on_drained(step, shard); });
    });
  }

  /// The answer to EndShard. Until it comes, the shard does not start here again.
  [[nodiscard]] ShardsActions on_closed(Now now, std::span<const Shard> shards) {
    return run(now, [&](ShardsStep& step) {
      std::ranges::for_each(shards, [&](Shard shard) { terms_.on_closed(step, shard); });
    });
  }

  /// Calls that tell of ended terms wait in a queue that is moving. Until `moment`, no shard is handed over for being
  /// slow to close, and a stop does not give up the session (rule 30).
  [[nodiscard]] ShardsActions excuse_until(Now now, Instant moment) {
    context_.excused_until = moment;
    return tick(now);
  }

  /// Leave the group: drain every shard, give it away, and delete the session.
  [[nodiscard]] ShardsActions stop(Now now) {
    return run(now, [&](ShardsStep& step) {
      stopping_ = true;
      if (session_) {
        session_->stop(step);
      }
    });
  }

  /// Ends the session at once, for a reason that only the driver can know.
  [[nodiscard]] ShardsActions forfeit(Now now, StopReason reason) {
    return run(now, [&](ShardsStep& step) { end_session(step, reason); });
  }

  /// The same, for one shard's term. Another starts once its work has ended.
  [[nodiscard]] ShardsActions forfeit(Now now, Shard shard, StopReason reason) {
    return run(now, [&](ShardsStep& step) { terms_.end(step, shard, reason); });
  }

 private:
  /// Whether a list that was sent in the present session has shown that session (rule 31).
  enum class ListState : std::uint8_t { awaited, incomplete, complete };

  struct EndedSession {
    std::unique_ptr<Session> session;
    bool released = false;
  };

  [[nodiscard]] const ShardsSettings& settings() const { return context_.settings; }
  [[nodiscard]] const Timings& timings() const { return context_.timings(); }
  [[nodiscard]] const ShardTable* table() const { return table_->table().get(); }
  [[nodiscard]] bool has_our_count() const { return table() != nullptr && table()->count() == settings().count; }
  [[nodiscard]] SessionId session_id() const { return session_ ? session_->id() : 0; }
  [[nodiscard]] bool in_term() const { return session_ && session_->in_term(); }

  template <class Input>
  ShardsActions run(Now now, const Input& input) {
    if (finished_) {
      return {};
    }
    ShardsStep step{now};
    if (!table_) {
      table_.emplace(context_, step);
    }
    advance_sessions(step);
    input(step);
    if (!finished_) {
      proceed(step);
    }
    wake_ = finished_ ? never : step.alarm();
    return step.take_actions();
  }

  // What the store says

  void receive(ShardsStep& step, LeaseHandle lease, RequestId id, Reply reply) {
    const auto ended = std::ranges::find(ended_, lease, [](const auto& each) { return each.session->handle(); });
    if (lease == table_->handle()) {
      receive_table(step, id, std::move(reply));
    } else if (session_ && lease == session_->handle()) {
      const bool was_in_term = in_term();
      session_->receive(step, id, std::move(reply));
      if (in_term() && !was_in_term) {
        lists_.start_afresh();
        list_ = ListState::awaited;
      }
    } else if (ended != ended_.end()) {
      ended->session->receive(step, id, std::move(reply));
    } else {
      monitor_.receive(step, lease, id, std::move(reply));
    }
  }

  void receive_table(ShardsStep& step, RequestId id, Reply reply) {
    if (const auto* failure = std::get_if<Failure>(&reply);
        failure != nullptr && failure->code == Errc::unsupported_server && !table_->known()) {
      finish(step, Error{failure->code, failure->diagnostic});
      return;
    }
    const auto move = table_->receive(step, id, std::move(reply));
    if (move == TableSync::Move::none) {
      return;
    }
    if (move == TableSync::Move::lost) {
      end_session(step, table_->is_missing() ? StopReason::lease_deleted : StopReason::lease_changed);
      terms_.forget_tokens();
      monitor_.see_table_lost();
      lists_.start_afresh();
    }
    step.emit(NewTable{table_->table()});
    if (table() == nullptr || settings().observes_only) {
      return;
    }
    monitor_.see_table(step, *table());
    founding_.see(step.now(), *table());
    if (has_our_count() && table()->find(session_id()) != nullptr) {
      joined_at_ = std::min(joined_at_, step.now());
    } else if (joined_at_ != never || !has_our_count()) {
      end_session(step, StopReason::lease_changed);
    }
  }

  // Sessions

  void end_session(ShardsStep& step, StopReason reason) {
    if (session_) {
      session_->forfeit(step, reason);
      retire_if_ended(step);
    }
  }

  void retire_if_ended(ShardsStep& step) {
    if (session_ && session_->phase() == Session::Phase::ended) {
      terms_.end_all(step, session_->end_reason());
      ended_.push_back({std::move(session_)});
      joined_at_ = never;
    }
  }

  void advance_sessions(ShardsStep& step) {
    if (session_ && step.wait_until(table_->out_of_touch_at())) {
      end_session(step, StopReason::deadline_passed);
    }
    if (session_) {
      session_->excuse_until(context_.excused_until);
      session_->advance(step);
      retire_if_ended(step);
    }
    for (const EndedSession& ended : ended_) {
      ended.session->advance(step);
    }
  }

  void begin_session_if_due(ShardsStep& step) {
    if (session_ || stopping_ || !has_our_count() || step.reached(table_->out_of_touch_at()) ||
        !step.wait_until(next_session_at_)) {
      return;
    }
    // Whatever keeps ending sessions must not have us fill the store with Leases.
    next_session_at_ = step.now() + timings().retry_period;
    session_ = std::make_unique<Session>(context_, step, table_->name());
    monitor_.begin_own(session_->id());
  }

  void release_idle_sessions(ShardsStep& step) {
    if (session_ && session_->phase() == Session::Phase::leaving && !terms_.is_busy(session_id())) {
      session_->release(step);
      retire_if_ended(step);
    }
    for (auto& [session, released] : ended_) {
      if (!released && !terms_.is_busy(session->id())) {
        released = true;
        session->release(step);
        monitor_.close_own(session->id());
      }
    }
    ended_.remove_if([](const EndedSession& each) { return each.released && each.session->finished(); });
  }

  // What is due

  void proceed(ShardsStep& step) {
    obstacle_ = find_obstacle();
    if (!settings().observes_only) {
      take_part(step);
    }
    if (stopping_ && !session_ && has_stopped(step)) {
      finish(step);
    } else {
      table_->read_and_watch(step);
    }
  }

  void take_part(ShardsStep& step) {
    retire_if_ended(step);
    begin_session_if_due(step);
    if (in_term()) {
      const bool leaving = session_->phase() == Session::Phase::leaving;
      terms_.follow(step, {table_->table(), table_->version(), session_id(), leaving});
    }
    terms_.enforce_deadlines(step, context_.excused_until);
    release_idle_sessions(step);
    advance_sessions(step);
    monitor_.proceed(step, session_id());
    if (table() != nullptr && !stopping_ && (in_term() || monitor_.neighbours_are_silent())) {
      lists_.proceed(step, list_period());
    }
    write_table_if_due(step);
  }

  [[nodiscard]] std::optional<Duration> list_period() const {
    if (!table()->open) {
      return timings().retry_period;
    }
    if (monitor_.neighbours_are_silent()) {
      return timings().lease_duration / 3;
    }
    // To find the Leases of members that died before they had joined.
    return monitor_.is_first() ? std::optional{4 * timings().lease_duration} : std::nullopt;
  }

  [[nodiscard]] Obstacle find_obstacle() const {
    switch (table_->fault().value_or(TableFault::blank)) {
      case TableFault::foreign: return Obstacle::foreign_lease;
      case TableFault::later_format: return Obstacle::later_format;
      case TableFault::spoilt: return Obstacle::spoilt_table;
      case TableFault::blank: break;
    }
    if (table() != nullptr && !has_our_count()) {
      return Obstacle::other_count;
    }
    if (in_term() && joined_at_ == never && !has_room(*table(), new_line(), settings().note_bytes)) {
      return Obstacle::table_full;
    }
    return in_term() && !table()->open && list_ == ListState::incomplete ? Obstacle::list_incomplete : Obstacle::none;
  }

  [[nodiscard]] bool has_stopped(ShardsStep& step) {
    give_up_at_ = std::min(give_up_at_, step.now() + timings().renew_deadline);
    const bool sessions_done = std::ranges::all_of(ended_, [](const auto& each) { return each.session->finished(); });
    return step.wait_until(give_up_at_) ||
           (sessions_done && !wants_write_ && !table_->has_write_in_flight() && !monitor_.has_lease_to_delete());
  }

  void finish(ShardsStep& step, std::optional<Error> error = std::nullopt) {
    finished_ = true;
    step.emit(Finish{std::move(error)});
  }

  // The table

  void write_table_if_due(ShardsStep& step) {
    const TableEdit edit = table() != nullptr ? wanted_edit(step) : TableEdit{};
    const bool founds = !stopping_ && needs_new_table(step);
    wants_write_ = founds || !edit.empty() || !terms_.ready_to_go().empty();
    if (!wants_write_) {
      gather_until_ = never;
      table_->writes_not_needed(step);
      return;
    }
    // Shards that drain at about the same time go in one write.
    gather_until_ = std::min(gather_until_, step.now() + timings().retry_period / 32);
    if ((terms_.more_to_go() && edit.remove.empty() && !step.wait_until(gather_until_)) ||
        !table_->await_turn_to_write(step)) {
      return;
    }
    gather_until_ = never;
    if (founds) {
      table_->found(step, settings().count);
    } else {
      table_->write(step, edited(*table(), edit, session_id(), terms_.ready_to_go()));
    }
  }

  [[nodiscard]] bool needs_new_table(ShardsStep& step) const {
    // The pause lets whoever has just made a table with another count join it.
    return table_->is_missing() || table_->fault() == TableFault::blank || table_->fault() == TableFault::spoilt ||
           (table() != nullptr && !has_our_count() && table()->members.empty() &&
            step.wait_until(table_->changed_at() + timings().retry_period));
  }

  [[nodiscard]] TableEdit wanted_edit(ShardsStep& step) const {
    TableEdit edit{.remove = monitor_.over(step.now())};
    if (!in_term()) {
      return edit;
    }
    edit.own_line = changed_line(step);
    edit.open = !table()->open && list_ == ListState::complete && monitor_.former_are_over(step.now()) &&
                step.wait_until(opens_at());
    edit.activate_all = admits_newcomers(step);
    edit.touch = terms_.needs_newer_table();
    return edit;
  }

  /// A table that opened sooner would give every shard to the first of several members that start together.
  [[nodiscard]] Instant opens_at() const {
    return joined_at_ == never ? never : std::min(joins_pause_at(), joined_at_ + timings().retry_period);
  }

  /// Each admission has every owner write, so newcomers are let in together. Only the first member does it, or all
  /// would race to.
  [[nodiscard]] bool admits_newcomers(ShardsStep& step) const {
    const auto is_waiting = [](const TableMember& each) { return each.state == TableMember::State::waiting; };
    return founding_.lasts(step.now()) && table()->place_of(session_id()) == 1 &&
           std::ranges::any_of(table()->members, is_waiting) && step.wait_until(joins_pause_at());
  }

  /// The more members there are, the longer those that lost a race to join may be pausing.
  [[nodiscard]] Instant joins_pause_at() const {
    const Duration period = timings().retry_period;
    const Duration shortest = std::min<Duration>(period / 8, std::chrono::milliseconds{100});
    return table_->changed_at() + std::clamp(shortest * std::ssize(table()->members) / 5, shortest, period);
  }

  [[nodiscard]] TableMember new_line() const {
    return {.session = session_id(),
            .duration = session_->duration(),
            .identity = settings().member.identity,
            .value = settings().member.value};
  }

  [[nodiscard]] std::optional<TableMember> changed_line(ShardsStep& step) const {
    const TableMember* stored = table()->find(session_id());
    if (stored == nullptr) {
      const bool joins = !stopping_ && has_room(*table(), new_line(), settings().note_bytes);
      return joins ? std::optional{new_line()} : std::nullopt;
    }
    TableMember line = *stored;
    line.slow_drains = terms_.slow_drains();
    if (stopping_) {
      line.state = TableMember::State::leaving;
    } else if (!is_active(line) && step.wait_until(joined_at_ + settings().rebalance_after)) {
      line.state = TableMember::State::active;
    }
    return line == *stored ? std::nullopt : std::optional{std::move(line)};
  }

  ShardsContext context_;
  /// Opened by the first input.
  std::optional<TableSync> table_;
  ShardTerms terms_{context_.settings};
  SessionMonitor monitor_{context_};
  ListSchedule lists_{context_};
  FoundingPeriod founding_{2 * context_.timings().retry_period};

  /// The present one, which has not ended. While there is one, there is a table with our count.
  std::unique_ptr<Session> session_;
  std::list<EndedSession> ended_;
  /// When the present session was first seen in the table.
  Instant joined_at_ = never;
  Instant next_session_at_ = long_ago;
  ListState list_ = ListState::awaited;

  Obstacle obstacle_ = Obstacle::none;
  bool wants_write_ = false;
  Instant gather_until_ = never;
  bool stopping_ = false;
  Instant give_up_at_ = never;
  bool finished_ = false;
  Instant wake_ = long_ago;
};

}  // namespace leasehold::core::detail
