#pragma once

#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/settings.hpp>

#include "recipes/deputies/peer_link.hpp"
#include "recipes/shards/shards_actions.hpp"
#include "recipes/shards/table_codec.hpp"

#include <cstddef>
#include <cstdint>
#include <string>

namespace leasehold::core::detail {

struct ShardsSettings {
  /// The name of the table's Lease.
  std::string group{};
  std::uint32_t count = 0;
  /// For each session's election. Its seed feeds all of the member's chance, and its value goes into the table.
  Settings member{};
  Duration rebalance_after{};
  /// The room that the store has for the table.
  std::size_t note_bytes = 0;
  bool observes_only = false;
  /// Watch only the first neighbour, and poll the others.
  bool rations_watches = false;
  bool starts_withdrawn = false;
  /// G, and the way to the other members, which must outlive the machine. Zero and null with no ride-out.
  Duration ride_out{};
  PeerLink* peers = nullptr;
};

/// Throws Error with Errc::invalid_options.
inline void validate(const ShardsSettings& settings) {
  core::validate(settings.member);
  const TableMember line{.identity = settings.member.identity, .value = settings.member.value};
  if (settings.count == 0 || settings.count > most_shards(settings.note_bytes) ||
      worst_size(settings.count) + worst_size(line) > settings.note_bytes) {
    throw Error{Errc::invalid_options, "the count of shards (" + std::to_string(settings.count) +
                                           ") is not from 1 to " + std::to_string(most_shards(settings.note_bytes)) +
                                           ", which is all that this store has room for. Ten or more for each "
                                           "replica spread well."};
  }
  if (settings.rebalance_after < Duration::zero() || settings.rebalance_after > longest_wait) {
    throw Error{Errc::invalid_options, "rebalance_after (" + format_duration(settings.rebalance_after) +
                                           ") is not from 0 to 24h. The default is lease_duration."};
  }
}

/// What the parts of one ShardsMachine share.
struct ShardsContext {
  [[nodiscard]] const Timings& timings() const { return settings.member.timings; }

  LeaseHandle open_lease(ShardsStep& step, OpenLease::Kind kind, SessionId session = 0, std::uint64_t instance = 0) {
    const bool is_table = kind == OpenLease::Kind::table;
    step.emit(OpenLease{++last_lease, kind, is_table ? settings.group : session_lease_name(settings.group, session),
                        instance});
    return last_lease;
  }

  ShardsSettings settings;
  Random random{settings.member.seed};
  LeaseHandle last_lease = 0;
  Instant excused_until = long_ago;
  Instant stop_began = never;
};

}  // namespace leasehold::core::detail
