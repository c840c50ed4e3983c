#include <leasehold/core/text.hpp>
#include <leasehold/jobs.hpp>

#include "common/commands.hpp"
#include "common/electors.hpp"
#include "common/event_printer.hpp"
#include "common/output.hpp"
#include "run/job.hpp"
#include "run/rival_activity.hpp"
#include "run/run_flags.hpp"
#include "run/signal_queue.hpp"
#include "run/signals.hpp"
#include "run/store_refusals.hpp"
#include "support/logging.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <map>

namespace leasehold::cli {
namespace {

sigset_t supervised_signals() {
  sigset_t signals = signals_for_command();
  sigaddset(&signals, SIGCHLD);
  return signals;
}

std::string describe(const Report& outcome) {
  return "the command " + (outcome.signal != 0 ? "was killed by " + signal_name(outcome.signal)
                                               : "exited with code " + std::to_string(outcome.number));
}

/// Runs the command for each term, key or tick, and decides what leasehold exits with.
class Supervisor {
 public:
  Supervisor(const CommonFlags& common, const RunFlags& flags)
      : flags_{flags},
        output_{common.output},
        logger_{common.logger},
        // The command shares standard output, and is what matters, so it runs on whatever becomes of the events.
        events_{io_, common.output, std::nullopt, [](const std::string& why) { complain(why); }},
        electors_{io_,
                  common,
                  flags.election,
                  {.print = std::bind_front(&Supervisor::print_event, this),
                   .on_started = std::bind_front(&Supervisor::on_started, this),
                   .on_stopped = [this](const TermEnd&) { on_stopped(); },
                   .on_lease =
                       [this](const std::string& lease) {
                         return ElectionHooks{std::bind_front(&Supervisor::on_record, this, lease),
                                              std::bind_front(&Supervisor::on_write, this, lease),
                                              std::bind_front(&Supervisor::on_failure, this),
                                              {},
                                              std::bind_front(&Supervisor::explain, this)};
                       }}} {
    if (flags.once_per) {
      attach_job(electors_.first(), *flags.once_per, std::bind_front(&Supervisor::start_run, this));
    } else if (flags.every) {
      attach_schedule(electors_.first(), schedule_of(flags), std::bind_front(&Supervisor::start_run, this));
    }
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  }

  Exit run() {
    signals_.watch([this] { catch_up(); });
    await_leadership();
    electors_.for_each([this](auto& elector) {
      elector.async_run([this, &elector](const boost::system::error_code& error) {
        if (error) {
          give_up(elector.diagnostic());
        }
        finished_ = true;
        job_ ? await_last_job() : close();
      });
    });
    io_.run();
    if (const auto loss = events_.flush()) {
      complain(*loss);
    }
    // A job that was to run once has not succeeded by never running.
    return static_cast<Exit>(code_.value_or(flags_.once || flags_.once_per ? 128 + stop_.number : 0));
  }

 private:
  [[nodiscard]] const Timings& timings() const { return flags_.election.options.timings; }
  [[nodiscard]] bool is_signalled() const { return stop_.number != 0; }

  /// Whether it is the library that says when to start the command.
  [[nodiscard]] bool has_runs() const { return flags_.once_per || flags_.every; }

  void stop_electing() {
    electors_.for_each([](auto& elector) { elector.stop(); });
  }

  /// Standard output is the command's, unless a program has asked for the events.
  void print_event(Json event, const std::string& sentence) {
    if (output_ == Output::json) {
      events_.print(std::move(event), sentence);
    } else {
      tell_on_stderr(sentence);
    }
  }

  void give_up(const std::string& why, int code = 1) {
    complain(why);
    leave(code);
  }

  void leave(int code) {
    code_ = code_.value_or(code);
    stop_electing();
  }

  void on_record(const std::string& lease, const std::optional<core::Record>& record) {
    key_is_done_ =
        key_is_done_ || (record && flags_.once_per && std::ranges::count(done_keys(*record), *flags_.once_per) > 0);
    RivalActivity& activity = rivals_[lease];
    activity.see(record);
    leave_if_done();
    if (!code_ && flags_.no_wait && !is_signalled() && all_are_busy()) {
      has_run_
          ? give_up("another replica has taken over from this one, and --no-wait forbids waiting")
          : give_up("another replica leads, so with --no-wait the command is not run", static_cast<int>(Exit::busy));
    } else if (waits_out_holder_ && all_are_busy()) {
      time_out();
    }
  }

