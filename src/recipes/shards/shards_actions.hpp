#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/members.hpp>
#include <leasehold/core/term_end.hpp>

#include "recipes/deputies/deputy_news.hpp"
#include "recipes/shards/shard_table.hpp"
#include "runtime/lease_actions.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace leasehold::core::detail {

/// Stands for one of the Leases that a member is dealing with. None is used twice, and each has its own request ids.
using LeaseHandle = std::uint64_t;

/// Get ready for requests about a Lease.
struct OpenLease {
  enum class Kind : std::uint8_t {
    table,
    /// Each write must put the group's label on it.
    own_session,
    other_session,
  };

  LeaseHandle lease = 0;
  Kind kind = Kind::table;
  std::string name{};
  /// For a session of our own: the instance in its mark, whose file for a witness must come before any request.
  std::uint64_t instance = 0;
};

/// Drop all its requests.
struct CloseLease {
  LeaseHandle lease = 0;
  /// For a session of our own: how long the lock on that file must be kept (rule 24).
  Duration keep_lock_for{};
};

/// Something to do about a Lease that is open.
struct OnLease {
  using Action = std::variant<Read, Write, Watch, Erase, Cancel, Notice>;

  LeaseHandle lease = 0;
  Action action{};
};

/// List the Leases with the group's label, for on_listed(). It replaces any list that is under way.
struct ListSessions {
  RequestId id = 0;
  Delivery delivery{};
};

/// The terms of shards that start from now on are valid until `deadline` at most.
struct StartSession {
  Instant deadline{};
  Record lease{};
};

struct ExtendSession {
  Instant deadline{};
};

/// Every term is over. An EndShard follows for each.
struct EndSession {
  /// It has a cause and a detail only if the table was at fault.
  TermEnd end{};
  /// As last seen.
  std::optional<Record> lease{};
  /// See Deputation::why_lapsed().
  std::string why_lapsed{};
};

struct StartShard {
  Shard shard = 0;
  std::uint64_t token = 0;
};

/// Ask the shard's work to wind down, and call on_drained() when it has.
struct DrainShard {
  Shard shard = 0;
};

/// The shard's term is over. Call on_closed() when none of its work is left.
struct EndShard {
  Shard shard = 0;
  StopReason reason = StopReason::released;
};

/// The table has changed. Null: there is none that this member can go by.
struct NewTable {
  std::shared_ptr<const ShardTable> table{};
};

/// A Notice of its own is about the lists of sessions, or the group as a whole.
using ShardsAction = std::variant<OpenLease, CloseLease, OnLease, ListSessions, StartSession, ExtendSession, EndSession,
                                  StartShard, DrainShard, EndShard, NewTable, DeputyNews, Notice, Finish>;
using ShardsActions = std::vector<ShardsAction>;
using ShardsStep = BasicStep<ShardsAction>;

/// Passes on an action of a machine that knows only one Lease, if it is a request or a notice.
inline void emit_on_lease(ShardsStep& step, LeaseHandle lease, Action action) {
  if (auto request = action_as<OnLease::Action>(std::move(action))) {
    step.emit(OnLease{lease, std::move(*request)});
  }
}

}  // namespace leasehold::core::detail
