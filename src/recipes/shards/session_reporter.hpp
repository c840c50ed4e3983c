#pragma once

#include <leasehold/shard_options.hpp>

#include "recipes/election/term_reporter.hpp"
#include "recipes/shards/shards_actions.hpp"

#include <map>
#include <memory>
#include <utility>
#include <variant>

namespace leasehold::detail {

/// Accounts for a member's sessions as for an elector's terms: their margin, their errors, and why each ended.
class SessionReporter {
 public:
  SessionReporter(const ShardOptions& options, TermReporter::Log log)
      : status_{{.timings = options.timings, .ride_out = options.ride_out}},
        terms_{options.timings, 0, status_, std::move(log)} {}

  /// Safe from any thread.
  [[nodiscard]] Status status(core::Instant now) const { return status_.status(now, core::never); }

  TermReporter& terms() { return terms_; }
  [[nodiscard]] core::Instant warning_due() const { return terms_.warning_due(); }

  void opened(const core::detail::OpenLease& open) {
    if (open.kind == core::detail::OpenLease::Kind::own_session) {
      lease_ = open.lease;
      sent_.clear();
    }
  }

  void sent(core::Instant now, const core::detail::OnLease& on) {
    if (on.lease != lease_) {
      return;
    }
    if (const auto* write = std::get_if<core::Write>(&on.action)) {
      sent_[write->id] = {now, in_session_};
    } else if (const auto* read = std::get_if<core::Read>(&on.action)) {
      sent_[read->id] = {now, false};
    } else if (const auto* cancel = std::get_if<core::Cancel>(&on.action)) {
      sent_.erase(cancel->id);
    }
  }

  void answered(core::Instant now, core::detail::LeaseHandle lease, core::RequestId id, const core::Failure* failure) {
    const auto request = lease == lease_ ? sent_.extract(id) : Requests::node_type{};
    const bool was_renewal = request && request.mapped().is_renewal;
    if (failure != nullptr) {
      status_.request_failed(failure->code, was_renewal);
    } else if (was_renewal) {
      status_.renewal_took(now - request.mapped().at);
    }
    if (request) {
      terms_.answered(now, request.mapped().at, was_renewal, failure);
    }
  }

  void started(core::Instant now, const core::detail::StartSession& start, std::shared_ptr<Tenure> tenure) {
    in_session_ = true;
    status_.term_started(std::make_shared<TermState>(std::move(tenure), start.lease.version, nullptr));
    terms_.started(now, start.deadline, start.lease);
    terms_.count_throttling_from_now();
  }

  TermEnd ended(core::Instant now, const core::detail::EndSession& session) {
    in_session_ = false;
    return terms_.ended(now, session.end.detail.empty()
                                 ? terms_.explain(now, session.end.reason, session.lease, session.why_lapsed)
                                 : session.end);
  }

  [[nodiscard]] bool in_session() const { return in_session_; }

 private:
  struct Sent {
    core::Instant at;
    bool is_renewal;
  };

  using Requests = std::map<core::RequestId, Sent>;

  SharedStatus status_;
  TermReporter terms_;
  /// That of the newest session.
  core::detail::LeaseHandle lease_ = 0;
  Requests sent_;
  bool in_session_ = false;
};

}  // namespace leasehold::detail
