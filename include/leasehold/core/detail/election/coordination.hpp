#pragma once

#include <leasehold/core/detail/common/latest_record.hpp>
#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/detail/election/candidacy.hpp>
#include <leasehold/core/detail/election/election_notices.hpp>
#include <leasehold/core/detail/election/holder_expiry.hpp>
#include <leasehold/core/detail/election/term_lifecycle.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// Whether the server is choosing the leader, and when a candidate hands a Lease back to it (rules 17 and 19).
class Coordination {
 public:
  Coordination(const Settings& settings, Random& random)
      : candidacy_{settings.timings, random},
        identity_{settings.identity},
        advice_{settings.advice_when_idle},
        retry_period_{settings.timings.retry_period},
        may_fall_back_{settings.without_coordination == WithoutCoordination::fall_back} {}

  /// Whether it is the server that chooses, at present.
  [[nodiscard]] bool in_force() const { return !may_fall_back_ || (!candidacy_.unavailable() && !server_is_idle_); }
  [[nodiscard]] bool withdrawn() const { return candidacy_.withdrawn(); }

  void receive(Step& step, RequestId id, CandidateReply reply) { candidacy_.receive(step, id, std::move(reply)); }

  /// Call when the Lease's spec has changed. Only the server's controller grants, or names a preferred holder.
  void see(Instant now, const std::optional<Record>& before, const std::optional<Record>& after) {
    const Spec previous = before ? before->spec : Spec{};
    if (const auto holder = after ? after->spec.holder : ""; holder != previous.holder) {
      // The holder's candidate is older than this moment, so one that is created a second later cannot tie with it.
      candidacy_.register_again_at(holder.empty() || holder == identity_ ? never : now + time_to_break_tie);
      ties_broken_at_ = now + 2 * time_to_break_tie;
    }
    if (is_held(after) &&
        ((!after->spec.acquire_time && after->spec.holder != previous.holder) ||
         (after->spec.preferred_holder && after->spec.preferred_holder != previous.preferred_holder))) {
      server_is_idle_ = false;
    }
  }

  /// Whether the server prefers another to us, the holder of `lease`, and not by the luck of a tie.
  [[nodiscard]] bool prefers_another(const Record& lease) const {
    return names_another(lease) && (ties_broken_at_ == long_ago || !candidacy_.ranked_by_age());
  }

  /// Whether the holder is to clear the server's preference, which then comes back only if it was no tie.
  [[nodiscard]] bool doubts_preference(Instant now, const Record& lease) const {
    return names_another(lease) && !prefers_another(lease) && now >= ties_broken_at_;
  }

  void update_candidacy(Step& step, const TermLifecycle& lifecycle, const LatestRecord<Record>& lease,
                        bool is_anothers) {
    if (lease.record() && lease.record()->spec.holder == identity_ && step.wait_until(ties_broken_at_) &&
        !names_another(*lease.record())) {
      ties_broken_at_ = long_ago;
    }
    // The server would go on choosing a replica that is stuck with its last term's work.
    if (lifecycle.abstains() || is_anothers || step.wait_until(lifecycle.stuck_at())) {
      candidacy_.withdraw(step);
    } else {
      // The server crashes on a Lease without the holder's field, once that has a candidate.
      candidacy_.keep_registered(step, lease.known() && (!lease.record() || !lease.record()->lacks_holder_field));
    }
  }

  /// When to release another's Lease, which the server could grant from `vacant_at`, or `never`. A dead holder whose
  /// clock was fast would look alive to the server for as long as it was ahead.
  [[nodiscard]] Instant release_for_holder_at(Instant vacant_at, bool held) const {
    return held && !may_fall_back_ && !candidacy_.unavailable() ? vacant_at + longest_election : never;
  }

  /// Waits for the server to grant a Lease that it could grant from `vacant_at`. If it does not, says so, and falls
  /// back if that is allowed.
  void await_grant(Step& step, ElectionNotices& notices, Instant vacant_at, bool held) {
    const bool overdue = step.wait_until(vacant_at + longest_election);
    if (!step.reached(release_for_holder_at(vacant_at, held))) {
      notices.report_missing_election(step, overdue && !candidacy_.unavailable(), longest_election, advice_);
      server_is_idle_ = overdue && may_fall_back_;
    }
  }

  /// When a Lease that names us, as holder or by a `grant`, may be released.
  [[nodiscard]] Instant release_allowed_at(const TermLifecycle& lifecycle, const Record& lease, bool grant) const {
    // Released before the candidate is gone, it would be granted straight back.
    const Instant withdrawal = lifecycle.abstains() && !withdrawn() ? lifecycle.withdrawals_end() : long_ago;
    // A grant that comes back even so is meant for a twin, which needs time to claim it.
    const bool came_back = grant && lease.version != refused_grant_;
    return came_back && !lifecycle.stopping() ? std::max(withdrawal, refused_at_ + retry_period_) : withdrawal;
  }

  void refuse_grant(Instant now, const Record& lease) {
    refused_grant_ = lease.version;
    refused_at_ = now;
  }

 private:
  /// The server looks every 5 s, and waits up to 5 s for each round of pings.
  static constexpr Duration longest_election = std::chrono::seconds{20};

  /// A second, and more for API servers whose clocks differ.
  static constexpr Duration time_to_break_tie = std::chrono::milliseconds{1500};

  [[nodiscard]] bool names_another(const Record& lease) const {
    const auto& preferred = lease.spec.preferred_holder;
    return preferred && !preferred->empty() && *preferred != identity_;
  }

  Candidacy candidacy_;
  std::string identity_;
  std::string advice_;
  /// When the others will have registered again. `long_ago` once no preference from before then is left.
  Instant ties_broken_at_ = long_ago;
  Duration retry_period_;
  Version refused_grant_ = 0;
  Instant refused_at_ = long_ago;
  bool may_fall_back_;
  /// The server has left the Lease free for too long, and has shown no sign of an election since.
  bool server_is_idle_ = false;
};

}  // namespace leasehold::core::detail
