#pragma once

#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/history.hpp>
#include <leasehold/core/record.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::core::detail {

enum class RunEnd : std::uint8_t { succeeded, failed, timed_out, cut_short };

/// What is done, by a note on the Lease and by this replica's own work, and so what is to run next.
class Ledger {
 public:
  Ledger() = default;
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  virtual ~Ledger() = default;

  /// Call with every record from the store, before the Election gets it. So no term starts before this has seen the
  /// record of its claim.
  void see(const Record& record) {
    const bool is_newest = record.version > latest_.version;
    learn(record, is_newest);
    if (!is_newest) {
      return;
    }
    latest_ = record;
    // A grant has no acquireTime, and so changes neither.
    if (record.spec.holder.empty()) {
      // A release for a holder that rides out says only that it has expired (rule 37).
      const auto history = history_of(record);
      const bool expired = !history.empty() && history.front().ending == Ending::expired;
      held_since_ = expired ? history.front().start : std::optional<WallTime>{};
    } else if (record.spec.acquire_time && record.spec.acquire_time != held_since_) {
      taken_over_ = std::exchange(held_since_, record.spec.acquire_time).has_value();
    }
  }

  /// Call with the Election's record after each turn. Its versions fall when the store is restored (rule 1).
  void follow_election(const Record& record) {
    if (record.version < std::exchange(election_version_, record.version)) {
      latest_ = {};
      see(record);
    }
  }

  /// The latest term began before this could see how.
  void assume_taken_over() { taken_over_ = true; }

  /// How long a term that has just started waits before its first run. A predecessor that did not release may have
  /// ended a run in an outage that has only now ended, and be about to record it.
  [[nodiscard]] Duration start_delay(Duration retry_period) const { return taken_over_ ? retry_period : Duration{}; }

  /// The newest record seen.
  [[nodiscard]] const Record& latest() const { return latest_; }

  /// Call with every record that is written.
  virtual void amend(WallTime now, Record& record) const = 0;
  /// Call after every input.
  virtual void keep_up(Step& /*step*/) {}
  /// Call when a run could start. Returns the tick of the one that does, which is any time if there are no ticks.
  virtual std::optional<WallTime> start_run(Step& step) = 0;
  /// Call once for each run that started. `how` is for one that failed.
  virtual void run_ended(Step& step, RunEnd end, const std::string& how) = 0;

  /// Names what this replica has done and the Lease has not shown, as in `the key "v1"`. Otherwise empty.
  [[nodiscard]] virtual std::string owed() const = 0;
  /// Whether no run will ever start here again.
  [[nodiscard]] virtual bool is_closed() const { return false; }

 private:
  virtual void learn(const Record& record, bool is_newest) = 0;

  Record latest_;
  Version election_version_ = 0;
  /// The acquireTime of the latest term, until it is released.
  std::optional<WallTime> held_since_;
  /// No release came before the latest term.
  bool taken_over_ = false;
};

}  // namespace leasehold::core::detail
