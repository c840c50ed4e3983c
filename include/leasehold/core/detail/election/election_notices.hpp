#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/other_kind_notice.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/text.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace leasehold::core::detail {

/// Reports the leader and what is amiss in an election, each thing once for as long as it lasts.
class ElectionNotices {
 public:
  /// No identity: nobody.
  void report_leader(Step& step, std::string_view identity, std::string_view value) {
    if (identity != leader_.identity || value != leader_.value) {
      leader_ = {std::string{identity}, std::string{value}};
      step.emit(leader_);
    }
  }

  /// A twin's record that never changes may just be our own from before a restart, so it must have `renewed`.
  void report_twin(Step& step, bool holds, bool renewed, std::string_view identity) {
    if (holds && renewed && !twin_reported_) {
      step.emit(Notice{Notice::Kind::twin, "another process holds the Lease under this replica's identity, " +
                                               quote(identity) +
                                               ". Only one of them leads, but give each replica a name of its own."});
    }
    twin_reported_ = holds && (renewed || twin_reported_);
  }

  void report_missing_election(Step& step, bool ignores, Duration patience, const std::string& advice) {
    if (!std::exchange(missing_election_reported_, ignores) && ignores) {
      step.emit(Notice{Notice::Kind::uncoordinated, "the Lease has been free for " + format_duration(patience) +
                                                        ", and no election has run." +
                                                        (advice.empty() ? "" : " " + advice)});
    }
  }

  void report_fallback(Step& step, bool falls) {
    if (std::exchange(fallen_back_, falls) != falls) {
      step.emit(Notice{Notice::Kind::uncoordinated, falls ? "falling back to the ordinary election"
                                                          : "coordinated election is available now, and is in use"});
    }
  }

  void report_other_kind(Step& step, std::optional<LeaseKind> kind) { other_kind_.report(step, kind); }

  static void report_tampering(Step& step, bool deleted, Duration wait) {
    step.emit(Notice{Notice::Kind::tampered, std::string{"the Lease was "} + (deleted ? "deleted" : "emptied") +
                                                 " without a release. Waiting " + format_duration(wait) +
                                                 ", in case its holder still leads."});
  }

  static void report_not_released(Step& step, const Record& lease) {
    const bool has_deputies = has_live_mark(lease) && lease.mark->ride_out && !lease.mark->ride_out->deputies.empty();
    step.emit(
        Notice{Notice::Kind::not_released,
               "stopping without a release: the Lease is left to " +
                   (has_deputies ? "its deputies. If they stop too before the store is back, nobody can lead for " +
                                       format_duration(lease.mark->duration)
                                 : "expire")});
  }

 private:
  NewLeader leader_;
  OtherKindNotice other_kind_;
  bool twin_reported_ = false;
  bool missing_election_reported_ = false;
  bool fallen_back_ = false;
};

}  // namespace leasehold::core::detail
