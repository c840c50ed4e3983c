#pragma once

#include "recipes/shards/list_schedule.hpp"
#include "recipes/shards/own_sessions.hpp"
#include "recipes/shards/session_monitor.hpp"
#include "recipes/shards/shard_terms.hpp"
#include "recipes/shards/shards_actions.hpp"
#include "recipes/shards/shards_settings.hpp"
#include "recipes/shards/table_edit.hpp"
#include "recipes/shards/table_sync.hpp"
#include "recipes/shards/table_wishes.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iterator>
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
    no_room_for_value,
    list_incomplete,
    drained,
  };

  /// The settings must be valid.
  explicit ShardsMachine(ShardsSettings settings) : context_{std::move(settings)} {}
  // Its parts refer to context_.
  ShardsMachine(const ShardsMachine&) = delete;
  ShardsMachine& operator=(const ShardsMachine&) = delete;
  ~ShardsMachine() = default;

  [[nodiscard]] Instant wake_at() const { return wake_; }
  [[nodiscard]] Obstacle obstacle() const { return obstacle_; }
  /// Whether it stays out of the group by its own wish or an operator's.
  [[nodiscard]] bool is_withdrawn() const { return withdrawn_ || drained_; }
  /// That of the group's Lease.
  [[nodiscard]] LeaseKind lease_kind() const { return table_->kind(); }
  /// Whether the term with `token` goes on, and is not draining.
  [[nodiscard]] bool runs(Shard shard, std::uint64_t token) const { return terms_.token_of(shard) == token; }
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
        wishes_.admission().see(lists_.sent_at(), monitor_.arrivals_in(step.now(), std::get<0>(listing)));
      }
    });
  }

  /// A message from another member, for which the settings' link has a channel.
  [[nodiscard]] ShardsActions on_message(Now now, const PeerMessage& message) {
    return run(now, [&](ShardsStep& step) {
      message.is_from_holder() ? monitor_.hear(step.now(), message) : sessions_.hear(step, message);
    });
  }

  /// It gets no more inputs, though its process has not crashed.
  void part() { monitor_.part(); }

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
    context_.stop_began = std::min(context_.stop_began, now.elapsed);
    return tick(now);
  }

  /// While it is withdrawn, a member leaves as for a stop, and then only follows the table.
  [[nodiscard]] ShardsActions set_withdrawn(Now now, bool withdrawn) {
    withdrawn_ = withdrawn;
    return tick(now);
  }

  /// The value must be valid.
  [[nodiscard]] ShardsActions publish(Now now, std::string value) {
    context_.settings.member.value = std::move(value);
    return tick(now);
  }

  /// Ends the session at once, for a reason that only the driver can know.
  [[nodiscard]] ShardsActions forfeit(Now now, StopReason reason) {
    return run(now, [&](ShardsStep& step) { sessions_.end(step, {reason}); });
  }

  /// The same, for one shard's term. The shard goes to another member once its work has ended.
  [[nodiscard]] ShardsActions forfeit(Now now, Shard shard, StopReason reason) {
    return run(now, [&](ShardsStep& step) { terms_.give_up(step, shard, reason); });
  }

  /// The same, after a drain.
  [[nodiscard]] ShardsActions give_up(Now now, Shard shard) {
    return run(now, [&](ShardsStep& step) { terms_.give_up(step, shard, std::nullopt); });
  }

 private:
  /// Whether a list that was sent in the present session has shown that session (rule 31).
  enum class ListState : std::uint8_t { awaited, incomplete, complete };

  [[nodiscard]] const ShardsSettings& settings() const { return context_.settings; }
  [[nodiscard]] const Timings& timings() const { return context_.timings(); }
  [[nodiscard]] const ShardTable* table() const { return table_->table().get(); }
  [[nodiscard]] bool has_our_count() const { return table() != nullptr && table()->count() == settings().count; }
  [[nodiscard]] Session* session() const { return sessions_.present(); }
  [[nodiscard]] SessionId session_id() const { return sessions_.id(); }
  [[nodiscard]] bool in_term() const { return sessions_.in_term(); }
  [[nodiscard]] bool is_leaving() const { return sessions_.is_leaving(); }
  [[nodiscard]] bool stopping() const { return context_.stop_began != never; }
  [[nodiscard]] bool wants_in() const { return !stopping() && !withdrawn_ && !drained_; }

  template <class Input>
  ShardsActions run(Now now, const Input& input) {
    if (finished_) {
      return {};
    }
    ShardsStep step{now};
    if (!table_) {
      table_.emplace(context_, step);
      wishes_.grace().store_answered(step.now());
    }
    sessions_.advance(step, *table_);
    input(step);
    if (!finished_) {
      proceed(step);
    }
    wake_ = finished_ ? never : step.alarm();
    return step.take_actions();
  }

  // What the store says

  void receive(ShardsStep& step, LeaseHandle lease, RequestId id, Reply reply) {
    if (std::holds_alternative<Snapshot>(reply)) {
      wishes_.grace().store_answered(step.now());
    }
    if (lease == table_->handle()) {
      receive_table(step, id, std::move(reply));
    } else if (Session* own = sessions_.on(lease)) {
      const bool was_in_term = in_term();
      own->receive(step, id, std::move(reply));
      if (in_term() && !was_in_term) {
        lists_.start_afresh();
        list_ = ListState::awaited;
        wishes_.session_started(step.now(), session_id());
      }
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
    const auto before = table_->table();
    const auto move = table_->receive(step, id, std::move(reply));
    if (move == TableSync::Move::none) {
      return;
    }
    if (move == TableSync::Move::lost) {
      sessions_.end(step, table_->is_missing()
                              ? TermEnd{StopReason::lease_deleted, Cause::deleted,
                                        "the group's Lease was deleted. The store does not say by whom."}
                              : overwritten("the group's table was edited or replaced."));
      terms_.forget_tokens();
      monitor_.see_table_lost();
      lists_.start_afresh();
    }
    step.emit(NewTable{table_->table()});
    drained_ = table_->has_drained(settings().member.identity);
    if (table() == nullptr || settings().observes_only) {
      return;
    }
    monitor_.see_table(step, *table());
    // Others judge a session by the duration in its line, which a doorkeeper copies from a Lease that anybody can edit.
    const TableMember* line = table()->find(session_id());
    if (!has_our_count() || (line != nullptr ? line->duration != session()->duration() : wishes_.has_joined())) {
      sessions_.end(step, overwritten("this member's line in the group's table was removed or changed."));
    }
    wishes_.see(step.now(), before.get(), *table(), session_id());
  }

  static TermEnd overwritten(const std::string& what) {
    return {StopReason::lease_changed, Cause::overwritten, what + " Keep the group's Leases out of manifests."};
  }

  // What is due

  void proceed(ShardsStep& step) {
    obstacle_ = find_obstacle();
    if (!settings().observes_only) {
      take_part(step);
    }
    if (stopping() && session() == nullptr && has_stopped(step)) {
      finish(step);
    } else {
      const Instant out_of_touch_at = table_->out_of_touch_at();
      table_->read_and_watch(step, session() != nullptr ? session()->needs_table_by(out_of_touch_at) : out_of_touch_at);
    }
  }

  void take_part(ShardsStep& step) {
    if (session() != nullptr && !wants_in() && !is_leaving()) {
      session()->stop(step);
    }
    sessions_.retire_if_ended(step);
    if (in_term()) {
      terms_.follow(step, {table_->table(), table_->version(), session_id(), is_leaving(), stopping()});
    }
    terms_.enforce_deadlines(step, context_.excused_until);
    wishes_.probation().note(terms_.take_failures());
    sessions_.release_idle(step);
    if (wants_in() && has_our_count()) {
      sessions_.begin_if_due(step, *table_);
    }
    sessions_.advance(step, *table_);
    if (in_term() && !is_leaving() && !wishes_.has_joined() && wishes_.admission().defers(step)) {
      session()->apply(step, settings().member.value);
    }
    monitor_.proceed(step, session_id(), wishes_.follows_neighbours(step));
    if (const auto period = table() != nullptr && !stopping() ? list_period(step) : std::nullopt) {
      lists_.proceed(step, *period);
    }
    write_table_if_due(step);
  }

  [[nodiscard]] std::optional<Duration> list_period(ShardsStep& step) {
    const Admission& admission = wishes_.admission();
    if (in_term() && admission.keeps_door() && !admission.is_done(step)) {
      return admission.list_period();
    }
    const bool does_chores = in_term() && wishes_.has_joined() && !admission.defers(step);
    if (does_chores && !table()->open) {
      return timings().retry_period;
    }
    if (monitor_.neighbours_are_silent()) {
      return timings().lease_duration / 3;
    }
    // To find the Leases of members that died before they had joined.
    return does_chores && monitor_.is_first() ? std::optional{4 * timings().lease_duration} : std::nullopt;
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
    if (drained_) {
      return Obstacle::drained;
    }
    if (in_term() && !has_room(*table(), own_line(), settings().note_bytes)) {
      return wishes_.has_joined() ? Obstacle::no_room_for_value : Obstacle::table_full;
    }
    return in_term() && !table()->open && list_ == ListState::incomplete ? Obstacle::list_incomplete : Obstacle::none;
  }

  [[nodiscard]] bool has_stopped(ShardsStep& step) {
    give_up_at_ = std::min(give_up_at_, step.now() + timings().renew_deadline);
    const bool is_tidy = sessions_.are_finished() && !wants_write_ && !table_->has_write_in_flight() &&
                         !monitor_.has_lease_to_delete() && !monitor_.is_on_duty();
    return step.wait_until(monitor_.stays_until()) && (step.wait_until(give_up_at_) || is_tidy);
  }

  void finish(ShardsStep& step, std::optional<Error> error = std::nullopt) {
    finished_ = true;
    part();
    step.emit(Finish{std::move(error)});
  }

  // The table

  void write_table_if_due(ShardsStep& step) {
    const TableEdit edit = table() != nullptr ? wanted_edit(step) : TableEdit{};
    const bool founds = wants_in() && needs_new_table(step);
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
      table_->write(step, edited(*table(), edit, as_editor(step)));
    }
  }

  [[nodiscard]] bool needs_new_table(ShardsStep& step) const {
    return table_->is_missing() || table_->fault() == TableFault::blank || table_->fault() == TableFault::spoilt ||
           (table() != nullptr && !has_our_count() && table()->members.empty() &&
            step.wait_until(table_->changed_at() + wishes_.wait_before_recount()));
  }

  [[nodiscard]] TableEdit wanted_edit(ShardsStep& step) {
    TableEdit edit{.own_setbacks = has_our_count() ? wishes_.probation().wanted_setbacks(step) : std::nullopt};
    // After an outage every session is over, and those go in the writes that bring their members back.
    const bool is_about_to_join = wants_in() && has_our_count() && (!in_term() || wishes_.admission().defers(step));
    if (!is_about_to_join || !wishes_.grace().lasts(step)) {
      edit.remove = monitor_.over(step.now());
    }
    if (in_term()) {
      edit.touch = terms_.needs_newer_table();
      const bool may_open = !table()->open && list_ == ListState::complete && monitor_.former_are_over(step.now());
      wishes_.add_to(edit, step, *table_, {own_line(), may_open});
    }
    return edit;
  }

  [[nodiscard]] TableMember own_line() const {
    return {.session = session_id(),
            .duration = session()->duration(),
            .state = is_leaving() ? TableMember::State::leaving : TableMember::State::waiting,
            .slow_drains = terms_.slow_drains(),
            .identity = settings().member.identity,
            .value = settings().member.value};
  }

  [[nodiscard]] Editor as_editor(ShardsStep& step) {
    Editor editor{.session = session_id(),
                  .identity = settings().member.identity,
                  .drained = {terms_.ready_to_go().begin(), terms_.ready_to_go().end()},
                  .silent = monitor_.silent(),
                  .after_outage = wishes_.grace().lasts(step)};
    std::ranges::copy_if(editor.drained, std::back_inserter(editor.failed),
                         [&](Shard shard) { return terms_.has_failed(shard); });
    return editor;
  }

  ShardsContext context_;
  /// Opened by the first input.
  std::optional<TableSync> table_;
  ShardTerms terms_{context_.settings};
  SessionMonitor monitor_{context_};
  ListSchedule lists_{context_};
  TableWishes wishes_{context_};

  /// While there is a present one, there is a table with our count.
  OwnSessions sessions_{context_, terms_, monitor_, wishes_};
  ListState list_ = ListState::awaited;

  Obstacle obstacle_ = Obstacle::none;
  bool wants_write_ = false;
  Instant gather_until_ = never;
  bool withdrawn_ = context_.settings.starts_withdrawn;
  /// By an operator.
  bool drained_ = false;
  Instant give_up_at_ = never;
  bool finished_ = false;
  Instant wake_ = long_ago;
};

}  // namespace leasehold::core::detail
