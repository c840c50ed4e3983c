#pragma once

#include <leasehold/core/detail/common/object_sync.hpp>
#include <leasehold/core/detail/common/own_writes.hpp>
#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/detail/common/renewal_schedule.hpp>
#include <leasehold/core/detail/election/claim_backoff.hpp>
#include <leasehold/core/detail/election/coordination.hpp>
#include <leasehold/core/detail/election/deputy_rules.hpp>
#include <leasehold/core/detail/election/election_notices.hpp>
#include <leasehold/core/detail/election/holder_expiry.hpp>
#include <leasehold/core/detail/election/leaderless_notices.hpp>
#include <leasehold/core/detail/election/priority_rules.hpp>
#include <leasehold/core/detail/election/term_lifecycle.hpp>
#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace leasehold::core::detail {

/// What one elector knows. ElectionMachine updates it, and the role is worked out from it.
struct ElectionState {
  explicit ElectionState(Settings initial)
      : settings{std::move(initial)},
        random{settings.seed},
        own_writes{settings, random.next()},
        sync{settings.timings, random, 0},
        expiry{settings},
        priorities{settings, own_writes.instance()},
        lifecycle{settings},
        renewals{settings, random},
        backoff{settings, random},
        leaderless{own_writes.duration() + settings.timings.retry_period} {
    if (settings.coordinated) {
      coordination = std::make_unique<Coordination>(settings, random);
    }
  }

  [[nodiscard]] const Timings& timings() const { return settings.timings; }
  [[nodiscard]] const std::optional<Record>& record() const { return sync.latest().record(); }

  /// Whether it is the server that chooses the leader, at present.
  [[nodiscard]] bool coordinated() const { return coordination && coordination->in_force(); }

  [[nodiscard]] LeaseKind kind() const { return kind_of(settings.notes); }

  /// Whether the Lease is another recipe's (rule 40). One that we hold stays ours, whatever is noted on it.
  [[nodiscard]] bool is_anothers() const {
    return record() && !own_writes.owns() && belongs_to_another(*record(), kind());
  }

  [[nodiscard]] bool waits_for_turn() const { return !lifecycle.abstains() || (queued && !lifecycle.stopping()); }

  /// Only for a Lease that names us.
  [[nodiscard]] bool is_asked_to_yield() const {
    if (kind() == LeaseKind::session) {
      return false;  // It has no rival to make way for (rule 27).
    }
    return coordinated() ? coordination->prefers_another(*record())
                         : PriorityRules::asks_to_yield(*record(), priorities.priority());
  }

  [[nodiscard]] bool doubts_preference(Instant now) const {
    return coordinated() && record() && coordination->doubts_preference(now, *record());
  }

  Settings settings;
  Random random;
  OwnWrites own_writes;
  ObjectSync<Record> sync;
  HolderExpiry expiry;
  PriorityRules priorities;
  TermLifecycle lifecycle;
  RenewalSchedule renewals;
  ClaimBackoff backoff;
  LeaderlessNotices leaderless;
  /// On the heap, since it is a quarter of the whole and most electors have none.
  std::unique_ptr<Coordination> coordination;
  /// Null with no ride-out.
  DeputyRules* deputies = nullptr;
  ElectionNotices notices;

  /// When the Lease's spec was last seen to change.
  Instant spec_changed = long_ago;
  /// The value to publish, or a note, has changed since the last write.
  bool value_unsent = false;
  /// It wants a turn, even while it has withdrawn.
  bool queued = false;
  /// Our claim was acknowledged after its own deadline, and so started no term (rule 2).
  bool claimed_too_late = false;
};

}  // namespace leasehold::core::detail
