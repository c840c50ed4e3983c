#pragma once

#include "recipes/shards/placement.hpp"
#include "recipes/shards/shard_table.hpp"
#include "recipes/shards/table_codec.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::core::detail {

/// A session that is over.
struct Departure {
  SessionId session = 0;
  bool by_choice = false;
};

/// All that a member wants to change in the table. It goes into one write.
struct TableEdit {
  std::vector<Departure> remove{};
  /// Our line, if it is new or has changed, and those of newcomers that we admit.
  std::vector<TableMember> lines{};
  /// Members that may take shards from live owners from now on.
  std::vector<SessionId> activate{};
  std::optional<SessionId> doorkeeper{};
  std::optional<std::uint32_t> own_setbacks{};
  bool open = false;
  /// A write is needed though nothing above changes: for its version (rule 29), or to give out unowned shards.
  bool touch = false;

  [[nodiscard]] bool empty() const {
    return remove.empty() && lines.empty() && activate.empty() && !doorkeeper && !own_setbacks && !open && !touch;
  }
};

/// The member that makes an edit.
struct Editor {
  SessionId session = 0;
  std::string identity{};
  /// The shards that it gives away, in ascending order, and those of them that failed on it.
  std::vector<Shard> drained{};
  std::vector<Shard> failed{};
  /// The members that seem to it to have died.
  std::vector<SessionId> silent{};
  /// It has just been cut off, so sessions that lapsed meanwhile are not to blame, and their members may soon be back.
  bool after_outage = false;
};

/// Whether `line` may join, or replace its session's: a table that could outgrow the store would refuse take-overs too.
inline bool has_room(const ShardTable& table, const TableMember& line, std::size_t note_bytes) {
  const TableMember* earlier = table.find(line.session);
  return worst_size(table) + worst_size(line) <= note_bytes + (earlier != nullptr ? worst_size(*earlier) : 0) &&
         (earlier != nullptr || table.members.size() < ShardTable::most_members);
}

namespace editing {

/// One that is active has served any probation, and a stop by choice is no cause for another.
inline void forgive_if_active(ShardTable& table, const TableMember& member) {
  if (is_active(member)) {
    table.hints.set_setbacks(member.identity, 0);
  }
}

inline void write_line(ShardTable& table, const TableMember& line) {
  if (table.find(line.session) == nullptr) {
    table.members.push_back(line);
    return;
  }
  if (is_staying(table.line_of(line.session)) && !is_staying(line)) {
    remember_shards_of(table, line.session, Claim::State::awaited);
    forgive_if_active(table, table.line_of(line.session));
  }
  table.line_of(line.session) = line;
}

inline void remove(ShardTable& table, const Departure& departure, bool after_outage) {
  const TableMember& member = table.line_of(departure.session);
  if (is_staying(member)) {
    remember_shards_of(table, member.session,
                       after_outage && !departure.by_choice ? Claim::State::held : Claim::State::awaited);
  }
  if (departure.by_choice) {
    forgive_if_active(table, member);
  } else if (!after_outage) {
    // A wait that outlasts a member's lives is long enough, so only a crash that cost a shard lengthens it.
    const auto count = table.hints.setbacks_of(member.identity) + (member.shards > 0 ? 1 : 0);
    table.hints.set_setbacks(member.identity, std::max(count, 1U));
  }
  table.remove(departure.session);
}

/// Those for which `is_ready` holds need not wait, unless they are on probation.
inline void activate_newcomers(ShardTable& table, const auto& is_ready) {
  for (TableMember& member : table.members) {
    if (trust_in(table, member) == Trust::newcomer && is_ready(member)) {
      member.state = TableMember::State::active;
    }
  }
}

inline void pass_on(ShardTable& table, const Editor& editor) {
  const TableMember& giver = *table.find(editor.session);
  // A surplus must go where it was reckoned to, even to a member that seems dead.
  const auto silent = is_active(giver) ? std::vector<SessionId>{} : editor.silent;
  const Trust good_enough = is_staying(giver) ? Trust::steady : Trust::newcomer;
  const auto recipients = recipients_in(table, good_enough, giver.session, silent);
  auto shards = editor.drained;
  // Among members on probation, the emptiest are those where all work fails, so a failed shard tries each in turn.
  if (best_trust_in(table, giver.session) == Trust::on_probation) {
    std::erase_if(shards, [&](Shard shard) { return std::ranges::binary_search(editor.failed, shard); });
    hand_out(table, editor.failed, next_after(table.place_of(giver.session), recipients));
  }
  hand_out(table, std::move(shards), recipients);
  for (const Shard shard : editor.failed) {
    move_claim_on(table, shard);
  }
}

/// The unowned shards that are to be given out. After an outage, those of a held claim go to its member or to nobody.
inline std::vector<Shard> free_shards(ShardTable& table, bool after_outage) {
  std::vector<bool> held(table.count());
  for (Claim& claim : table.hints.claims) {
    if (claim.state == Claim::State::held && !after_outage) {
      claim.state = Claim::State::awaited;
    } else if (claim.state == Claim::State::held) {
      const auto place = table.place_of(claim.session);
      for (const Shard shard : claim.shards) {
        held[shard] = true;
        table.assign(shard, table.owners[shard] == 0 ? place : table.owners[shard]);
      }
    }
  }
  std::vector<Shard> shards;
  for (Shard shard = 0; table.open && shard < table.count(); ++shard) {
    if (table.owners[shard] == 0 && !held[shard]) {
      shards.push_back(shard);
    }
  }
  return shards;
}

}  // namespace editing

inline ShardTable edited(ShardTable table, const TableEdit& edit, const Editor& editor) {
  std::vector<SessionId> waited;
  for (const TableMember& member : table.members) {
    if (trust_in(table, member) == Trust::newcomer) {
      waited.push_back(member.session);
    }
  }
  table.open = table.open || edit.open;
  table.hints.doorkeeper = edit.doorkeeper.value_or(table.hints.doorkeeper);
  for (const SessionId session : edit.activate) {
    table.line_of(session).state = TableMember::State::active;
  }
  for (const TableMember& line : edit.lines) {
    editing::write_line(table, line);
  }
  for (const Departure& departure : edit.remove) {
    editing::remove(table, departure, editor.after_outage);
  }
  if (edit.own_setbacks) {
    table.hints.set_setbacks(editor.identity, *edit.own_setbacks);
  }
  take_up_claims(table);
  editing::activate_newcomers(table, [&](const auto& each) { return table.hints.claim_of(each.session) != nullptr; });

  if (!editor.drained.empty()) {
    editing::pass_on(table, editor);
  }
  const bool after_crash = !std::ranges::all_of(edit.remove, &Departure::by_choice);
  auto free = editing::free_shards(table, editor.after_outage);
  hand_out(table, std::move(free),
           recipients_in(table, after_crash ? Trust::steady : Trust::newcomer, 0, editor.silent));

  // A newcomer that has its full share has nothing left to wait for.
  std::uint32_t most = 2;
  for (const TableMember& member : table.members) {
    most = std::max(most, is_staying(member) ? member.shards : 0);
  }
  editing::activate_newcomers(table, [&](const TableMember& each) { return each.shards + 1 >= most; });

  for (const SessionId session : waited) {
    const TableMember* member = table.find(session);
    if (member != nullptr && is_active(*member) && table.hints.claim_of(session) == nullptr) {
      forget_oldest_absentee(table.hints);
    }
  }
  if (!table.hints.claims.empty() && is_at_rest(table)) {
    settle_claims(table);
  }
  return table;
}

}  // namespace leasehold::core::detail
