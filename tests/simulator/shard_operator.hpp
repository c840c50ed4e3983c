#pragma once

#include "shard_member.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <string>

namespace simulator {

/// Deletes, replaces and edits a group's Leases, in every way but the two that docs/guarantees.md excludes: it never
/// takes both the table and a session from a member that knows neither, and it puts back an old table only where
/// every member can tell.
class ShardOperator {
 public:
  ShardOperator(ShardGroup& group, Time longest_duration) : group_{group}, longest_duration_{longest_duration} {}

  [[nodiscard]] std::optional<shards::ShardTable> stored_table() const { return table_in(table().record()); }

  /// A member that starts now would not know what those that are running know.
  [[nodiscard]] bool bars_newcomers() {
    if (std::ranges::none_of(group_.members, &ShardMember::alive)) {
      wiped_until_ = {};
      old_copy_at_.reset();
    }
    return world().now() < wiped_until_ || is_unreplaced(old_copy_at_);
  }

  void annotate() {
    const auto sessions = group_.store.sessions();
    Server& server = sessions.empty() || world().percent(50) ? table() : *sessions[world().below(sessions.size())];
    if (auto record = server.record()) {
      world().inject(Case::annotated, "operator");
      record->notes["remark"] = std::to_string(world().bits());
      server.overwrite(record);
    }
  }

  /// An empty `identity` undoes the drain.
  void drain(const std::string& identity) {
    if (auto record = table().record(); record && (!identity.empty() || record->notes.contains(shards::drained_note))) {
      shards::set_note(*record, shards::drained_note, identity);
      table().overwrite(record);
    }
  }

  /// As a release that knows no hints leaves them.
  void damage_hints() {
    const auto old = table().history()[world().below(table().history().size())].record;
    if (auto record = table().record()) {
      world().inject(Case::hints_damaged, "operator");
      const bool had_some = old && old->notes.contains(shards::hints_note);
      shards::set_note(*record, shards::hints_note, had_some ? old->notes.at(shards::hints_note) : "");
      table().overwrite(record);
    }
  }

  void damage_table() {
    auto record = table().record();
    if (!record || world().now() < sessions_damaged_until_) {
      return;
    }
    world().inject(Case::table_damaged, "operator");
    if (world().percent(20)) {
      world().inject(Case::empty_list, "operator");
      group_.lists_empty_until = std::min(group_.calm_at, world().now() + longest_duration_);
    }
    const auto how = world().below(4);
    if (how == 3) {
      record->notes.clear();
      table().overwrite(record);
      return;
    }
    if (how == 0) {
      // Never twice the same, which might mend it.
      std::string& text = record->notes[shards::table_note];
      const auto owners = text.find('\n', text.find('\n') + 1) + 1;
      text.replace(owners, 2, text.substr(owners, 2) == "AA" ? "AQ" : "AA");
      text += world().percent(50) ? "" : "x";
      table().overwrite(record);
      doomed_at_ = present();
      return;
    }
    const auto copy = table().history()[world().below(table().history().size())].record;
    table().overwrite(std::nullopt);
    if (how == 1) {
      table().overwrite(copy);
    }
  }

  void put_back_old_table() {
    const auto old = table().history()[world().below(table().history().size())].record;
    const auto contents = table_in(old);
    const auto can_tell = [&](const shards::ShardTable& seen) {
      return seen.uid == old->uid && seen.writes > contents->writes;
    };
    if (contents && holds(old->uid) && is_intact() && world().now() >= sessions_damaged_until_ && all_see(can_tell)) {
      world().inject(Case::old_table, "operator");
      table().overwrite(old);
      doomed_at_ = old_copy_at_ = present();
    }
  }

  void damage_session() {
    const auto sessions = group_.store.sessions();
    if (sessions.empty() || !is_intact()) {
      return;
    }
    Server& server = *sessions[world().below(sessions.size())];
    auto record = server.record();
    switch (world().below(7)) {
      case 0: record->rest.clear(); break;
      case 1: record->spec.holder = world().percent(50) ? "" : "stranger"; break;
      case 2: record->spec.duration = 1s; break;
      case 3: record->mark.reset(); break;
      case 4:
        *record = {.uid = record->uid, .spec = {.duration = 1s}, .mark = record->mark, .rest = record->rest};
        break;
      case 5:
        record->step_down = record->spec.acquire_time;
        record->successor = {"stranger", 9};
        break;
      default: record.reset();
    }
    if (!record || !record->spec.holder.empty() || record->mark) {  // Any other may be a forged release.
      world().inject(Case::session_damaged, "operator");
      sessions_damaged_until_ = world().now() + longest_duration_;
      server.overwrite(record);
    }
  }

  void delete_everything() {
    const auto stored = stored_table();
    if (is_intact() && all_see([&](const shards::ShardTable& seen) { return seen == *stored; })) {
      world().inject(Case::group_deleted, "operator");
      wiped_until_ = world().now() + longest_duration_;
      table().overwrite(std::nullopt);
      for (Server* session : group_.store.sessions()) {
        session->overwrite(std::nullopt);
      }
    }
  }

  /// Only once no session can be valid.
  void restore_table() {
    world().inject(Case::restored, "operator");
    table().restore(world().below(table().history().size()));
    doomed_at_ = present();
    old_copy_at_.reset();
    group_.last_tokens.clear();
  }

 private:
  [[nodiscard]] World& world() const { return group_.world; }
  [[nodiscard]] Server& table() const { return group_.store.table(); }
  [[nodiscard]] bool holds(const std::string& uid) const { return table().record() && table().record()->uid == uid; }

  [[nodiscard]] std::size_t present() const { return table().history().size() - 1; }

  /// Whether no new table has been founded since the state at this place in the history.
  [[nodiscard]] bool is_unreplaced(std::optional<std::size_t> place) const {
    if (!place) {
      return false;
    }
    const auto states = std::span{table().history()}.subspan(*place);
    const auto founding = [](const core::Snapshot& state) {
      return table_in(state.record).value_or(shards::ShardTable{}).founding;
    };
    return std::ranges::all_of(states, [&](const core::Snapshot& state) {
      return state.record && (founding(state) == 0 || founding(state) == founding(states.front()));
    });
  }

  static std::optional<shards::ShardTable> table_in(const std::optional<core::Record>& record) {
    auto decoded = record ? shards::decode_table(*record) : shards::TableFault::spoilt;
    auto* table = std::get_if<shards::ShardTable>(&decoded);
    return table != nullptr ? std::optional{std::move(*table)} : std::nullopt;
  }

  /// Whether the table is open, and no member has cause to replace it.
  [[nodiscard]] bool is_intact() const {
    const auto stored = stored_table();
    return stored && stored->open && !is_unreplaced(doomed_at_);
  }

  template <class Condition>
  [[nodiscard]] bool all_see(const Condition& condition) const {
    return std::ranges::all_of(group_.members, [&](const ShardMember& member) {
      return !member.alive() || (member.table() != nullptr && condition(*member.table()));
    });
  }

  ShardGroup& group_;
  Time longest_duration_;
  Time sessions_damaged_until_{};
  Time wiped_until_{};
  std::optional<std::size_t> doomed_at_;
  std::optional<std::size_t> old_copy_at_;
};

}  // namespace simulator