  /// A run that began before a predecessor's key arrived is left to finish, since nobody would complete its work.
  void leave_if_done() {
    if (!code_ && !job_ && key_is_done_) {
      print_event({{"event", "already_done"}, {"key", *flags_.once_per}, {"lease", flags_.election.names.front()}},
                  "the key " + quote(*flags_.once_per) + " is done, so there is nothing to run");
      leave(0);
    }
  }

  void on_failure(const core::Failure& failure) {
    if (flags_.no_wait && !job_ && !code_ && !is_signalled() &&
        refusals_.persist(failure, flags_.election.options.timings.retry_period)) {
      give_up("the store keeps refusing this replica, and --no-wait forbids waiting: " + failure.diagnostic);
    }
  }

  [[nodiscard]] bool all_are_busy() const {
    return std::cmp_equal(std::ranges::count_if(rivals_, [](const auto& each) { return each.second.busy(); }),
                          flags_.election.slots.value_or(1));
  }

  void on_write(const std::string& lease, const core::Record& record) {
    rivals_[lease].wrote(flags_.election.options.identity, record);
  }

  /// A term that is lost during a stop ends the run before the command has ended.
  void await_last_job() {
    patience_.expires_after(timings().lease_duration - timings().renew_deadline + std::chrono::seconds{1});
    patience_.async_wait([this](const boost::system::error_code& cancelled) {
      if (!cancelled && job_) {
        give_up("the command's processes cannot be killed, so the Lease is left to expire");
        close();
      }
    });
  }

  void close() {
    patience_.cancel();
    overrun_.cancel();
    signals_.close();
    events_.close();
  }

  void await_leadership() {
    waits_out_holder_ = false;
    if (flags_.timeout) {
      time_out_after(*flags_.timeout);
    }
  }

  void time_out_after(std::chrono::nanoseconds time) {
    if (finished_) {
      return;
    }
    patience_.expires_after(time);
    patience_.async_wait([this](const boost::system::error_code& cancelled) {
      if (!cancelled) {
        time_out();
      }
    });
  }

  /// Each attempt counts a holder's duration afresh, so with a shorter --timeout one crash would block them all.
  void time_out() {
    if (job_ || code_ || is_signalled()) {
      return;
    }
    std::chrono::seconds longest{};
    for (const auto& [lease, rival] : rivals_) {
      longest = std::max(longest, rival.silent_for_up_to());
    }
    if (longest == std::chrono::seconds{} || std::exchange(waits_out_holder_, true)) {
      give_up("gave up waiting for leadership after " + format_duration(*flags_.timeout));
      return;
    }
    detail::log(logger_, LogLevel::warning,
                "--timeout has passed, but the holder has shown no sign of life and may have crashed. So leasehold "
                "waits until it renews the Lease, or that expires, within " +
                    format_duration(longest));
    time_out_after(longest + 2 * timings().retry_period);
  }

  /// Reports are read before signals, so a command's end is never judged without a signal that came before it.
  void catch_up() {
    bool has_children = reap();
    while (take_signals()) {
      has_children = reap();
    }
    if (job_ && job_->is_over(has_children)) {
      on_job_over();
    } else if (job_ && job_->early_exit()) {
      on_command_ended(*job_->early_exit());
    }
  }

  /// Orphans too, as PID 1 must. A credential plugin is another thread's child, and is left to that. Returns whether
  /// any child is left.
  bool reap() {
    pid_t child = 0;
    for (int status = 0; (child = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WNOTHREAD)) > 0;) {
      if (job_) {
        WIFSTOPPED(status) ? job_->child_stopped(child) : job_->reaped(child);
      }
    }
    if (job_) {
      job_->take_reports();
    }
    return child == 0;
  }

