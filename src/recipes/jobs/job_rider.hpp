#pragma once

#include <leasehold/jobs.hpp>

#include "recipes/election/election_driver.hpp"
#include "recipes/election/rider.hpp"
#include "recipes/jobs/job_machine.hpp"
#include "recipes/jobs/key_ledger.hpp"
#include "recipes/jobs/run_state.hpp"
#include "recipes/jobs/tick_ledger.hpp"
#include "runtime/lease_port.hpp"
#include "runtime/term_set.hpp"

#include <exception>
#include <functional>
#include <memory>
#include <string>

namespace leasehold::detail {

/// Drives a JobMachine in an elector's turns, and decides nothing. Each run has a term of its own, on the tenure of the
/// elector's, and holds a guard on that.
class JobRider final : public Rider {
 public:
  using Starter = std::function<void(JobRun)>;

  // Each is safe from any thread, and throws Error with Errc::invalid_options.
  /// Read the result only once the elector's run is over.
  static std::shared_ptr<const core::detail::KeyLedger> attach(ElectionDriver& driver, const std::string& key,
                                                               Starter start);
  static void attach(ElectionDriver& driver, const Schedule& schedule, Starter start);

  /// Why an elector's run that has ended in no error has left its job undone, unless it was just stopped.
  static std::exception_ptr overrun_in(const core::detail::KeyLedger& ledger);

  /// Reports how work that has just returned, or thrown `exception`, has ended. Returns true if it failed.
  static bool conclude(const JobRun& run, const std::exception_ptr& exception);

  /// `schedule` is null, or the ledger's status.
  JobRider(ElectionDriver& driver, std::shared_ptr<core::detail::Ledger> ledger, const ScheduleStatus* schedule,
           const core::detail::JobMachine::Limits& limits, Starter start);

  bool see(const core::Record& record) override;
  void amend(core::Record& record) const override { ledger_->amend(driver_.now().wall, record); }
  void term_started(const std::shared_ptr<TermState>& term, bool is_news) override;
  void term_drains() override { machine_.term_drains(driver_.now().elapsed); }
  void term_ended(TermEnd& end) override;
  bool follow_up() override;
  [[nodiscard]] core::Instant wake_at() const override { return std::min(wake_, runs_.wake_at()); }
  bool holds_up_finish() override;
  void finished() override;
  void abandon() override { runs_.abandon(); }

 private:
  static constexpr TermKey only_run = 0;

  /// Returns whether the run's watchdog has expired.
  bool follow_run(core::detail::Step& step);
  void start_run(Tick tick);
  void end_run();
  void send(core::detail::Step& step);
  void receive(core::RequestId id, const core::Reply& reply);

  ElectionDriver& driver_;
  const std::shared_ptr<core::detail::Ledger> ledger_;
  const ScheduleStatus* schedule_;
  core::detail::JobMachine machine_;
  const Starter start_;
  LeasePort port_;
  TermSet runs_;
  /// The elector's, while it lasts.
  std::shared_ptr<TermState> term_;
  // Until the run has closed.
  std::shared_ptr<void> guard_;
  std::shared_ptr<RunReport> report_;
  bool run_has_term_ = false;
  /// How the job has failed in this term, if it has.
  std::string failure_;
  core::Instant wake_ = core::never;
  bool ignores_stop_ = false;
  bool warned_of_delay_ = false;
};

}  // namespace leasehold::detail
