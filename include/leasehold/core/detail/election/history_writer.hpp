#pragma once

#include <leasehold/core/detail/election/election_state.hpp>
#include <leasehold/core/history.hpp>

#include <memory>
#include <optional>

namespace leasehold::core::detail {

/// Has each claim and release record the term that it follows, so that the history costs no write of its own.
class HistoryWriter {
 public:
  void see(WallTime now, const std::optional<Record>& before, const std::optional<Record>& after) {
    const auto ending = is_held(before) ? ending_between(*before, after) : std::nullopt;
    if (ending != Ending::overwritten && ending != Ending::deleted) {
      // Whoever has claimed since has had the chance to record it.
      if (is_held(after) && has_live_mark(*after) && (!before || before->mark != after->mark)) {
        displaced_.reset();
      }
    } else if (const auto term = term_in(before->spec, now, *ending); term && !displaced_) {
      displaced_ = std::make_unique<PastTerm>(*term);
    }
  }

  /// `next` is the Lease as last seen, which is about to become a write.
  void add(const ElectionState& state, WallTime now, Purpose purpose, Record& next) const {
    if (purpose != Purpose::claim && purpose != Purpose::release) {
      return;
    }
    if (displaced_) {
      add_to_history(next, *displaced_);
    }
    const bool releases_own = purpose == Purpose::release && state.own_writes.owns();
    const Ending ending = releases_own ? ending_of_release(state) : Ending::expired;
    add_to_history(next, term_in(next.spec, ending == Ending::expired ? next.spec.renew_time : now, ending));
  }

 private:
  static Ending ending_of_release(const ElectionState& state) {
    const StopReason reason = state.lifecycle.last_reason();
    if (reason == StopReason::deadline_passed || state.claimed_too_late) {
      return Ending::expired;
    }
    if (state.lifecycle.work_failed()) {
      return Ending::failed;
    }
    if (!state.lifecycle.yielding()) {
      return Ending::released;
    }
    const Record& lease = *state.record();
    return state.is_asked_to_yield() && lease.step_down != lease.spec.acquire_time ? Ending::priority
                                                                                   : Ending::step_down;
  }

  /// A term that the Lease no longer shows.
  std::unique_ptr<PastTerm> displaced_;
};

}  // namespace leasehold::core::detail