  /// Returns whether SIGCHLD was among them.
  bool take_signals() {
    bool children_changed = false;
    while (const auto signal = signals_.take()) {
      if (signal->number == SIGCHLD) {
        children_changed = true;
      } else {
        on_signal(*signal);
      }
    }
    return children_changed;
  }

  void on_signal(ReceivedSignal signal) {
    const int number = signal.number;
    if (signal.from_terminal && (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)) {
      static_cast<void>(std::raise(SIGSTOP));  // The shell waits for us to stop, and not for the command.
      return;
    }
    const bool asks_to_stop = number == SIGINT || number == SIGTERM || number == flags_.stop_signal;
    // With no command to decide what it means, a signal ends us as it would end the command.
    const bool ends_us = asks_to_stop || (!leaves_program_running(number) && !(job_ && job_->is_at_work()));
    if (job_ && flags_.every && is_signalled() && asks_to_stop && job_->is_at_work()) {
      job_->stop(for_command(signal));  // So that its tick does not count, whatever it exits with.
    } else if (job_ && (is_signalled() || !asks_to_stop)) {
      job_->forward(for_command(signal));
    }
    if (ends_us && !is_signalled()) {
      stop_ = signal;
      if (flags_.every && job_ && job_->is_at_work()) {
        tell_on_stderr("the command may finish its tick for " + format_duration(flags_.grace_period) +
                       ". A second signal stops it at once");
      }
      stop_electing();
    }
  }

  [[nodiscard]] ReceivedSignal for_command(ReceivedSignal signal) const {
    return signal.number == SIGTERM ? ReceivedSignal{flags_.stop_signal} : signal;
  }

  /// What asks the command to stop.
  [[nodiscard]] ReceivedSignal stop_request() const {
    return for_command(is_signalled() ? stop_ : ReceivedSignal{SIGTERM});
  }

  void on_started(const Term& term, const TermPlace& place) {
    patience_.cancel();
    waits_out_holder_ = false;
    if (!has_runs()) {
      start_job(term, place);
    }
  }

  void start_run(const JobRun& run) {
    const std::string& lease = flags_.election.names.front();
    start_job(run.term(), {.lease = lease, .tick = flags_.every ? std::optional{run.tick()} : std::nullopt});
    if (job_) {
      run_ = run;
    }
    if (job_ && flags_.every) {
      print_event({{"event", "tick"}, {"tick", utc_time(run.tick())}, {"lease", lease}},
                  "running the tick " + utc_time(run.tick()));
    }
  }

  void start_job(const Term& term, const TermPlace& place) {
    auto keeping = term.keep();
    if (!keeping || code_ || is_signalled()) {
      await_leadership();
      return;
    }
    try {
      job_ = std::make_shared<Job>(io_, flags_, term, place, std::move(keeping));
    } catch (const std::runtime_error& error) {
      give_up(error.what());
      return;
    }
    has_run_ = true;
    command_ended_ = false;
    job_->keep_guard_informed();
    on_stop_.emplace(term.stop_token(), [this] { job_->stop(stop_request()); });
    if (flags_.max_run && !flags_.every) {
      limit_run();
    }
  }

  void limit_run() {
    overrun_.expires_after(*flags_.max_run);
    overrun_.async_wait([this, limited = std::weak_ptr{job_}](const boost::system::error_code& cancelled) {
      if (const auto job = limited.lock(); job && !cancelled && !command_ended_ && !is_signalled()) {
        overran_ = true;
        job->stop(stop_request());
      }
    });
  }

  void explain(TermEnd& end) {
    if (const std::string failure = std::exchange(failure_, {}); !failure.empty() && is_by_choice(end.reason)) {
      end = {end.reason, Cause::application, failure + "."};
    }
  }

  void on_stopped() {
    if (job_) {
      job_->abort();
    } else if (has_runs() && !code_) {
      await_leadership();
    }
  }

  void on_job_over() {
    on_stop_.reset();
    // Kept until it is judged, or its term could be released and another begin.
    const auto job = std::exchange(job_, nullptr);
    if (job->early_exit()) {
      on_command_ended(*job->early_exit());
    }
    judge(job->outcome());
    run_.reset();
    if (finished_) {
      close();
    }
  }

