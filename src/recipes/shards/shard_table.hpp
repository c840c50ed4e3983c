#pragma once

#include <leasehold/core/shard.hpp>

#include "recipes/shards/hints.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace leasehold::core::detail {

/// The shards of one member that have been draining for longer than its retry period.
struct SlowDrains {
  static constexpr std::size_t most_named = 8;

  std::uint32_t count = 0;
  /// The lowest of them.
  std::vector<Shard> named{};

  bool operator==(const SlowDrains&) const = default;
};

/// One session in the table.
struct TableMember {
  enum class State : std::uint8_t {
    /// Has yet to prove steady, so no shard is taken from a live owner for it.
    waiting,
    active,
    /// Is given nothing.
    leaving,
  };

  SessionId session = 0;
  std::chrono::seconds duration{};
  State state = State::waiting;
  SlowDrains slow_drains{};
  std::string identity{};
  std::string value{};
  /// How many it owns. ShardTable keeps it in step with the owners.
  std::uint32_t shards = 0;

  bool operator==(const TableMember&) const = default;
};

inline bool is_staying(const TableMember& member) { return member.state != TableMember::State::leaving; }
inline bool is_active(const TableMember& member) { return member.state == TableMember::State::active; }

/// Which session owns each shard of a group (rule 28).
struct ShardTable {
  /// A member's place in `members`, from 1. 0 stands for nobody.
  using Place = std::uint8_t;
  static constexpr std::size_t most_members = 255;

  /// That of the Lease which holds it, so that a copy is not taken for the table. Empty in the write that creates it.
  std::string uid{};
  std::uint64_t writes = 0;
  /// Whether the sessions of all earlier tables are over. Until then no shard has an owner (rule 31).
  bool open = false;
  /// By shard.
  std::vector<Place> owners{};
  std::vector<TableMember> members{};
  /// Until it opens, a random number tells a table from those that the same Lease held before. 0 on a new Lease.
  std::uint64_t founding = 0;
  /// They are in a note of their own, outside the checksum.
  Hints hints{};

  bool operator==(const ShardTable&) const = default;

  [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(owners.size()); }

  [[nodiscard]] Place place_of(SessionId session) const {
    const auto found = std::ranges::find(members, session, &TableMember::session);
    return found == members.end() ? Place{0} : static_cast<Place>(found - members.begin() + 1);
  }

  /// These are null for nobody.
  [[nodiscard]] const TableMember* at(Place place) const { return place == 0 ? nullptr : &members[place - 1U]; }
  [[nodiscard]] const TableMember* find(SessionId session) const { return at(place_of(session)); }
  [[nodiscard]] const TableMember* owner(Shard shard) const { return at(owners[shard]); }

  /// Only for a session that is in the table.
  [[nodiscard]] TableMember& line_of(SessionId session) { return members[place_of(session) - 1U]; }

  [[nodiscard]] std::uint32_t unowned() const {
    std::uint32_t left = count();
    for (const TableMember& member : members) {
      left -= member.shards;
    }
    return left;
  }

  void assign(Shard shard, Place place) {
    if (owners[shard] != 0) {
      --members[owners[shard] - 1U].shards;
    }
    owners[shard] = place;
    if (place != 0) {
      ++members[place - 1U].shards;
    }
  }

  /// Its shards are left with no owner.
  void remove(SessionId session) {
    const Place gone = place_of(session);
    if (gone == 0) {
      return;
    }
    members.erase(members.begin() + (gone - 1));
    for (Place& place : owners) {
      place = place == gone ? Place{0} : static_cast<Place>(place - (place > gone ? 1 : 0));
    }
  }
};

}  // namespace leasehold::core::detail
