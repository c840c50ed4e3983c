#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/object_sync.hpp>
#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace leasehold::core::detail {

/// Keeps this replica's LeaseCandidate registered and answering, or withdraws it (rules 17 and 19).
class Candidacy {
 public:
  Candidacy(const Timings& timings, Random& random)
      : timings_{fast_enough_for_pings(timings)}, sync_{timings_, random, first_request_id} {}

  /// Whether the server is known to hold no coordinated elections.
  [[nodiscard]] bool unavailable() const { return unavailable_; }

  /// Whether the server can no longer choose us, as far as we know.
  [[nodiscard]] bool withdrawn() const { return unavailable_ || (!record() && !sync_.has_write_in_flight()); }

  /// See CandidateRecord::ranked_by_age.
  [[nodiscard]] bool ranked_by_age() const { return ranked_by_age_; }

  /// Has the candidate created anew at `moment`, if it is there by then. `never` calls that off.
  void register_again_at(Instant moment) {
    register_again_at_ = moment;
    too_old_uid_.clear();
  }

  void receive(Step& step, RequestId id, CandidateReply reply) {
    if (const auto* failure = std::get_if<Failure>(&reply)) {
      unavailable_ = unavailable_ || failure->code == Errc::coordination_unavailable;
      sync_.receive(step, id, *failure);
      return;
    }
    unavailable_ = false;
    if (sync_.receive(step, id, std::get<CandidateSnapshot>(std::move(reply))) && record() && written_ &&
        record()->renew_time == written_) {
      written_.reset();
      renewed_ = step.now();
      sync_.write_landed(step);
    }
    ranked_by_age_ = record() ? record()->ranked_by_age : ranked_by_age_;
  }

  /// Keeps the candidate in the election. It is first created only when it `may_register`.
  void keep_registered(Step& step, bool may_register) {
    if (step.wait_until(register_again_at_)) {
      register_again_at_ = never;
      too_old_uid_ = record() && ranked_by_age_ ? record()->uid : "";
    }
    if (record() && !too_old_uid_.empty() && record()->uid == too_old_uid_) {
      withdraw(step);
      return;
    }
    set_wanted(true);
    if ((record() || may_register) && step.wait_until(std::max(renewal_due(), sync_.write_due(never)))) {
      WriteCandidate write = sync_.open_write(step);
      write.record = record().value_or(CandidateRecord{});
      // Later than the ping whatever our clock says, and never the same twice.
      const auto previous = std::max({write.record.ping_time, write.record.renew_time, written_}).value_or(WallTime{});
      write.record.renew_time = written_ = std::max(step.wall(), previous + std::chrono::microseconds{1});
      write.record.outdated = false;
      step.emit(std::move(write));
      step.set_alarm(sync_.write_due(never));
    }
    read_and_watch(step);
  }

  void withdraw(Step& step) {
    set_wanted(false);
    if (withdrawn()) {
      return;
    }
    if (record() && step.wait_until(sync_.write_due(never))) {
      const WriteCandidate write = sync_.open_write(step);
      step.emit(DeleteCandidate{write.id, write.delivery});
      step.set_alarm(sync_.write_due(never));
    }
    read_and_watch(step);
  }

 private:
  /// Far from the ids of the Lease's requests.
  static constexpr RequestId first_request_id = RequestId{1} << 62U;
  /// The server pings all candidates once one is 15 minutes old, and ignores it at 30.
  static constexpr Duration renewal_period = std::chrono::minutes{5};

  /// The server waits 5 s for an answer to its ping, whatever our timings.
  static Timings fast_enough_for_pings(Timings timings) {
    timings.retry_period = std::min<Duration>(timings.retry_period, std::chrono::seconds{2});
    return timings;
  }

  [[nodiscard]] const std::optional<CandidateRecord>& record() const { return sync_.latest().record(); }

  void set_wanted(bool wanted) {
    if (std::exchange(wanted_, wanted) != wanted) {
      sync_.restart_writes();
    }
  }

  [[nodiscard]] Instant renewal_due() const {
    if (!record() || !record()->renew_time || record()->ping_time >= record()->renew_time) {
      return long_ago;
    }
    // Not at once if it is outdated, or twins of differing versions would rewrite it without pause.
    return renewed_ + (record()->outdated ? timings_.lease_duration : renewal_period);
  }

  void read_and_watch(Step& step) { sync_.read_and_watch(step, {timings_.lease_duration, timings_.retry_period}); }

  Timings timings_;
  ObjectSync<CandidateRecord> sync_;
  /// The renewTime of our newest write, until it is seen.
  std::optional<WallTime> written_;
  Instant renewed_ = long_ago;
  Instant register_again_at_ = never;
  std::string too_old_uid_;
  bool ranked_by_age_ = false;
  bool wanted_ = true;
  bool unavailable_ = false;
};

}  // namespace leasehold::core::detail
