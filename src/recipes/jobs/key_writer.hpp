#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/requests.hpp>
#include <leasehold/core/detail/common/retry_schedule.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/settings.hpp>

#include "recipes/jobs/once_machine.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace leasehold::core::detail {

/// Puts the key of a job that has succeeded on the Lease, whoever holds that and whatever has become of the election
/// (rule 33). It changes only the note. It emits Read, Write and Cancel, and last Finish.
class KeyWriter {
 public:
  enum class Release : std::uint8_t { follows_at_once, is_held_back };

  /// How long it goes on: three times the duration that we write, so until well after our Lease has expired.
  [[nodiscard]] static Duration patience(const Timings& timings) {
    return 3 * std::max<Duration>(timings.lease_duration, timings.renew_deadline + std::chrono::seconds{1});
  }

  /// `once` must outlive it, and see each record first. A release has the key too, so it is given time to land.
  KeyWriter(const OnceMachine& once, const Timings& timings, Release release, Instant now, std::uint64_t seed,
            Duration ride_out = {})
      : once_{once},
        timeout_{timings.renew_deadline},
        period_{timings.retry_period},
        begins_{release == Release::follows_at_once ? now + timings.retry_period / 4 : now},
        ends_{now + ride_out + patience(timings)},
        retries_{timings.retry_period, seed},
        basis_{once.latest()} {}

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

  /// Does all that is due, after any input.
  void proceed(Step& step) {
    const bool is_anothers = basis_ && belongs_to_another(*basis_, LeaseKind::election);
    trouble_ = is_anothers ? explain_other_kind(kind_of(*basis_)) : trouble_;
    if (once_.recorded() || is_anothers || step.wait_until(ends_)) {
      step.emit(Finish{});
      return;
    }
    if (step.wait_until(due())) {
      send(step);
      step.set_alarm(due());
    }
  }

  /// What the last request that failed said, or nothing.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  /// At the pace of a term's last period throughout, since a successor waits only one period for the key.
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
      once_.amend(write.record);
      step.emit(std::move(write));
    } else {
      step.emit(Read{id, delivery});
    }
  }

  const OnceMachine& once_;
  Duration timeout_;
  Duration period_;
  Instant begins_;
  Instant ends_;
  Requests requests_{0};
  RetrySchedule retries_;
  Instant sent_ = long_ago;
  Instant may_dial_at_ = long_ago;
  /// What the next write edits. Empty after a conflict, until a read has told us why.
  std::optional<Record> basis_;
  std::string trouble_;
};

}  // namespace leasehold::core::detail
