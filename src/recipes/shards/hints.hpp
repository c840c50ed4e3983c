#pragma once

// What placement remembers between tables. It is kept beside the table, and may be stale or lost at any time.

#include <leasehold/core/shard.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::core::detail {

/// Random, and part of the name of the session's Lease. 0 stands for none.
using SessionId = std::uint64_t;

/// Release 0.2.0, which knows no hints, draws odd ids, and later ones draw even ids.
constexpr bool heeds_hints(SessionId session) { return session % 2 == 0; }

/// What the lives of one replica share: its identity, less an ending like the one that default_identity() draws.
inline std::string_view replica_name(std::string_view identity) {
  constexpr std::size_t ending = std::string_view{"-k3x9q2ab"}.size();
  const bool is_drawn = identity.size() > ending && identity[identity.size() - ending] == '-' &&
                        identity.find_last_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == identity.size() - ending;
  return is_drawn ? identity.substr(0, identity.size() - ending) : identity;
}

/// The shards that a member had when it went, and is to get back.
struct Claim {
  enum class State : std::uint8_t {
    /// It went in an outage, so those shards stay unowned for a moment.
    held,
    awaited,
    /// It is back, and has them.
    settled,
  };

  std::string identity{};
  /// The session that has taken it up, or 0.
  SessionId session = 0;
  State state = State::awaited;
  /// In ascending order.
  std::vector<Shard> shards{};

  bool operator==(const Claim&) const = default;
};

/// How often a replica has crashed, or failed at a shard, since it last proved steady.
struct Setbacks {
  static constexpr std::uint32_t most = 7;

  std::string name{};
  std::uint32_t count = 0;

  bool operator==(const Setbacks&) const = default;
};

struct Hints {
  /// The member that admits newcomers at present, or 0 if each writes its own line.
  SessionId doorkeeper = 0;
  // The oldest come first, and are the first to be forgotten.
  std::vector<Setbacks> setbacks{};
  std::vector<Claim> claims{};

  bool operator==(const Hints&) const = default;

  [[nodiscard]] std::uint32_t setbacks_of(std::string_view identity) const {
    const auto found = std::ranges::find(setbacks, replica_name(identity), &Setbacks::name);
    return found == setbacks.end() ? 0 : found->count;
  }

  void set_setbacks(std::string_view identity, std::uint32_t count) {
    const std::string name{replica_name(identity)};
    std::erase_if(setbacks, [&](const Setbacks& each) { return each.name == name; });
    if (count > 0) {
      setbacks.push_back({name, std::min(count, Setbacks::most)});
    }
  }

  /// Null if it has none.
  [[nodiscard]] Claim* claim_of(SessionId session) {
    const auto found = std::ranges::find(claims, session, &Claim::session);
    return found == claims.end() ? nullptr : &*found;
  }
};

}  // namespace leasehold::core::detail
