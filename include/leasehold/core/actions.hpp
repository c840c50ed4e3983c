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
  RequestId id = 0;
  Delivery delivery{};
};

/// Compare-and-swap `record`, and pass the stored result or Errc::conflict to on_reply().
template <class Object>
struct BasicWrite {
  RequestId id = 0;
  Delivery delivery{};
  Object record{};
};

/// Pass on_reply() a consistent read, then each later change in order, then the Failure that ends the watch.
template <class Object>
struct BasicWatch {
  RequestId id = 0;
  Delivery delivery{};
};

using Read = BasicRead<Record>;
using Write = BasicWrite<Record>;
using Watch = BasicWatch<Record>;

// Only in a coordinated election. Their answers go to on_candidate_reply().
using ReadCandidate = BasicRead<CandidateRecord>;
using WriteCandidate = BasicWrite<CandidateRecord>;
using WatchCandidate = BasicWatch<CandidateRecord>;

/// Answer with a snapshot of a missing candidate, also if it was missing already.
struct DeleteCandidate {
  RequestId id = 0;
  Delivery delivery{};
};

/// Drop a request or a watch. A reply that comes anyway is ignored.
struct Cancel {
  RequestId id = 0;
};

/// Start the work. It may run until `deadline`.
struct StartTerm {
  std::uint64_t token = 0;
  Instant deadline{};
};

/// The work may now run until `deadline`.
struct ExtendTerm {
  Instant deadline{};
};

/// Ask the work to wind down, and call on_drained() when it has. The term is renewed meanwhile.
struct Drain {};

/// The term is over. Call on_term_closed() when none of its work is left.
struct EndTerm {
  StopReason reason = StopReason::released;
};

/// The leader, or what it publishes, has changed. No identity: there is none, as far as this replica knows.
struct NewLeader {
  std::string identity{};
  std::string value{};
};

/// Something for the log. Trouble is told when it begins, changes and clears, not at each attempt.
struct Notice {
  enum class Kind : std::uint8_t { trouble, recovered, polling, watching, twin, tampered, not_released, uncoordinated };

  Kind kind = Kind::trouble;
  std::string message{};
};

/// The run is over: drop all requests. No action follows.
struct Finish {
  /// Empty after an ordinary stop.
  std::optional<Error> error{};
};

using Action = std::variant<Read, Write, Watch, ReadCandidate, WriteCandidate, WatchCandidate, DeleteCandidate, Cancel,
                            StartTerm, ExtendTerm, Drain, EndTerm, NewLeader, Notice, Finish>;
using Actions = std::vector<Action>;

}  // namespace leasehold::core
