#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/text.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace leasehold::core::detail {

/// Words what an election has to tell, and tells each thing once for as long as it lasts.
class ElectionNotices {
 public:
  /// No identity: nobody.
  void leader_is(Step& step, std::string_view identity, std::string_view value) {
    if (identity != leader_.identity || value != leader_.value) {
      leader_ = {std::string{identity}, std::string{value}};
      step.emit(leader_);
    }
  }

  /// A twin's record that never changes may just be our own from before a restart, so it must have `renewed`.
  void twin_holds(Step& step, bool holds, bool renewed, std::string_view identity) {
    if (holds && renewed && !told_of_twin_) {
      step.emit(Notice{Notice::Kind::twin, "another process holds the Lease under this replica's identity, " +
                                               quote(identity) +
                                               ". Only one of them leads, but give each replica a name of its own."});
    }
    told_of_twin_ = holds && (renewed || told_of_twin_);
  }

  void server_ignores_vacancy(Step& step, bool ignores, Duration patience) {
    if (!std::exchange(told_of_vacancy_, ignores) && ignores) {
      step.emit(Notice{Notice::Kind::uncoordinated,
                       "the Lease has been free for " + format_duration(patience) +
                           ", and no election has run. Check that every API server has "
                           "--feature-gates=CoordinatedLeaderElection=true and a --runtime-config that enables "
                           "LeaseCandidates, and that the candidates are registered and agree on a strategy that some "
                           "controller implements."});
    }
  }

  void falls_back(Step& step, bool falls) {
    if (std::exchange(fallen_back_, falls) != falls) {
      step.emit(Notice{Notice::Kind::uncoordinated, falls ? "falling back to the ordinary election"
                                                          : "coordinated election is available now, and is in use"});
    }
  }

  static void tampered(Step& step, bool deleted, Duration wait) {
    step.emit(Notice{Notice::Kind::tampered, std::string{"the Lease was "} + (deleted ? "deleted" : "emptied") +
                                                 " without a release. Waiting " + format_duration(wait) +
                                                 ", in case its holder still leads."});
  }

  static void not_released(Step& step) {
    step.emit(Notice{Notice::Kind::not_released, "stopping without a release: the Lease is left to expire"});
  }

 private:
  NewLeader leader_;
  bool told_of_twin_ = false;
  bool told_of_vacancy_ = false;
  bool fallen_back_ = false;
};

}  // namespace leasehold::core::detail
