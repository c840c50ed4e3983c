#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/core/shard.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/diagnosis.hpp>
#include <leasehold/store_source.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace leasehold {

/// What the table of a group of shards says, for people and tools. A member that has died stays in it for a while.
struct ShardGroup {
  /// One member's line in the table.
  struct Member {
    std::string identity{};    ///< See ShardOptions::identity.
    std::string value{};       ///< See ShardOptions::value.
    std::string lease{};       ///< The name of its session's Lease.
    std::string state{};       ///< `waiting`, `active` or `leaving`.
    std::uint32_t shards = 0;  ///< How many it owns.
    /// How many of them are slow to drain. For a member that is leaving, that is all.
    std::uint32_t draining = 0;
    /// Those shards. Unless it is leaving, only the lowest eight.
    std::vector<Shard> draining_shards{};
  };

  /// False while a new table waits for the sessions of the last one to end.
  bool open = false;
  std::uint32_t count = 0;        ///< See ShardOptions::count.
  std::vector<Member> members{};  ///< In the order in which they joined.
  std::vector<Shard> unowned{};   ///< The shards that it gives to nobody.
};

/// The table in the Lease of the group `name`. Empty if there is none that this release can read.
[[nodiscard]] LEASEHOLD_API std::optional<ShardGroup> read_shard_group(const std::string& name,
                                                                       const core::Record& lease);

/// Checks what members need beyond an elector's permissions: to list sessions, and to delete them. It blocks for up to
/// twice `timeout`, and changes nothing.
[[nodiscard]] LEASEHOLD_API Finding diagnose_sessions(const StoreSource& source, const std::string& group,
                                                      std::chrono::nanoseconds timeout);

}  // namespace leasehold
