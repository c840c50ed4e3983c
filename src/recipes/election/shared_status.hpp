#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/options.hpp>
#include <leasehold/status.hpp>

#include "recipes/deputies/ride_out_support.hpp"
#include "runtime/term_state.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

namespace leasehold::detail {

/// What a campaign shows to other threads. It never waits for the campaign, which may be the thing that is stuck.
class SharedStatus {
 public:
  explicit SharedStatus(const Options& options)
      : longest_silence_{options.timings.lease_duration},
        drain_timeout_{options.drain_timeout},
        whole_margin_{options.timings.renew_deadline - options.timings.retry_period},
        ride_out_{RideOutSupport::of(options.ride_out) ? std::make_unique<RideOutStatus>() : nullptr} {}

  [[nodiscard]] Term term() const;
  [[nodiscard]] Leader leader() const;
  /// All but the names. See TermSet::start_waits_since().
  [[nodiscard]] Status status(core::Instant now, core::Instant start_queued) const;

  /// Returns what it was.
  bool set_withdrawn(bool withdrawn);
  void expects_turn(core::Instant moment);
  void term_started(std::shared_ptr<TermState> term);
  void term_ended(core::Instant now, const TermEnd& end);
  void margin_is(double part, bool warned);
  /// Returns the one before.
  Leader leader_is(Leader leader);
  void noticed(const core::Notice& notice);
  void renewal_took(core::Duration time);
  void request_failed(Errc code, bool was_renewal);
  void kind_is(core::LeaseKind kind) { kind_ = kind; }
  void schedule_is(const ScheduleStatus& schedule);
  void witness_released();
  void hear(const core::detail::DeputyNews& news);
  void finished(std::string error);

 private:
  [[nodiscard]] Status::State state(bool leading) const;
  [[nodiscard]] std::string why_stuck(core::Instant now, core::Instant start_queued) const;

  const core::Duration longest_silence_;
  const core::Duration drain_timeout_;
  const core::Duration whole_margin_;

  std::atomic<core::LeaseKind> kind_ = core::LeaseKind::unknown;
  mutable std::mutex mutex_;
  std::shared_ptr<TermState> term_;
  Leader leader_;
  Counters counters_;
  std::shared_ptr<const TermEnd> last_end_;
  std::unique_ptr<RideOutStatus> ride_out_;
  std::unique_ptr<ScheduleStatus> schedule_;
  double margin_ = 1;
  std::string trouble_;
  std::string error_;
  core::Instant turn_due_ = core::never;
  core::Instant term_ended_ = core::never;
  bool started_ = false;
  bool withdrawn_ = false;
  bool finished_ = false;
};

}  // namespace leasehold::detail
