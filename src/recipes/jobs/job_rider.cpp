#include "recipes/jobs/job_rider.hpp"

#include "support/entropy.hpp"

#include <utility>
#include <variant>

namespace leasehold::detail {
namespace {

using core::detail::JobMachine;
using core::detail::RunEnd;

void check_starter(const JobRider::Starter& start) {
  if (!start) {
    throw Error{Errc::invalid_options, "a job or a schedule was given an empty function. Pass it the work."};
  }
}

JobMachine::Limits limits_of(const ElectionDriver::Patience& patience) {
  return {patience.timings, patience.ride_out, patience.drain_timeout};
}

}  // namespace

std::shared_ptr<const core::detail::KeyLedger> JobRider::attach(ElectionDriver& driver, const std::string& key,
                                                                Starter start) {
  if (key.empty() || key.size() > longest_job_key) {
    throw Error{Errc::invalid_options, "the job's key has " + std::to_string(key.size()) +
                                           " bytes, but must have from 1 to " + std::to_string(longest_job_key) +
                                           ". Use a date or a version."};
  }
  check_starter(start);
  auto ledger = std::make_shared<core::detail::KeyLedger>(key);
  driver.carry(std::make_shared<JobRider>(driver, ledger, nullptr, limits_of(driver.patience()), std::move(start)));
  return ledger;
}

void JobRider::attach(ElectionDriver& driver, const Schedule& schedule, Starter start) {
  validate(schedule);
  check_starter(start);
  auto limits = limits_of(driver.patience());
  limits.finish_within = std::min(limits.drain_timeout, schedule.finish_within.value_or(limits.drain_timeout / 4 * 3));
  limits.max_run = schedule.max_run;
  const auto ledger = std::make_shared<core::detail::TickLedger>(schedule, limits.timings);
  driver.carry(std::make_shared<JobRider>(driver, ledger, &ledger->status(), limits, std::move(start)));
}

std::exception_ptr JobRider::overrun_in(const core::detail::KeyLedger& ledger) {
  return ledger.timed_out()
             ? std::make_exception_ptr(Error{Errc::timed_out, "the job's watchdog ran out, so it has failed."})
             : nullptr;
}

bool JobRider::conclude(const JobRun& run, const std::exception_ptr& exception) {
  // Guards are refused from just before the stop token is signalled, and work may return for either.
  if (!run.term().keep()) {
    return false;  // Whether it had finished cannot be known.
  }
  exception ? run.fail("it threw " + Driver::describe(exception)) : run.succeed();
  return static_cast<bool>(exception);
}

JobRider::JobRider(ElectionDriver& driver, std::shared_ptr<core::detail::Ledger> ledger, const ScheduleStatus* schedule,
                   const JobMachine::Limits& limits, Starter start)
    : driver_{driver},
      ledger_{std::move(ledger)},
      schedule_{schedule},
      machine_{*ledger_, limits, random_seed()},
      start_{std::move(start)},
      runs_{driver, {}} {}

bool JobRider::see(const core::Record& record) {
  ledger_->see(record);
  return ledger_->is_closed() && !report_;
}

void JobRider::term_started(const std::shared_ptr<TermState>& term, bool is_news) {
  if (!is_news) {
    ledger_->assume_taken_over();
  }
  term_ = term;
  machine_.term_started(driver_.now().elapsed);
}

void JobRider::term_ended(TermEnd& end) {
  term_.reset();
  machine_.term_ended();
  end_run();
  if (const std::string failure = std::exchange(failure_, {}); !failure.empty() && is_by_choice(end.reason)) {
    end = {end.reason, Cause::application, "the job failed: " + failure + "."};
  }
  if (std::exchange(ignores_stop_, false)) {
    end.detail = "a run was still going drain_timeout after it was told to stop. Make the work heed its stop token.";
  }
}

bool JobRider::follow_up() {
  core::detail::Step step{driver_.now()};
  if (const auto& record = driver_.election_->record()) {
    ledger_->follow_election(*record);
  }
  const bool wedged = follow_run(step);
  const auto orders = machine_.proceed(step, Term{term_}.valid() && !driver_.stop_asked() && !driver_.has_failed());
  wake_ = step.alarm();
  send(step);
  if (schedule_ != nullptr) {
    driver_.shared_status_.schedule_is(*schedule_);
  }
  if (orders.stop_run && run_has_term_) {
    runs_.drain(only_run);
  }
  if (orders.start_run) {
    start_run(*orders.start_run);
  }
  if (orders.renew) {
    driver_.renew_now();
  }
  if (orders.step_down) {
    driver_.carry_out(driver_.election_->step_down(driver_.now()));
  }
  if (orders.forfeit || wedged) {
    ignores_stop_ = !wedged;
    driver_.carry_out(driver_.election_->forfeit(driver_.now(), StopReason::watchdog_expired));
  }
  if (orders.leave) {
    driver_.carry_out(driver_.election_->stop(driver_.now()));
  }
  return orders.stop_run || orders.start_run || orders.renew || orders.step_down || orders.forfeit || wedged ||
         orders.leave;
}

bool JobRider::follow_run(core::detail::Step& step) {
  bool wedged = false;
  while (report_) {
    // In this order, since a run reports before its term can be idle.
    const auto progress = runs_.take_progress();
    const auto word = report_->take();
    if (word) {
      machine_.run_ended(step, word->end, word->how);
      failure_ = word->end == RunEnd::failed && schedule_ == nullptr ? word->how : "";
    }
    if (!progress.wedged.empty()) {
      machine_.run_ended(step, RunEnd::timed_out);
      wedged = true;
    }
    if (!progress.closed.empty()) {
      machine_.run_closed();
      guard_.reset();
      report_.reset();
    } else if (!progress.drained.empty()) {
      end_run();
    } else if (word && run_has_term_) {
      runs_.drain(only_run);  // So that a run which has left nothing behind is closed before the machine decides.
    } else {
      break;
    }
  }
  return wedged;
}

void JobRider::start_run(Tick tick) {
  guard_ = term_->hold();
  report_ = std::make_shared<RunReport>();
  runs_.share_tenure_of(*term_);
  run_has_term_ = true;
  const JobRun run{std::make_shared<RunState>(runs_.start(only_run, term_->token()), tick, report_)};
  if (!driver_.has_failed()) {
    driver_.call([&] { start_(run); });
  }
}

void JobRider::end_run() {
  if (std::exchange(run_has_term_, false)) {
    runs_.end(only_run);
    runs_.tell_stopped(only_run, StopReason::released);
  }
}

void JobRider::send(core::detail::Step& step) {
  for (const auto& action : step.take_actions()) {
    if (const auto* notice = std::get_if<core::Notice>(&action)) {
      driver_.log(notice->kind == core::Notice::Kind::not_released ? LogLevel::error : LogLevel::warning,
                  notice->message);
    } else if (driver_.running()) {
      port_.perform(*driver_.lock_, action, std::bind_front(&JobRider::receive, this));
    }
  }
}

void JobRider::receive(core::RequestId id, const core::Reply& reply) {
  driver_.turn([&] {
    if (const auto* snapshot = std::get_if<core::Snapshot>(&reply); snapshot != nullptr && snapshot->record) {
      ledger_->see(*snapshot->record);
    }
    core::detail::Step step{driver_.now()};
    machine_.receive(step, id, reply);
    send(step);
  });
}

bool JobRider::holds_up_finish() {
  const bool holds = machine_.is_recording_last_run();
  if (holds && !std::exchange(warned_of_delay_, true)) {
    driver_.log(LogLevel::warning, ledger_->owed() + " is not recorded yet, so leasehold keeps trying until " +
                                       format_duration(machine_.patience()) + " after the job succeeded");
  }
  return holds;
}

void JobRider::finished() {
  port_.clear();
  end_run();
  guard_.reset();
}

}  // namespace leasehold::detail
