#pragma once

#include <leasehold/core/error.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/stop_reason.hpp>
#include <leasehold/core/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace leasehold::core {

/// Pairs a request with its replies. One Election never uses a number twice.
using RequestId = std::uint64_t;

/// How a request is to be sent.
struct Delivery {
  /// When to give up on an answer; for a watch, on its first.
  Duration timeout{};
  /// An earlier request went unanswered or met a failing server, so the connections already open are suspect.
  bool fresh_connection = false;
  /// A term depends on it, so it goes before any request that is merely waiting its turn.
  bool urgent = false;
  /// The time-out begins only once there are credentials, which a plugin may take a minute to fetch.
  bool awaits_login = false;
  /// It wants a fresh connection, and a term is about to end without it, so that is worth a dial of its own.
  bool last_chance = false;
};

/// Read the object, consistently, and pass the outcome to on_reply().
template <class Object>
struct BasicRead {
  RequestId id = 0;     ///< Pass it back with the reply.
  Delivery delivery{};  ///< How to send it.
};

/// Compare-and-swap `record`, and pass the stored result or Errc::conflict to on_reply().
template <class Object>
struct BasicWrite {
  RequestId id = 0;     ///< Pass it back with the reply.
  Delivery delivery{};  ///< How to send it.
  Object record{};      ///< Its uid and version are the precondition.
};

/// Pass on_reply() a consistent read, then each later change in order, then the Failure that ends the watch.
template <class Object>
struct BasicWatch {
  RequestId id = 0;     ///< Pass it back with each reply.
  Delivery delivery{};  ///< How to send it.
};

using Read = BasicRead<Record>;    ///< Carry it out as Lock::read() does.
using Write = BasicWrite<Record>;  ///< Carry it out as Lock::write() does.
using Watch = BasicWatch<Record>;  ///< Carry it out as Lock::watch() does.

// Only in a coordinated election. Their answers go to on_candidate_reply().
using ReadCandidate = BasicRead<CandidateRecord>;    ///< As CandidateStore::read().
using WriteCandidate = BasicWrite<CandidateRecord>;  ///< As CandidateStore::write().
using WatchCandidate = BasicWatch<CandidateRecord>;  ///< As CandidateStore::watch().

/// Answer with a snapshot of a missing candidate, also if it was missing already.
struct DeleteCandidate {
  RequestId id = 0;     ///< Pass it back with the reply.
  Delivery delivery{};  ///< How to send it.
};

/// Drop a request or a watch. A reply that comes anyway is ignored.
struct Cancel {
  RequestId id = 0;  ///< That of the action which started it.
};

/// Start the work. It may run until `deadline`.
struct StartTerm {
  std::uint64_t token = 0;  ///< The fencing token.
  Instant deadline{};       ///< Unless an ExtendTerm moves it.
};

/// The work may now run until `deadline`.
struct ExtendTerm {
  Instant deadline{};  ///< Replaces the term's last deadline.
};

/// Ask the work to wind down, and call on_drained() when it has. The term is renewed meanwhile.
struct Drain {};

/// The term is over. Call on_term_closed() when none of its work is left.
struct EndTerm {
  StopReason reason = StopReason::released;  ///< What to tell the application.
};

/// The leader, or what it publishes, has changed. No identity: there is none, as far as this replica knows.
struct NewLeader {
  std::string identity{};  ///< Perhaps this replica's own.
  std::string value{};     ///< What the leader publishes.
};

/// Something for the log. Trouble is told when it begins, changes and clears, not at each attempt.
struct Notice {
  /// What the notice is about.
  enum class Kind : std::uint8_t {
    trouble,       ///< Something keeps the election from working.
    recovered,     ///< That trouble has cleared.
    polling,       ///< The Lease cannot be watched, so it is polled.
    watching,      ///< It is watched again.
    twin,          ///< Another process uses this replica's identity.
    tampered,      ///< Something else has changed the Lease, or keeps it from being claimed.
    not_released,  ///< The Lease is left to expire, or unfinished work holds it back.
    uncoordinated  ///< The server holds no coordinated election.
  };

  Kind kind = Kind::trouble;  ///< For choosing a log level.
  std::string message{};      ///< A sentence for people.
};

/// The run is over: drop all requests. No action follows.
struct Finish {
  /// Empty after an ordinary stop.
  std::optional<Error> error{};
};

/// One thing for the driver to do.
using Action = std::variant<Read, Write, Watch, ReadCandidate, WriteCandidate, WatchCandidate, DeleteCandidate, Cancel,
                            StartTerm, ExtendTerm, Drain, EndTerm, NewLeader, Notice, Finish>;
/// To be carried out in order, before the next input.
using Actions = std::vector<Action>;

}  // namespace leasehold::core
