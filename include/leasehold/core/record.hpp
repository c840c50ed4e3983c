#pragma once

#include <leasehold/core/error.hpp>
#include <leasehold/core/time.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace leasehold::core {

/// A store's version of a record. It rises with every change; 0 stands for none.
using Version = std::uint64_t;

/// The spec of a coordination.k8s.io/v1 Lease.
struct Spec {
  /// Empty when nobody holds it.
  std::string holder{};
  std::optional<std::chrono::seconds> duration{};  ///< How long others wait for a silent holder.
  std::optional<WallTime> acquire_time{};          ///< When the term was claimed, by the holder's clock.
  std::optional<WallTime> renew_time{};            ///< When it was last renewed, by the holder's clock.
  std::optional<std::int32_t> transitions{};       ///< How often the holder has changed.
  std::optional<std::string> strategy{};           ///< How the server chooses in a coordinated election.
  std::optional<std::string> preferred_holder{};   ///< Whom the server wants the holder to make way for.

  /// Compares every field.
  bool operator==(const Spec&) const = default;
};

/// What a holder that can lead through an outage of the store adds to its mark.
struct RideOutMark {
  /// How long its deputies wait for it, or anybody if it has none. The mark's own duration is the long one.
  std::chrono::milliseconds lease_duration{};
  std::string key{};                      ///< Its public key, in base64.
  std::vector<std::uint64_t> deputies{};  ///< Their instances.

  /// Compares every field.
  bool operator==(const RideOutMark&) const = default;
};

/// What a leasehold holder adds to a Lease, to tell itself from a twin and its release from a stranger's edit.
struct Mark {
  /// Random, and different for each elector.
  std::uint64_t instance = 0;
  /// The holder's own duration, which an edit of the spec cannot shorten.
  std::chrono::seconds duration{};
  /// The acquisition that this mark belongs to.
  WallTime acquire_time{};
  std::int32_t priority = 0;  ///< A follower needs a higher one to take over.
  /// The holder answers to the API server's choice, not to successors and step-downs.
  bool coordinated = false;
  /// What the holder publishes.
  std::string value{};
  std::optional<RideOutMark> ride_out{};  ///< Empty for an ordinary holder.

  /// Compares every field.
  bool operator==(const Mark&) const = default;
};

/// The replica that is to lead next.
struct Successor {
  std::string identity{};     ///< The other followers hold back briefly for it.
  std::int32_t priority = 0;  ///< The holder yields if this is above its own.
  /// That of the elector which named itself, or 0 if another named it.
  std::uint64_t instance = 0;
  /// How many terms have gone to others while it waited, if that is why it asks. Among equals, more goes first.
  std::int32_t passed_over = 0;

  /// Compares every field.
  bool operator==(const Successor&) const = default;
};

/// A Lease as the election sees it, in any store.
struct Record {
  /// Changes when the Lease is deleted and created again. With `version`, the precondition of a write; a record with
  /// neither is written only if the Lease is missing.
  std::string uid{};
  Version version = 0;                   ///< Set by the store, at each write.
  Spec spec{};                           ///< The part that client-go reads too.
  std::optional<Mark> mark{};            ///< It may be an earlier holder's: see has_live_mark().
  std::optional<Successor> successor{};  ///< A claim clears it.
  /// The acquireTime of the term that is asked to end.
  std::optional<WallTime> step_down{};
  /// The holder is not just empty but absent, which any write mends.
  bool lacks_holder_field = false;
  /// All else that the store holds, in the store's own encoding. It is carried from a read into the next write.
  std::string rest{};
  /// What recipes keep beside the spec, by key. An election carries over those that it does not know.
  std::map<std::string, std::string> notes{};
  /// The program that set the holder or its times, if the store tells and that is not leasehold. It is never written.
  std::string writer{};

  /// Compares every field.
  bool operator==(const Record&) const = default;
};

/// client-go carries annotations over to the next holder, so a mark counts only under its own acquireTime.
inline bool has_live_mark(const Record& record) {
  return record.mark && record.spec.acquire_time == record.mark->acquire_time;
}

/// A replica's LeaseCandidate as the election sees it.
struct CandidateRecord {
  std::string uid{};    ///< As Record::uid.
  Version version = 0;  ///< As Record::version.
  /// Written by the server, to ask whether the candidate is alive.
  std::optional<WallTime> ping_time{};
  std::optional<WallTime> renew_time{};  ///< When the candidate last said that it is alive.
  /// Its versions and strategy are not this replica's, which any write mends.
  bool outdated = false;
  std::string rest{};  ///< As Record::rest.
  /// Among equals the server prefers the oldest, to the second, and among those it chooses at random each time.
  bool ranked_by_age = false;

  /// Compares every field.
  bool operator==(const CandidateRecord&) const = default;
};

/// The state of an object at one moment.
template <class Object>
struct BasicSnapshot {
  /// Empty if the object is missing.
  std::optional<Object> record{};
  /// For a missing object, a version at which it was missing, if the store tells.
  Version missing_at = 0;
  /// It comes from a watch that has skipped no change since its previous snapshot.
  bool consecutive = false;
};

/// A request that told nothing about its object.
struct Failure {
  Errc code = Errc::unreachable;  ///< What kind of failure it was.
  /// The cause and the cure.
  std::string diagnostic{};
  /// How long the server asked to be left alone.
  Duration retry_after{};
  /// False only if a write is certain to have had no effect.
  bool maybe_applied = true;
};

/// A store's answer to one request, or one event of a watch.
template <class Object>
using BasicReply = std::variant<BasicSnapshot<Object>, Failure>;

using Snapshot = BasicSnapshot<Record>;                    ///< The state of a Lease.
using Reply = BasicReply<Record>;                          ///< What a Lock answers.
using CandidateSnapshot = BasicSnapshot<CandidateRecord>;  ///< The state of a LeaseCandidate.
using CandidateReply = BasicReply<CandidateRecord>;        ///< What a CandidateStore answers.

}  // namespace leasehold::core
