#pragma once

#include <leasehold/core/detail/common/own_writes.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/time.hpp>

namespace leasehold::core::detail {

struct ElectionState;

/// The write that a role wants, and from when. By default, none.
struct WantedWrite {
  Purpose purpose = Purpose::claim;
  Instant from = never;
  /// When the passing of time alone changes the answer.
  Instant reconsider_at = never;
};

/// Where rules 35 to 38 come into an election. It is abstract so that an elector with no ride-out pays nothing.
class DeputyRules {
 public:
  DeputyRules() = default;
  DeputyRules(const DeputyRules&) = delete;
  DeputyRules& operator=(const DeputyRules&) = delete;
  virtual ~DeputyRules() = default;

  /// The record has changed. `acknowledged` is the write of ours that it shows for the first time, or null.
  virtual void see(Instant now, const ElectionState& state, const Attempt* acknowledged) = 0;
  /// That write is certain to have had no effect.
  virtual void refused(RequestId id) = 0;
  /// After each input, and before any write.
  virtual void proceed(Step& step, ElectionState& state) = 0;
  /// `next` is about to be written.
  virtual void amend(Step& step, RequestId id, Purpose purpose, Record& next) = 0;

  [[nodiscard]] virtual Instant renewal_due() const = 0;
  /// What a follower writes as a deputy, or to become one.
  [[nodiscard]] virtual WantedWrite wanted(const ElectionState& state, Instant now) const = 0;
  /// Whether we hear from the holder, and so know better than the Lease how it fares.
  [[nodiscard]] virtual bool is_deputy() const = 0;
  /// Until when a stop waits for this replica to be relieved as a deputy.
  [[nodiscard]] virtual Instant delays_stop_until(const ElectionState& state) const = 0;
};

}  // namespace leasehold::core::detail
