#pragma once

#include <leasehold/core/detail/common/own_writes.hpp>
#include <leasehold/core/detail/election/election_state.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>

namespace leasehold::core::detail {

/// What an elector is to the Lease at one moment. docs/protocol.md has the diagram.
enum class Role : std::uint8_t {
  starting,   ///< Has not seen the Lease yet.
  bystander,  ///< The Lease is another recipe's.
  follower,   ///< Waits for the Lease to come free.
  candidate,  ///< Waits for the server to grant it the Lease.
  repairing,  ///< Would be a candidate, but the Lease lacks the holder's field.
  granted,    ///< Chosen by the server, while the previous holder may still lead.
  claiming,   ///< The Lease is ours or granted to us, and a term is wanted.
  leader,     ///< Has a term, or keeps the Lease until a term that drained has closed.
  closing,    ///< The term is over and is not renewed, but some of its work may still run.
  releasing,  ///< The Lease is ours or granted to us, and no term is wanted.
};

/// The role is never stored, so it cannot disagree with the state.
[[nodiscard]] inline Role role_of(const ElectionState& state, Instant now) {
  const TermLifecycle& lifecycle = state.lifecycle;
  if (lifecycle.renews(now) && state.own_writes.owns()) {
    return Role::leader;
  }
  if (lifecycle.closing()) {
    return Role::closing;
  }
  if (!state.sync.latest().known()) {
    return Role::starting;
  }
  if (state.is_anothers()) {
    return Role::bystander;
  }
  const bool granted = state.expiry.is_our_grant(state.record());
  if (granted && now < state.expiry.free_at()) {
    return Role::granted;
  }
  if (granted || state.own_writes.owns()) {
    // After a claim that was acknowledged too late, another on so slow a link could hold the Lease without leading.
    const bool gives_up = lifecycle.abstains() || lifecycle.yielding() || state.claimed_too_late ||
                          (state.coordinated() && (!granted || state.is_asked_to_yield()));
    return gives_up ? Role::releasing : Role::claiming;
  }
  if (state.coordination && !lifecycle.abstains() && state.record() && state.record()->lacks_holder_field) {
    return Role::repairing;
  }
  return state.coordinated() ? Role::candidate : Role::follower;
}

/// From when a follower may claim, apart from its back-off.
[[nodiscard]] inline Instant may_claim_at(const ElectionState& state) {
  return state.lifecycle.abstains() ? never : state.priorities.turn_at(state.record(), state.expiry.free_at());
}

/// From when the server could grant the Lease.
[[nodiscard]] inline Instant may_be_granted_at(const ElectionState& state) {
  return std::max(state.expiry.free_at(), state.spec_changed);
}

[[nodiscard]] inline bool names_us(const ElectionState& state) {
  return state.record() && state.record()->spec.holder == state.settings.identity;
}

[[nodiscard]] inline WantedWrite wanted_as_follower(const ElectionState& state, Instant now) {
  const Instant turn = may_claim_at(state);
  if (now >= turn) {
    return {Purpose::claim, state.backoff.claim_at()};
  }
  const Instant releasable = state.lifecycle.abstains() ? never : state.expiry.releasable_at();
  if (now >= releasable) {
    return {Purpose::release, releasable, turn};
  }
  const WantedWrite duty = state.deputies != nullptr ? state.deputies->wanted(state, now) : WantedWrite{};
  const Instant next = std::min({turn, releasable, duty.reconsider_at});
  if (now >= duty.from) {
    return {duty.purpose, duty.from, next};
  }
  const auto edit = state.priorities.edit(state.record(), !state.waits_for_turn());
  return {Purpose::annotation, edit ? edit->from : never, std::min(next, duty.from)};
}

[[nodiscard]] inline WantedWrite wanted_as_candidate(const ElectionState& state) {
  if (state.lifecycle.abstains()) {
    return {};
  }
  // The server never grants an expired Lease to the holder that it names (rule 17).
  if (names_us(state)) {
    return {Purpose::release, state.expiry.free_at()};
  }
  return {Purpose::release,
          state.coordination->release_for_holder_at(may_be_granted_at(state), is_held(state.record()))};
}

[[nodiscard]] inline WantedWrite wanted_as_granted(const ElectionState& state) {
  // The grant's own duration may be shorter than our period.
  const Duration period = std::min(state.timings().retry_period, state.expiry.duration_of(*state.record()) / 3);
  return {Purpose::keep_grant, state.lifecycle.abstains() ? never : state.spec_changed + period,
          state.expiry.free_at()};
}

[[nodiscard]] inline WantedWrite wanted_as_leader(const ElectionState& state, Instant now) {
  const Instant due = state.deputies != nullptr
                          ? state.deputies->renewal_due()
                          : state.renewals.after(state.lifecycle.deadline() - state.timings().renew_deadline);
  return {Purpose::renewal, state.value_unsent || state.doubts_preference(now) ? long_ago : due};
}

[[nodiscard]] inline WantedWrite wanted_as_releasing(const ElectionState& state) {
  if (!state.coordination) {
    return {Purpose::release, long_ago};
  }
  const bool granted = state.expiry.is_our_grant(state.record());
  return {Purpose::release, state.coordination->release_allowed_at(state.lifecycle, *state.record(), granted)};
}

[[nodiscard]] inline WantedWrite wanted_write(const ElectionState& state, Instant now) {
  switch (role_of(state, now)) {
    case Role::follower: return wanted_as_follower(state, now);
    case Role::candidate: return wanted_as_candidate(state);
    case Role::repairing: return {Purpose::annotation, long_ago};
    case Role::granted: return wanted_as_granted(state);
    case Role::claiming: return {Purpose::claim, long_ago};
    case Role::leader: return wanted_as_leader(state, now);
    case Role::releasing: return wanted_as_releasing(state);
    case Role::starting:
    case Role::bystander:
    case Role::closing: break;
  }
  return {};
}

}  // namespace leasehold::core::detail
