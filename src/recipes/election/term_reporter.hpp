#pragma once

#include <leasehold/core/history.hpp>
#include <leasehold/log.hpp>

#include "recipes/election/shared_status.hpp"
#include "recipes/election/term_evidence.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::detail {

/// Tells the log and the status how an elector's terms fare: the margin of each, why it ended, and a rival's death.
class TermReporter {
 public:
  using Log = std::function<void(LogLevel, const std::string&)>;

  TermReporter(const Timings& timings, std::int32_t priority, SharedStatus& status, Log log)
      : timings_{timings}, priority_{priority}, status_{status}, log_{std::move(log)} {}

  void started(core::Instant now, core::Instant deadline, const core::Record& lease);
  /// Call after started(), once the application has been told, so that a hand-over does not wait for the cgroup's
  /// files.
  void count_throttling_from_now();
  void renewed(core::Instant now, core::Instant deadline);
  void answered(core::Instant now, core::Instant sent, bool was_renewal, const core::Failure* failure);
  void drains(const std::optional<core::Record>& lease);
  /// With a ride-out, `why_lapsed` is added to the account of a deadline that has passed.
  TermEnd explain(core::Instant now, StopReason reason, const std::optional<core::Record>& lease,
                  const std::string& why_lapsed);
  /// Returns `end`.
  TermEnd ended(core::Instant now, TermEnd end);

  /// Call before each input to the election, and with the alarm after it.
  void runs(core::Instant now);
  void sleeps_until(core::Instant due) { due_ = due; }

  [[nodiscard]] core::Instant warning_due() const { return evidence_ ? evidence_->warning_due() : core::never; }
  /// Call at warning_due(), with the election's alarm, which a callback may have outlasted.
  void warn(core::Instant now, core::Instant election_due);

  /// Call whenever the Lease may have changed.
  void sees(const std::optional<core::Record>& lease);

  /// Returns whether the deputies are other ones than it last returned true for.
  bool hears(const core::detail::DeputyNews& news);

  void set_priority(std::int32_t priority) { priority_ = priority; }
  /// What the application has asked for, which explains a drain that follows at once.
  void set_wish(std::string wish) { wish_ = std::move(wish); }

 private:
  Timings timings_;
  std::int32_t priority_;
  SharedStatus& status_;
  Log log_;
  /// Null outside a term.
  std::unique_ptr<TermEvidence> evidence_;
  core::Instant due_ = core::never;
  core::Instant last_run_{};
  std::string wish_;
  std::vector<std::string> deputies_;
  /// The acquireTime that the Lease last showed.
  std::optional<core::WallTime> term_seen_;
};

}  // namespace leasehold::detail
