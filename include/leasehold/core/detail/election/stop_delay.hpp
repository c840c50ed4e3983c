#pragma once

#include <leasehold/core/detail/common/own_writes.hpp>
#include <leasehold/core/detail/election/election_state.hpp>
#include <leasehold/core/time.hpp>

#include <cstdint>

namespace leasehold::core::detail {

/// What keeps an elector that is stopping from finishing, and until when at most (rules 13, 15, 19 and 38).
struct StopDelay {
  enum class Reason : std::uint8_t { none, term, release, claim_in_flight, duty, withdrawal };

  Reason reason = Reason::none;
  Instant until = long_ago;
};

[[nodiscard]] inline StopDelay stop_delay(const ElectionState& state, Purpose last_write, Instant now) {
  using Reason = StopDelay::Reason;
  const TermLifecycle& lifecycle = state.lifecycle;
  if (lifecycle.in_term()) {
    return {Reason::term, never};  // The term's own deadlines bound this.
  }
  if (state.own_writes.owns() ||
      (state.expiry.is_our_grant(state.record()) && !lifecycle.closing() && now >= state.expiry.free_at())) {
    return {Reason::release, lifecycle.needed_by()};
  }
  if (const auto sent = state.own_writes.unsettled_claim(); sent && now < *sent + state.timings().renew_deadline) {
    return {Reason::claim_in_flight, *sent + state.timings().renew_deadline};
  }
  if (const Instant until = state.deputies != nullptr ? state.deputies->delays_stop_until(state) : long_ago;
      now < until) {
    return {Reason::duty, until};
  }
  const bool annotating = last_write == Purpose::annotation && state.sync.has_write_in_flight();
  const bool withdrawing = annotating || (!state.coordinated() && state.priorities.edit(state.record(), true)) ||
                           (state.coordination && !state.coordination->withdrawn());
  return withdrawing ? StopDelay{Reason::withdrawal, lifecycle.withdrawals_end()} : StopDelay{};
}

}  // namespace leasehold::core::detail
