#pragma once

// Where shards should go. This is policy: no mistake here can give a shard two owners.

#include "recipes/shards/homes.hpp"
#include "recipes/shards/shard_table.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// How likely a member is to serve a shard that it is given, the likeliest first.
enum class Trust : std::uint8_t { steady, newcomer, on_probation, silent, none };

inline Trust trust_in(const ShardTable& table, const TableMember& member) {
  if (member.state != TableMember::State::waiting) {
    return is_active(member) ? Trust::steady : Trust::none;
  }
  return table.hints.setbacks_of(member.identity) == 0 ? Trust::newcomer : Trust::on_probation;
}

/// That of the likeliest member for which `counts` holds.
inline Trust best_trust_among(const ShardTable& table, const auto& counts) {
  Trust best = Trust::none;
  for (const TableMember& member : table.members) {
    best = counts(member) ? std::min(best, trust_in(table, member)) : best;
  }
  return best;
}

/// That of the likeliest member other than `giver`.
inline Trust best_trust_in(const ShardTable& table, SessionId giver) {
  return best_trust_among(table, [&](const TableMember& each) { return each.session != giver; });
}

/// By place: who is given shards.
using Recipients = std::vector<bool>;

/// The members other than `giver` that are at least `good_enough`, or failing that, the best that there are.
inline Recipients recipients_in(const ShardTable& table, Trust good_enough, SessionId giver = 0,
                                std::span<const SessionId> silent = {}) {
  std::vector<Trust> trust{Trust::none};
  for (const TableMember& member : table.members) {
    const Trust at_best = std::ranges::find(silent, member.session) != silent.end() ? Trust::silent : Trust::steady;
    trust.push_back(member.session == giver ? Trust::none : std::max(at_best, trust_in(table, member)));
  }
  const Trust least = std::clamp(std::ranges::min(trust), good_enough, Trust::silent);
  Recipients recipients;
  for (const Trust each : trust) {
    recipients.push_back(each <= least);
  }
  return recipients;
}

/// Only the first of `recipients` that follows `place`, going round the table.
inline Recipients next_after(std::size_t place, const Recipients& recipients) {
  Recipients next(recipients.size());
  for (std::size_t ahead = 1; ahead <= recipients.size(); ++ahead) {
    if (const auto candidate = (place + ahead) % recipients.size(); recipients[candidate]) {
      next[candidate] = true;
      break;
    }
  }
  return next;
}

/// By place: how many of `count` shards each gets, if each goes to the recipient with the fewest. With no recipient,
/// all go to place 0.
inline std::vector<std::uint32_t> quotas_for(const ShardTable& table, const Recipients& recipients, std::size_t count) {
  using Entry = std::pair<std::uint32_t, std::size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> emptiest;
  for (std::size_t place = 1; place < recipients.size(); ++place) {
    if (recipients[place]) {
      emptiest.emplace(table.members[place - 1].shards, place);
    }
  }
  std::vector<std::uint32_t> quotas(recipients.size());
  for (; count > 0 && !emptiest.empty(); --count) {
    const auto [shards, place] = emptiest.top();
    emptiest.pop();
    emptiest.emplace(shards + 1, place);
    ++quotas[place];
  }
  quotas[0] = static_cast<std::uint32_t>(count);
  return quotas;
}

/// Shards that nobody claims go in runs, which keeps later claims short.
inline void hand_out(ShardTable& table, std::vector<Shard> shards, const Recipients& recipients) {
  const Homes homes{table};
  std::erase_if(shards, [&](Shard shard) {
    const auto place = homes.due_to(shard);
    if (recipients[place]) {
      table.assign(shard, place);
    }
    return recipients[place];
  });
  auto quotas = quotas_for(homes.applied_to(table), recipients, shards.size());
  std::erase_if(shards, [&](Shard shard) {
    const auto place = homes.claimant(shard);
    const bool has_room = place != 0 && quotas[place] > 0;
    if (has_room) {
      --quotas[place];
      table.assign(shard, place);
    }
    return has_room;
  });
  ShardTable::Place place = 0;
  for (const Shard shard : shards) {
    for (; quotas[place] == 0; ++place) {
    }
    --quotas[place];
    table.assign(shard, place);
  }
}

/// Whether a member that stays has anybody to pass a shard to.
inline bool has_recipient(const ShardTable& table, SessionId giver) {
  return best_trust_in(table, giver) != Trust::none;
}

/// By place: what each member will own once those that are leaving have gone.
inline std::vector<std::uint32_t> expected_shares(const ShardTable& table) {
  std::uint32_t coming_free = table.count();
  for (const TableMember& member : table.members) {
    coming_free -= is_staying(member) ? member.shards : 0;
  }
  auto shares = quotas_for(table, recipients_in(table, Trust::newcomer), coming_free);
  for (std::size_t place = 1; place < shares.size(); ++place) {
    shares[place] += is_staying(table.members[place - 1]) ? table.members[place - 1].shards : 0;
  }
  return shares;
}

/// By place: how many shards each must give up beside those that are due, so that the active members' shares differ by
/// at most one. A member that is waiting gets none of them, but gives up what it has beyond their shares.
inline std::vector<std::uint32_t> surpluses(const ShardTable& table, const Homes& homes) {
  const auto shares = expected_shares(homes.applied_to(table));
  std::vector<std::size_t> sharing;
  for (std::size_t place = 1; place < shares.size(); ++place) {
    if (is_staying(table.members[place - 1])) {
      sharing.push_back(place);
    }
  }
  std::size_t total = 0;
  for (bool shrunk = true; shrunk && !sharing.empty();) {
    total = 0;
    std::ranges::for_each(sharing, [&](std::size_t place) { total += shares[place]; });
    const std::size_t even = total / sharing.size();
    shrunk = std::erase_if(sharing, [&](std::size_t place) {
               return !is_active(table.members[place - 1]) && shares[place] <= even;
             }) > 0;
  }
  // The remainder stays with the first members that have it. That choice holds while others give, so none gives twice.
  std::ranges::sort(sharing, {}, [&](std::size_t place) { return std::pair{!homes.has_larger_share(place), place}; });
  std::vector<std::uint32_t> surplus(shares.size());
  std::size_t ahead = 0;
  for (const std::size_t place : sharing) {
    const auto even = static_cast<std::uint32_t>(total / sharing.size());
    const std::uint32_t due = even + (ahead < total % sharing.size() ? 1 : 0);
    ahead += shares[place] > even ? 1U : 0U;
    surplus[place] = std::min(shares[place] - std::min(shares[place], due), table.members[place - 1].shards);
  }
  return surplus;
}

/// How many members before `place` have shards to give, or nothing if it has none itself.
inline std::optional<std::size_t> givers_before(const ShardTable& table, ShardTable::Place place) {
  const Homes homes{table};
  auto giving = surpluses(table, homes);
  for (Shard shard = 0; !homes.all_are_home() && shard < table.count(); ++shard) {
    giving[table.owners[shard]] += homes.due_to(shard) != 0 ? 1U : 0U;
  }
  if (place == 0 || giving[place] == 0) {
    return std::nullopt;
  }
  return std::count_if(giving.begin() + 1, giving.begin() + place, [](std::uint32_t each) { return each > 0; });
}

/// Whether no shard has to move.
inline bool is_at_rest(const ShardTable& table) {
  const Homes homes{table};
  return table.open && table.unowned() == 0 &&
         std::ranges::all_of(table.members, [](const auto& each) { return is_staying(each) || each.shards == 0; }) &&
         std::ranges::max(surpluses(table, homes)) == 0 && homes.all_are_home();
}

}  // namespace leasehold::core::detail
