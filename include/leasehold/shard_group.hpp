#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/core/shard.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/diagnosis.hpp>
#include <leasehold/lock_source.hpp>
#include <leasehold/log.hpp>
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
    /// How often its name has lately crashed or failed at a shard. Each doubles the time for which it is `waiting`.
    std::uint32_t setbacks = 0;
    std::chrono::seconds duration{};  ///< How long its session lasts without a renewal.
    std::vector<Shard> owned{};       ///< Its shards.
  };

  /// False while a new table waits for the sessions of the last one to end.
  bool open = false;
  std::uint32_t count = 0;             ///< See ShardOptions::count.
  std::vector<Member> members{};       ///< In the order in which they joined.
  std::vector<Shard> unowned{};        ///< The shards that it gives to nobody.
  std::vector<std::string> drained{};  ///< The identities that drain_member() keeps out.
};

/// The table in the Lease of the group `name`. Empty if there is none that this release can read.
[[nodiscard]] LEASEHOLD_API std::optional<ShardGroup> read_shard_group(const std::string& name,
                                                                       const core::Record& lease);

/// The settings of drain_member() and undo_drain().
struct DrainOptions {
  std::chrono::nanoseconds timeout = std::chrono::minutes{1};  ///< In real time.
  Logger logger{};                                             ///< By default, warnings go to standard error.
};

/// Has a member withdraw, from any process, and blocks until it owns nothing. Whoever has that identity stays out, also
/// after a restart, until undo_drain(). It only reads and writes the group's Lease.
///
/// Throws Error: with Errc::rejected if there is no such member or no other, Errc::timed_out if it has not left in
/// time, in which case the request stands, or the code of a request that failed.
LEASEHOLD_API void drain_member(const LockSource& group, const std::string& identity, const DrainOptions& options = {});

/// Lets a drained member join again. Returns false if it is a member that was not drained. Throws as drain_member().
LEASEHOLD_API bool undo_drain(const LockSource& group, const std::string& identity, const DrainOptions& options = {});

/// Checks what members need beyond an elector's permissions: to list sessions, and to delete them. It blocks for up to
/// twice `timeout`, and changes nothing.
[[nodiscard]] LEASEHOLD_API Finding diagnose_sessions(const StoreSource& source, const std::string& group,
                                                      std::chrono::nanoseconds timeout);

}  // namespace leasehold
