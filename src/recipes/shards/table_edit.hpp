#pragma once

#include "recipes/shards/placement.hpp"
#include "recipes/shards/shard_table.hpp"
#include "recipes/shards/table_codec.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <vector>

namespace leasehold::core::detail {

/// All that a member wants to change in the table. It goes into one write.
struct TableEdit {
  /// Sessions that are over.
  std::vector<SessionId> remove{};
  /// Our line, if it is new or has changed.
  std::optional<TableMember> own_line{};
  bool open = false;
  /// Lets every newcomer take shards from live owners now.
  bool activate_all = false;
  /// A write is needed for its version alone (rule 29).
  bool touch = false;

  [[nodiscard]] bool empty() const { return remove.empty() && !own_line && !open && !activate_all && !touch; }
};

/// Whether `newcomer` may join: a table that could outgrow the store would refuse take-overs too.
inline bool has_room(const ShardTable& table, const TableMember& newcomer, std::size_t note_bytes) {
  std::size_t size = worst_size(table.count()) + worst_size(newcomer);
  for (const TableMember& member : table.members) {
    size += worst_size(member);
  }
  return size <= note_bytes && table.members.size() < ShardTable::most_members;
}

/// The table after `edit`, in which `giver` also gives away `drained`.
inline ShardTable edited(ShardTable table, const TableEdit& edit, SessionId giver, const std::set<Shard>& drained) {
  if (edit.own_line && table.find(giver) == nullptr) {
    table.members.push_back(*edit.own_line);
  } else if (edit.own_line) {
    table.members[table.place_of(giver) - 1U] = *edit.own_line;
  }
  for (const SessionId session : edit.remove) {
    table.remove(session);
  }
  for (TableMember& member : table.members) {
    member.state = edit.activate_all && is_staying(member) ? TableMember::State::active : member.state;
  }
  table.open = table.open || edit.open;
  if (!drained.empty()) {
    pass_on(table, giver, drained);
  }
  give_out_unowned(table);
  activate_those_with_a_share(table);
  return table;
}

}  // namespace leasehold::core::detail
