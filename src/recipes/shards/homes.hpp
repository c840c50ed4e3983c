#pragma once

// Brings shards back to a member that returns under its name. This is policy, as all of placement is.

#include "recipes/shards/shard_table.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// What the claims of the members that are present come to. Of two claims on a shard the older wins, since the later
/// claimant had only inherited it.
class Homes {
 public:
  explicit Homes(const ShardTable& table)
      : binds_{std::ranges::all_of(table.members, heeds_hints, &TableMember::session)},
        larger_share_(table.members.size() + 1) {
    const auto staying =
        static_cast<std::size_t>(std::max<std::ptrdiff_t>(std::ranges::count_if(table.members, is_staying), 1));
    std::size_t larger_shares = table.count() % staying;
    for (const Claim& claim : table.hints.claims) {
      if (const auto place = table.place_of(claim.session); place != 0) {
        add(table, claim, place, table.count() / staying, larger_shares);
      }
    }
  }

  /// Who would like the shard, or 0.
  [[nodiscard]] ShardTable::Place claimant(Shard shard) const { return claimants_.empty() ? 0 : claimants_[shard]; }
  /// Whom its owner must give it to, or 0. Nobody is due more than an even share, or shards would move for ever.
  [[nodiscard]] ShardTable::Place due_to(Shard shard) const {
    return !due_.empty() && due_[shard] ? claimant(shard) : 0;
  }
  /// Whether, of shares that differ by one, this member's is to be a larger one.
  [[nodiscard]] bool has_larger_share(std::size_t place) const { return larger_share_[place]; }
  [[nodiscard]] bool all_are_home() const { return due_.empty(); }

  /// The table as it will be once every shard that is due is home.
  [[nodiscard]] ShardTable applied_to(ShardTable table) const {
    for (Shard shard = 0; shard < due_.size(); ++shard) {
      table.assign(shard, due_[shard] ? claimants_[shard] : table.owners[shard]);
    }
    return table;
  }

 private:
  void add(const ShardTable& table, const Claim& claim, ShardTable::Place place, std::size_t share,
           std::size_t& larger_shares) {
    claimants_.resize(table.count());
    std::size_t at_home = 0;
    std::vector<Shard> away;
    for (const Shard shard : claim.shards) {
      if (claimants_[shard] == 0) {
        claimants_[shard] = place;
        table.owners[shard] == place ? void(++at_home) : away.push_back(shard);
      }
    }
    if (!binds_ || !is_active(*table.at(place))) {
      return;
    }
    if (at_home + away.size() > share && larger_shares > 0 &&
        (claim.state != Claim::State::settled || at_home > share)) {
      larger_share_[place] = true;
      --larger_shares;
      ++share;
    }
    for (std::size_t index = 0; claim.state != Claim::State::settled && index < away.size() && at_home + index < share;
         ++index) {
      due_.resize(table.count());
      due_[away[index]] = true;
    }
  }

  /// Members that reckoned their shares in different ways would pass shards back and forth for ever.
  bool binds_;
  std::vector<bool> larger_share_;
  std::vector<ShardTable::Place> claimants_;
  std::vector<bool> due_;
};

/// Call before the member's shards are taken from it.
inline void remember_shards_of(ShardTable& table, SessionId session, Claim::State state) {
  auto& claims = table.hints.claims;
  if (Claim* earlier = table.hints.claim_of(session); earlier != nullptr && earlier->state != Claim::State::settled) {
    earlier->session = 0;
    earlier->state = state;
    return;
  }
  std::erase_if(claims, [&](const Claim& each) { return each.session == session; });
  const auto place = table.place_of(session);
  Claim claim{.identity = table.at(place)->identity, .state = state};
  for (Shard shard = 0; claim.shards.size() < table.at(place)->shards; ++shard) {
    if (table.owners[shard] == place) {
      claim.shards.push_back(shard);
    }
  }
  if (!claim.shards.empty()) {
    claims.push_back(std::move(claim));
  }
}

/// Gives each claim that has no session to the newest member of its name that is waiting.
inline void take_up_claims(ShardTable& table) {
  const auto match = [&](const auto& name_of) {
    for (auto member = table.members.rbegin(); member != table.members.rend(); ++member) {
      if (member->state != TableMember::State::waiting || table.hints.claim_of(member->session) != nullptr) {
        continue;
      }
      const auto found = std::find_if(table.hints.claims.rbegin(), table.hints.claims.rend(), [&](const Claim& each) {
        return each.session == 0 && name_of(each.identity) == name_of(member->identity);
      });
      if (found != table.hints.claims.rend()) {
        found->session = member->session;
      }
    }
  };
  match([](std::string_view identity) { return identity; });
  match(replica_name);
}

/// A shard that has failed on a member belongs to its next owner, so that it is the last to be sent back.
inline void move_claim_on(ShardTable& table, Shard shard) {
  for (Claim& claim : table.hints.claims) {
    const auto place = std::ranges::lower_bound(claim.shards, shard);
    const bool has_it = place != claim.shards.end() && *place == shard;
    const bool owns_it = claim.session != 0 && table.owner(shard) == table.find(claim.session);
    if (has_it && !owns_it) {
      claim.shards.erase(place);
    } else if (!has_it && owns_it) {
      claim.shards.insert(place, shard);
    }
  }
}

/// A member with a new name stands in for one that has gone, as in a Deployment. The last to go may yet be back.
inline void forget_oldest_absentee(Hints& hints) {
  const auto is_absent = [](const Claim& each) { return each.session == 0 && each.state != Claim::State::held; };
  if (std::ranges::count_if(hints.claims, is_absent) > 1) {
    hints.claims.erase(std::ranges::find_if(hints.claims, is_absent));
  }
}

/// For a table in which no shard has to move. A claim is kept for as long as any other is awaited, so that its member
/// can tell its own shards from those that it only looks after.
inline void settle_claims(ShardTable& table) {
  auto& claims = table.hints.claims;
  for (Claim& claim : claims) {
    if (const auto place = table.place_of(claim.session); place != 0 && is_active(*table.at(place))) {
      std::erase_if(claim.shards, [&](Shard shard) { return table.owners[shard] != place; });
      claim.state = Claim::State::settled;
    }
  }
  if (std::ranges::all_of(claims, [](const Claim& each) { return each.state == Claim::State::settled; })) {
    claims.clear();
  }
}

}  // namespace leasehold::core::detail
