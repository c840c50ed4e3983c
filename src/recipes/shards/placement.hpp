#pragma once

// Where shards should go. This is policy: no mistake here can give a shard two owners.

#include "recipes/shards/shard_table.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <queue>
#include <set>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

inline bool is_staying(const TableMember& member) { return member.state != TableMember::State::leaving; }
inline bool is_active(const TableMember& member) { return member.state == TableMember::State::active; }

/// Names the member with the fewest shards, again and again, counting one more for it each time.
class EmptiestFirst {
 public:
  EmptiestFirst(const ShardTable& table, const std::function<bool(const TableMember&)>& takes_part) {
    for (std::size_t index = 0; index < table.members.size(); ++index) {
      if (takes_part(table.members[index])) {
        queue_.emplace(table.members[index].shards, static_cast<ShardTable::Place>(index + 1));
      }
    }
  }

  /// 0 if nobody takes part.
  ShardTable::Place next() {
    if (queue_.empty()) {
      return 0;
    }
    const auto [shards, place] = queue_.top();
    queue_.pop();
    queue_.emplace(shards + 1, place);
    return place;
  }

 private:
  using Entry = std::pair<std::uint32_t, ShardTable::Place>;

  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
};

/// Whether a member that stays has anybody to pass a shard to.
inline bool has_recipient(const ShardTable& table, SessionId giver) {
  return std::ranges::any_of(table.members, [&](const auto& each) { return is_active(each) && each.session != giver; });
}

/// Moves shards to the emptiest of the other members. A newcomer that is waiting gets them only if the giver leaves.
inline void pass_on(ShardTable& table, SessionId giver, const std::set<Shard>& shards) {
  const auto qualifies = is_staying(*table.find(giver)) ? is_active : is_staying;
  EmptiestFirst recipients{table, [&](const TableMember& each) { return qualifies(each) && each.session != giver; }};
  for (const Shard shard : shards) {
    table.assign(shard, recipients.next());
  }
}

inline void give_out_unowned(ShardTable& table) {
  EmptiestFirst recipients{table, is_staying};
  for (Shard shard = 0; table.open && shard < table.count(); ++shard) {
    if (table.owners[shard] == 0) {
      table.assign(shard, recipients.next());
    }
  }
}

/// A newcomer that has its full share has nothing left to wait for.
inline void activate_those_with_a_share(ShardTable& table) {
  std::uint32_t most = 0;
  for (const TableMember& member : table.members) {
    most = std::max(most, is_staying(member) ? member.shards : 0);
  }
  for (TableMember& member : table.members) {
    if (is_staying(member) && member.shards + 1 >= most) {
      member.state = TableMember::State::active;
    }
  }
}

/// By place: what each member will own once those that are leaving have gone.
inline std::vector<std::uint32_t> expected_shares(const ShardTable& table) {
  std::vector<std::uint32_t> shares{0};
  std::uint32_t coming_free = table.count();
  for (const TableMember& member : table.members) {
    shares.push_back(is_staying(member) ? member.shards : 0);
    coming_free -= shares.back();
  }
  for (EmptiestFirst recipients{table, is_staying}; coming_free > 0; --coming_free) {
    ++shares[recipients.next()];
  }
  return shares;
}

/// How many shards `session` must give up, so that the active members' shares differ by at most one.
inline std::uint32_t surplus_of(const ShardTable& table, SessionId session) {
  const ShardTable::Place own = table.place_of(session);
  if (own == 0 || !is_active(*table.at(own))) {
    return 0;
  }
  const auto shares = expected_shares(table);
  std::uint32_t total = shares[own];
  std::uint32_t active = 1;
  for (std::size_t place = 1; place < shares.size(); ++place) {
    if (place != own && is_active(table.members[place - 1])) {
      total += shares[place];
      ++active;
    }
  }
  // The remainder stays with the first members that have it. That choice holds while others give, so none gives twice.
  const std::uint32_t even = total / active;
  std::uint32_t ahead = 0;
  for (std::size_t place = 1; place < own; ++place) {
    ahead += is_active(table.members[place - 1]) && shares[place] > even ? 1U : 0U;
  }
  const std::uint32_t due = even + (ahead < total % active ? 1 : 0);
  return std::min(shares[own] - std::min(shares[own], due), table.at(own)->shards);
}

}  // namespace leasehold::core::detail
