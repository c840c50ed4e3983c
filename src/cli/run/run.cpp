#include <leasehold/core/text.hpp>
#include <leasehold/job_key.hpp>

#include "common/commands.hpp"
#include "common/electors.hpp"
#include "common/event_printer.hpp"
#include "common/output.hpp"
#include "common/usage.hpp"
#include "run/job.hpp"
#include "run/rival_activity.hpp"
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

/// Runs the command once in each term, and decides what leasehold exits with.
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
      once_.emplace(electors_.store().lock(flags.election.names.front()), *flags.once_per, timings(),
                    flags.election.ride.longest.value_or(core::Duration{}));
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
        warn_of_unrecorded_key();
        job_ ? await_last_job() : close();
      });
    });
    io_.run();
    if (lacks_record_of_success()) {
      complain("the command succeeded, but the Lease was not seen to record the key " + quote(*flags_.once_per) +
               " within " + format_duration(once_->patience()) + ", so another replica may run it again" +
               (once_->trouble().empty() ? "" : ": " + once_->trouble()));
    }
    if (const auto loss = events_.flush()) {
      complain(*loss);
    }
    // A job that was to run once has not succeeded by never running.
    return static_cast<Exit>(code_.value_or(flags_.once || once_ ? 128 + stop_.number : 0));
  }

 private:
  [[nodiscard]] const Timings& timings() const { return flags_.election.options.timings; }
  [[nodiscard]] bool is_signalled() const { return stop_.number != 0; }

  [[nodiscard]] bool lacks_record_of_success() const { return once_ && once_->succeeded() && !once_->recorded(); }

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
    if (once_) {
      once_->see(record);
    }
    RivalActivity& activity = rivals_[lease];
    activity.see(record);
    leave_if_done();
    if (!code_ && flags_.no_wait && !is_signalled() && all_are_busy()) {
      has_run_
          ? give_up("another replica has taken over from this one, and --no-wait forbids waiting")
          : give_up("another replica leads, so with --no-wait the command is not run", static_cast<int>(Exit::busy));
    }
  }

  /// A run that began before a predecessor's key arrived is left to finish, since nobody would complete its work.
  void leave_if_done() {
    if (!code_ && !job_ && once_ && once_->recorded()) {
      print_event({{"event", "already_done"}, {"key", *flags_.once_per}, {"lease", flags_.election.names.front()}},
                  "the key " + quote(*flags_.once_per) + " is done, so there is nothing to run");
      leave(0);
    }
  }

  void warn_of_unrecorded_key() const {
    if (lacks_record_of_success()) {
      detail::log(logger_, LogLevel::warning,
                  "the key " + quote(*flags_.once_per) + " is not recorded yet, so leasehold keeps trying until " +
                      format_duration(once_->patience()) + " after the command succeeded");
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

  void on_write(const std::string& lease, core::Record& record) {
    rivals_[lease].wrote(flags_.election.options.identity, record);
    if (once_) {
      once_->amend(record);
    }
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
    start_delay_.cancel();
    signals_.close();
    events_.close();
  }

  void await_leadership() {
    if (flags_.timeout && !finished_) {
      patience_.expires_after(*flags_.timeout);
      patience_.async_wait([this](const boost::system::error_code& cancelled) {
        if (!cancelled && !job_ && !code_ && !is_signalled()) {
          give_up("gave up waiting for leadership after " + format_duration(*flags_.timeout));
        }
      });
    }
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
      on_command_ended(*job_->early_exit(), JobKey::Release::is_held_back);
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
    if (job_ && (is_signalled() || !asks_to_stop)) {
      job_->forward(for_command(signal));
    }
    if (ends_us && !is_signalled()) {
      stop_ = signal;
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
    const auto delay = once_ ? once_->start_delay() : core::Duration{};
    if (delay == core::Duration{}) {
      start_job(term, place);
      return;
    }
    start_delay_.expires_after(delay);
    start_delay_.async_wait([this, term, place](const boost::system::error_code& cancelled) {
      if (!cancelled && !finished_) {
        start_job(term, place);
      }
    });
  }

  void start_job(const Term& term, const TermPlace& place) {
    auto keeping = term.keep();
    if (!keeping || code_ || is_signalled() || (once_ && !once_->may_start())) {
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
  }

  void explain(TermEnd& end) {
    if (const std::string failure = std::exchange(failure_, {}); !failure.empty() && is_by_choice(end.reason)) {
      end = {end.reason, Cause::application, failure + "."};
    }
  }

  void on_stopped() {
    if (job_) {
      job_->abort();
    }
  }

  void on_job_over() {
    on_stop_.reset();
    // Kept until it is judged, or its term could be released and another begin.
    const auto job = std::exchange(job_, nullptr);
    if (job->early_exit()) {
      on_command_ended(*job->early_exit(), JobKey::Release::follows_at_once);
    }
    judge(job->outcome());
    if (finished_) {
      close();
    }
  }

  void log_end_of_command(const Report& outcome) {
    const bool stopped = outcome.kind == Report::Kind::stopped;
    const auto how = outcome.signal != 0 ? "was killed by " + signal_name(outcome.signal)
                                         : "exited with code " + std::to_string(outcome.number);
    const bool expected = stopped && outcome.signal == stop_request().number;
    if (outcome.number != 0) {
      failure_ = stopped || is_signalled() ? "" : "the command " + how;
      detail::log(logger_, expected ? LogLevel::info : LogLevel::warning,
                  "the command " + how + (stopped ? ", after it was told to stop" : ""));
    }
  }

  /// Only the first call for each run counts.
  void on_command_ended(const Report& outcome, JobKey::Release release) {
    if (std::exchange(command_ended_, true)) {
      return;
    }
    // A service manager signals the command too, which may then exit before our order has reached the guard.
    const bool stopped = outcome.kind == Report::Kind::stopped || (once_ && is_signalled());
    log_end_of_command(outcome);
    if (once_ && !stopped && outcome.number == 0) {
      once_->succeed(release);
    }
    if (!stopped) {
      leave(outcome.number);
    } else if (is_signalled()) {
      // With a key, 0 would say that it is done.
      leave(once_ && outcome.number == 0 ? 128 + stop_.number : outcome.number);
    } else if (flags_.once && !code_) {
      give_up("the term ended before the command did, and --once forbids another run");
    } else {
      await_next_term();
    }
  }

  void await_next_term() {
    leave_if_done();
    // In case the guard saw the term end just before a renewal saved it.
    electors_.for_each([](auto& elector) { elector.step_down(); });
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
      on_command_ended(*outcome, JobKey::Release::follows_at_once);
    }
  }

  const RunFlags& flags_;
  Output output_;
  Logger logger_;
  boost::asio::io_context io_{1};
  SignalQueue signals_{io_, supervised_signals()};
  boost::asio::steady_timer patience_{io_};
  boost::asio::steady_timer start_delay_{io_};
  EventPrinter events_;
  Electors electors_;
  std::shared_ptr<Job> job_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  std::optional<JobKey> once_;
  /// By Lease.
  std::map<std::string, RivalActivity> rivals_;
  StoreRefusals refusals_;
  /// How the command has failed in this term, if it has.
  std::string failure_;
  std::optional<int> code_;
  /// The signal that is stopping leasehold, if any.
  ReceivedSignal stop_;
  bool has_run_ = false;
  bool command_ended_ = false;
  bool finished_ = false;
};

void check_key(const RunFlags& flags) {
  const std::size_t size = flags.once_per->size();
  if (size == 0 || size > longest_job_key) {
    throw Error{Errc::invalid_options, "the key of --once-per has " + std::to_string(size) +
                                           " bytes, but must have from 1 to " + std::to_string(longest_job_key) +
                                           ". Use a date or a version."};
  }
  if (flags.election.slots) {
    throw Error{Errc::invalid_options,
                "--once-per cannot be used with --slots, since each slot would run the key. Leave one of them out."};
  }
}

}  // namespace

Exit execute(const CommonFlags& common, const RunFlags& flags) {
  if (flags.command.empty()) {
    throw Error{Errc::invalid_options, "there is no command to run. Give it after --, as in: run --name x -- sleep 10"};
  }
  if (flags.election.names.size() > 1) {
    throw Error{Errc::invalid_options, "run takes one --name. Start a leasehold for each Lease."};
  }
  if (flags.grace_period.count() < 0 || flags.grace_period > std::chrono::hours{12}) {
    throw Error{Errc::invalid_options, "--grace-period must be from 0 to 12h. The default is 15s."};
  }
  if (flags.once_per) {
    check_key(flags);
  }
  check_above_zero("--timeout", flags.timeout.value_or(std::chrono::seconds{1}));
  // The drain outlasts the SIGKILL, and the one that follows if the guard is frozen.
  RunFlags adjusted = flags;
  const Timings& timings = flags.election.options.timings;
  check_timings(timings);
  adjusted.election.options.drain_timeout =
      flags.grace_period + (timings.lease_duration - timings.renew_deadline) / 4 + std::chrono::seconds{5};
  return Supervisor{common, adjusted}.run();
}

}  // namespace leasehold::cli
