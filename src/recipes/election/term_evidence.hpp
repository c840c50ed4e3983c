#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/term_end.hpp>

#include <array>
#include <optional>
#include <string>

namespace leasehold::detail {

/// What has befallen one term since its last renewal, and what that shows. It reads no clock, and decides nothing
/// about the election.
class TermEvidence {
 public:
  /// The claim has been acknowledged, and is in `lease`.
  TermEvidence(const Timings& timings, core::Instant now, core::Instant deadline, const core::Record& lease);

  /// Returns true if this renewal, as the first after a warning, has used less than half of the margin.
  bool renewed(core::Instant now, core::Instant deadline);
  void answered(core::Instant now, core::Instant sent, bool was_renewal, const core::Failure* failure);
  /// The elector is running, and had asked to at `due`.
  void runs(core::Instant now, core::Instant due);
  /// In all, since some moment before the term. Call after each renewal, and before a diagnosis.
  void throttled(core::Duration total, bool after_renewal);
  /// The drain begins. `own_wish` is empty, or says what the application asked for.
  void drains(const core::Record& lease, std::int32_t priority, const std::string& own_wish);

  /// The part of the margin, D - R, that was left when the last renewal landed, or at the warning.
  [[nodiscard]] double margin_left() const { return margin_left_; }

  /// When half of the margin will be used up, or `never` once that has been warned of.
  [[nodiscard]] core::Instant warning_due() const;
  /// Empty if it is too late for one.
  std::optional<std::string> take_warning(core::Instant now);

  /// `lease` is as last seen.
  [[nodiscard]] TermEnd explain(core::Instant now, StopReason reason, const std::optional<core::Record>& lease) const;

 private:
  [[nodiscard]] core::Duration margin() const { return timings_.renew_deadline - timings_.retry_period; }
  [[nodiscard]] TermEnd explain_lateness(core::Instant now) const;
  [[nodiscard]] std::optional<std::string> describe_stall() const;
  [[nodiscard]] TermEnd explain_late_work(StopReason reason, const std::string& what) const;
  [[nodiscard]] std::string describe_overwrite(const core::Record& lease) const;

  /// All that a renewal makes void.
  struct SinceRenewal {
    core::Duration stalled{};
    /// Only this much came before the deadline, and so can have cost the term.
    core::Duration stalled_in_time{};
    /// A stall began some time between the elector's last run and its next, so it can be longer by this.
    core::Duration uncertainty{};
    core::Duration throttled{};
    core::Duration longest_reply{};
    core::Instant renewal_answered = core::long_ago;
    core::Instant read_answered = core::long_ago;
    std::optional<core::Failure> failure{};
    core::Instant first_failed = core::never;
    core::Instant last_failed = core::long_ago;
    int conflicts = 0;
  };

  Timings timings_;
  std::optional<core::Mark> own_mark_;
  std::string identity_;
  std::string uid_;
  core::Instant deadline_ = core::never;
  core::Instant renewed_{};
  core::Instant last_run_;
  /// Of the last renewals, the newest first.
  std::array<core::Duration, 3> round_trips_{};
  core::Duration throttled_before_{};
  SinceRenewal since_;
  double margin_left_ = 1;
  bool warned_ = false;
  TermEnd yield_;
};

}  // namespace leasehold::detail
