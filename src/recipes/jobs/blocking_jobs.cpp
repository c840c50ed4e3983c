#include <leasehold/background_elector.hpp>
#include <leasehold/jobs.hpp>

#include "recipes/election/background_election.hpp"
#include "recipes/jobs/job_rider.hpp"

#include <mutex>
#include <system_error>
#include <utility>

namespace leasehold {
namespace detail {
namespace {

/// Returns what `work` threw, if that was a failure. It may have heeded `stop`, before its term could.
std::exception_ptr perform_run(const JobRun& run, const std::function<void()>& work, const std::stop_token& stop = {}) {
  std::exception_ptr exception;
  try {
    if (run.term().valid()) {
      work();
    }
  } catch (...) {
    exception = std::current_exception();
  }
  return !stop.stop_requested() && JobRider::conclude(run, exception) ? exception : nullptr;
}

/// Hands a run from the election's thread to the caller's.
class WaitingRun {
 public:
  void put(const JobRun& run) {
    const std::scoped_lock lock{mutex_};
    run_ = run;
  }

  std::optional<JobRun> take() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(run_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::optional<JobRun> run_;
};

}  // namespace
}  // namespace detail

bool run_once(const LockSource& lease, const std::string& key, const std::function<void(Term)>& work,
              const Options& options, const std::stop_token& stop) {
  if (!work) {
    throw Error{Errc::invalid_options, "run_once() was given an empty function. Pass it the work."};
  }
  const auto background = detail::prepare_election(lease, {}, options);
  auto& driver = static_cast<detail::ElectionDriver&>(*background->driver());
  const auto waiting = std::make_shared<detail::WaitingRun>();
  const auto ledger = detail::JobRider::attach(driver, key, [waiting, &driver](const JobRun& run) {
    waiting->put(run);
    driver.announce_news();
  });
  background->start();
  const Operation shut_down{[&] { background->shut_down(); }};

  const std::stop_callback on_stop{stop, [&] { driver.stop(); }};
  std::exception_ptr failure;
  for (std::optional<JobRun> run; background->wait_until([&] { return (run = waiting->take()).has_value(); }, {});) {
    failure = detail::perform_run(*run, [&] { work(run->term()); }, stop);
    run.reset();
  }
  waiting->take();
  background->wait();
  failure = failure ? failure : detail::JobRider::overrun_in(*ledger);
  if (failure) {
    std::rethrow_exception(failure);
  }
  if (!ledger->succeeded() && !ledger->recorded()) {
    throw std::system_error{std::make_error_code(std::errc::operation_canceled),
                            "run_once() was stopped before the job was done"};
  }
  return ledger->succeeded();
}

void BackgroundElector::run_every(const Schedule& schedule, std::function<void(Tick, Term)> work) {
  if (!work) {
    throw Error{Errc::invalid_options, "run_every() was given an empty function. Pass it the work."};
  }
  // Shared, since it may have state of its own.
  const auto shared = std::make_shared<std::function<void(Tick, Term)>>(std::move(work));
  detail::JobRider::attach(
      driver_as<detail::ElectionDriver>(), schedule, [&background = *background_, shared](const JobRun& run) {
        const auto busy =
            std::make_shared<Operation>(detail::TermState::of(run.term())->tenure().clock->wait_for_work());
        background.add_passing_thread([shared, busy, held = std::optional{run}]() mutable {
          detail::perform_run(*held, [&] { (*shared)(held->tick(), held->term()); });
          held.reset();
        });
      });
}

}  // namespace leasehold