  void log_end_of_command(const Report& outcome) {
    const bool stopped = outcome.kind == Report::Kind::stopped;
    const bool expected = stopped && outcome.signal == stop_request().number;
    if (outcome.number != 0) {
      failure_ = stopped || is_signalled() ? "" : describe(outcome);
      // A failure is told of with the end of the term.
      detail::log(logger_, expected || !failure_.empty() ? LogLevel::info : LogLevel::warning,
                  describe(outcome) + (stopped ? ", after it was told to stop" : ""));
    }
  }

  /// Only the first call for each run counts.
  void on_command_ended(const Report& outcome) {
    if (std::exchange(command_ended_, true)) {
      return;
    }
    if (flags_.every) {
      end_tick(outcome);
      return;
    }
    // A service manager signals the command too, which may then exit before our order has reached the guard.
    const bool stopped = outcome.kind == Report::Kind::stopped || (run_ && is_signalled());
    log_end_of_command(outcome);
    if (run_ && !stopped && outcome.number == 0) {
      run_->succeed();
    }
    if (!stopped) {
      leave(outcome.number);
    } else if (overran_) {
      failure_ = "the command was stopped, since it ran for longer than " + format_duration(*flags_.max_run);
      give_up(failure_, static_cast<int>(Exit::ran_too_long));
    } else if (is_signalled()) {
      // With a key, 0 would say that it is done.
      leave(run_ && outcome.number == 0 ? 128 + stop_.number : outcome.number);
    } else if (flags_.once && !code_) {
      give_up("the term ended before the command did, and --once forbids another run");
    } else {
      await_next_term();
    }
  }

  /// A failure during a stop may be a service manager's doing, so that tick is left to the next leader.
  void end_tick(const Report& outcome) const {
    if (outcome.kind != Report::Kind::stopped && outcome.number == 0) {
      run_->succeed();
    } else if (outcome.kind != Report::Kind::stopped && !is_signalled()) {
      run_->fail(describe(outcome));
    }
  }

  void await_next_term() {
    leave_if_done();
    // In case the guard saw the term end just before a renewal saved it. A run that is cut short does the same.
    if (!has_runs()) {
      electors_.for_each([](auto& elector) { elector.step_down(); });
    }
    await_leadership();
  }

  void judge(const std::optional<Report>& outcome) {
    if (!outcome) {
      failure_ = std::string{"the guard process died or was frozen, so "} +
                 (command_ended_ ? "what the command left behind" : "the command") + " was killed";
      give_up(failure_);
    } else if (outcome->kind == Report::Kind::not_started) {
      failure_ = "the command could not be started";
      give_up("cannot run " + quote(flags_.command.front()) + ": " +
                  detail::explain_errno(outcome->number, "Check its path, and that this user may run it."),
              outcome->number == ENOENT ? 127 : 126);
    } else if (outcome->kind == Report::Kind::too_late) {
      await_next_term();
    } else {
      on_command_ended(*outcome);
    }
  }

  const RunFlags& flags_;
  Output output_;
  Logger logger_;
  boost::asio::io_context io_{1};
  SignalQueue signals_{io_, supervised_signals()};
  boost::asio::steady_timer patience_{io_};
  boost::asio::steady_timer overrun_{io_};
  EventPrinter events_;
  Electors electors_;
  std::shared_ptr<Job> job_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  /// With --once-per or --every, for as long as the job.
  std::optional<JobRun> run_;
  /// By Lease.
  std::map<std::string, RivalActivity> rivals_;
  StoreRefusals refusals_;
  /// How the command has failed in this term, if it has.
  std::string failure_;
  std::optional<int> code_;
  /// The signal that is stopping leasehold, if any.
  ReceivedSignal stop_;
  bool key_is_done_ = false;
  /// --timeout has passed, with a holder that may be dead.
  bool waits_out_holder_ = false;
  bool overran_ = false;
  bool has_run_ = false;
  bool command_ended_ = false;
  bool finished_ = false;
};

}  // namespace

Exit execute(const CommonFlags& common, const RunFlags& flags) {
  const RunFlags adjusted = checked_and_completed(flags);
  return Supervisor{common, adjusted}.run();
}

}  // namespace leasehold::cli
