#pragma once

#include <leasehold/core/printing.hpp>
#include <leasehold/core/record.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace leasehold::core {

/// See Record::notes.
using Notes = std::map<std::string, std::string>;

namespace detail {

// docs/protocol.md specifies the notes.

/// Names the kind of a Lease that has no other note to show it.
inline constexpr const char* kind_note = "kind";
/// The past terms of an election.
inline constexpr const char* history_note = "history";
/// The number of slots, in decimal, as each holder of one states it.
inline constexpr const char* slots_note = "slots";
/// The keys that are done: the newest first, percent-encoded, with commas between.
inline constexpr const char* done_note = "done";
/// The latest tick of a schedule that is done.
inline constexpr const char* tick_note = "tick";
/// A group's table.
inline constexpr const char* table_note = "shards";
/// The table that a session serves.
inline constexpr const char* served_table_note = "table";

}  // namespace detail

/// Which recipe a Lease belongs to.
enum class LeaseKind : std::uint8_t {
  /// It is unused, or another program's, or was written before leasehold stated kinds.
  unknown,
  election,  ///< It names one leader.
  /// An election that is held to run a job once for each key.
  job,
  schedule,   ///< An election whose leader runs each tick once.
  slot,       ///< One slot of a semaphore.
  table,      ///< Says who owns each shard of a group.
  session,    ///< Keeps one member of a group of shards alive.
  heartbeat,  ///< Says that one process is alive.
};

/// The enumerator's name.
constexpr std::string_view to_string(LeaseKind kind) {
  return leasehold::detail::name_among(kind, "unknown", "election", "job", "schedule", "slot", "table", "session",
                                       "heartbeat");
}

/// Whose a Lease with these notes is (rule 40).
inline LeaseKind kind_of(const Notes& notes) {
  if (notes.contains(detail::served_table_note)) {
    return LeaseKind::session;
  }
  if (notes.contains(detail::table_note)) {
    return LeaseKind::table;
  }
  if (notes.contains(detail::slots_note)) {
    return LeaseKind::slot;
  }
  if (notes.contains(detail::tick_note)) {
    return LeaseKind::schedule;
  }
  const auto stated = notes.find(detail::kind_note);
  if (notes.contains(detail::done_note) || (stated != notes.end() && stated->second == "job")) {
    return LeaseKind::job;
  }
  if (notes.contains(detail::history_note) || (stated != notes.end() && stated->second == "election")) {
    return LeaseKind::election;
  }
  return stated != notes.end() && stated->second == "heartbeat" ? LeaseKind::heartbeat : LeaseKind::unknown;
}

/// Whose the Lease is.
inline LeaseKind kind_of(const Record& record) { return kind_of(record.notes); }

/// Whether a recipe of kind `own` must leave the Lease as it is (rule 40).
inline bool belongs_to_another(const Record& record, LeaseKind own) {
  const LeaseKind kind = kind_of(record);
  const bool is_elected = kind == LeaseKind::job || kind == LeaseKind::schedule;
  return kind != own && kind != LeaseKind::unknown && !(is_elected && own == LeaseKind::election);
}

/// Completes "the Lease belongs to".
constexpr std::string_view describe_kind(LeaseKind kind) {
  switch (kind) {
    case LeaseKind::election: return "an election";
    case LeaseKind::job: return "a job that runs once";
    case LeaseKind::schedule: return "a schedule";
    case LeaseKind::slot: return "a semaphore, as one of its slots";
    case LeaseKind::table: return "a group of shards, as its table";
    case LeaseKind::session: return "a group of shards, as one member's session";
    case LeaseKind::heartbeat: return "a heartbeat";
    case LeaseKind::unknown: break;
  }
  return "an election or to another program";
}

/// Why a recipe does not use a Lease of this kind.
inline std::string explain_other_kind(LeaseKind kind) {
  return "the Lease belongs to " + std::string{describe_kind(kind)} +
         ", so it is left alone. Choose another name, or delete that Lease if it is no longer used.";
}

}  // namespace leasehold::core
