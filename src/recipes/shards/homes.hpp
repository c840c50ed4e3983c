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
  explicit Homes(const ShardTable& table) {
    const auto staying = static_cast<std::size_t>(std::ranges::count_if(table.members, is_staying));
    for (const Claim& claim : table.hints.claims) {
      if (const auto place = table.place_of(claim.session); place != 0) {
        add(table, claim, place, table.count() / std::max<std::size_t>(staying, 1));
      }
    }
  }

  /// Who would like the shard, or 0.
  [[nodiscard]] ShardTable::Place claimant(Shard shard) const { return claimants_.empty() ? 0 : claimants_[shard]; }
  /// Whom its owner must give it to, or 0. Nobody is due more than an even share, or shards would move for ever.
  [[nodiscard]] ShardTable::Place due_to(Shard shard) const {
    return !due_.empty() && due_[shard] ? claimant(shard) : 0;
  }
  [[nodiscard]] bool all_are_home() const { return due_.empty(); }

 private:
  void add(const ShardTable& table, const Claim& claim, ShardTable::Place place, std::size_t share) {
    claimants_.resize(table.count());
    std::vector<Shard> away;
    for (const Shard shard : claim.shards) {
      if (claimants_[shard] != 0) {
        continue;
      }
      claimants_[shard] = place;
      if (table.owners[shard] != place) {
        away.push_back(shard);
      } else if (share > 0) {
        --share;
      }
    }
    if (claim.state != Claim::State::settled && is_active(*table.at(place))) {
      away.resize(std::min(away.size(), share));
      for (const Shard shard : away) {
        due_.resize(table.count());
        due_[shard] = true;
      }
    }
  }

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

/// Gives each claim that has no session to the newest member of its name that has yet to get its shards.
inline void take_up_claims(ShardTable& table) {
  const auto match = [&](const auto& name_of) {
    for (auto member = table.members.rbegin(); member != table.members.rend(); ++member) {
      const bool is_new = is_staying(*member) && (!is_active(*member) || member->shards == 0);
      if (!is_new || table.hints.claim_of(member->session) != nullptr) {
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

/// A member with a new name stands in for one that has gone, as in a Deployment.
inline void forget_oldest_absentee(Hints& hints) {
  const auto oldest = std::ranges::find_if(
      hints.claims, [](const Claim& each) { return each.session == 0 && each.state != Claim::State::held; });
  if (oldest != hints.claims.end()) {
    hints.claims.erase(oldest);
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
