#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/requests.hpp>
#include <leasehold/core/detail/common/retry_schedule.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/settings.hpp>

#include "recipes/jobs/ledger.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace leasehold::core::detail {

/// Puts what a ledger owes on the Lease once the term is over, whoever holds that and whatever has become of the
/// election (rules 33 and 39). It changes only the notes. It emits Read, Write and Cancel.
class LedgerWriter {
 public:
  /// `ledger` must outlive it, and see each record first. A release has the note too, so it is given time to land.
  LedgerWriter(const Ledger& ledger, const Timings& timings, Instant now, std::uint64_t seed, RequestId first_request)
      : ledger_{ledger},
        timeout_{timings.renew_deadline},
        period_{timings.retry_period},
        begins_{now + timings.retry_period / 4},
        requests_{first_request},
        retries_{timings.retry_period, seed},
        basis_{ledger.latest()} {}

  void receive(Step& step, RequestId id, const Reply& reply) {
    const auto request = requests_.close(id);
    if (!request) {
      return;
    }
    const auto* failure = std::get_if<Failure>(&reply);
    if (failure == nullptr || failure->code != Errc::timed_out) {
      retries_.answered();
    }
    if (failure == nullptr) {
      basis_ = std::get<Snapshot>(reply).record.value_or(Record{});
    } else if (failure->code == Errc::conflict) {
      basis_.reset();
    } else {
      trouble_ = failure->diagnostic;
    }
    if (failure == nullptr && request->kind == Request::Kind::read) {
      retries_.stop_awaiting();
    } else {
      // Also after a write that was accepted, in case the store has dropped the note.
      retries_.failed(step.now(), id, failure == nullptr ? Failure{} : *failure);
    }
  }

  /// Does all that is due, after any input. Returns false if it never could succeed.
  bool proceed(Step& step) {
    if (basis_ && belongs_to_another(*basis_, LeaseKind::election)) {
      trouble_ = explain_other_kind(kind_of(*basis_));
      return false;
    }
    if (step.wait_until(due())) {
      send(step);
      step.set_alarm(due());
    }
    return true;
  }

  void cancel(Step& step) { requests_.cancel_all(step); }

  /// What the last request that failed said, or nothing.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  /// At the pace of a term's last period throughout, since a successor waits only one period for the note.
  [[nodiscard]] Instant due() const { return std::max(begins_, retries_.due(sent_ + period_)); }

  void send(Step& step) {
    // A dial of its own in each half period is soon enough for that, and all that a stalled server should get.
    const bool fresh = retries_.wants_fresh_connection();
    const bool dials = fresh && step.reached(may_dial_at_);
    may_dial_at_ = dials ? step.now() + period_ / 2 : may_dial_at_;
    sent_ = step.now();
    const Delivery delivery{.timeout = timeout_, .fresh_connection = fresh, .urgent = true, .last_chance = dials};
    const RequestId id = requests_.open(step, basis_ ? Request::Kind::write : Request::Kind::read, 0);
    retries_.sent(step.now(), id, {});  // Slow replies earn no patience: the outage may end at any moment.
    if (basis_) {
      Write write{id, delivery, *basis_};
      ledger_.amend(step.wall(), write.record);
      step.emit(std::move(write));
    } else {
      step.emit(Read{id, delivery});
    }
  }

  const Ledger& ledger_;
  Duration timeout_;
  Duration period_;
  Instant begins_;
  Requests requests_;
  RetrySchedule retries_;
  Instant sent_ = long_ago;
  Instant may_dial_at_ = long_ago;
  /// What the next write edits. Empty after a conflict, until a read has told us why.
  std::optional<Record> basis_;
  std::string trouble_;
};

}  // namespace leasehold::core::detail
