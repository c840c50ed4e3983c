#pragma once

#include <leasehold/core/shard.hpp>
#include <leasehold/options.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace leasehold {

/// What a member tells the application. Calls never overlap, and for each shard started and stopped alternate.
struct ShardCallbacks {
  /// Load the shard, or start its work, which may run while the Term is valid. Nobody else is given the term, by
  /// ShardsControl::term() or otherwise, until this has returned.
  std::function<void(Shard, Term)> on_started{};
  /// The shard's work must have stopped when this returns, except for what holds a guard.
  std::function<void(Shard, StopReason)> on_stopped{};
  /// A renewal has put off the end of every term. Only for work that cannot ask its Term, as in another process.
  std::function<void()> on_extended{};
};

/// The settings of one member of a group. Only `count` must be given.
struct ShardOptions {
  /// N, which must be the same for every member: from 1 to 131,072, or to 32,768 on Nomad.
  std::uint32_t count = 0;
  /// This member's name: 1 to 253 printable ASCII characters. Safety does not depend on its being unique.
  std::string identity = default_identity();
  Timings timings{};  ///< Those of the session, on which all of this member's shards depend.
  /// How long a shard's hand-over waits for its guards before the term is ended.
  std::chrono::nanoseconds drain_timeout = default_drain_timeout;
  /// How long this member waits, on joining a settled group, before it takes shards from live owners. By default it
  /// is lease_duration. In a rolling update, a newcomer inherits its predecessor's shards meanwhile.
  std::optional<std::chrono::nanoseconds> rebalance_after{};
  Logger logger{};  ///< By default, warnings go to standard error.
  /// Published for others to read as ShardOwner::value, such as an address: up to 1024 printable ASCII characters.
  std::string value{};
  /// Only follow the owners. It then writes nothing, and needs only the permission to read.
  bool observe_only = false;
  /// Lets a crash of this process move its shards at once, not after lease_duration.
  WitnessDirectory witness_directory{};
  /// Stay out of the group until ShardsControl::rejoin().
  bool start_withdrawn = false;
  /// How long this member's terms may outlast an outage of the store, such as `10min`. By default, only renew_deadline.
  RideOut ride_out{};
};

}  // namespace leasehold
