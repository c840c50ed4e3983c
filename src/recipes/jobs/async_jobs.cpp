#include <leasehold/async_jobs.hpp>

#include "recipes/jobs/job_rider.hpp"

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/error.hpp>
#include <boost/system/system_error.hpp>

#include <memory>
#include <utility>

namespace leasehold {
namespace detail {
namespace {

/// It owns the function, whose captures the coroutine refers to.
template <class Work, class... Arguments>
boost::asio::awaitable<void> call_work(std::shared_ptr<Work> work, Arguments... arguments) {
  co_await (*work)(arguments...);
}

/// `on_failure` gets what the work threw, if that was a failure.
void spawn_run(const Executor& executor, const JobRun& run, boost::asio::awaitable<void> work,
               std::function<void(std::exception_ptr)> on_failure) {
  async_while_leading(executor, run.term(), std::move(work),
                      [run, on_failure = std::move(on_failure)](const std::exception_ptr& exception, bool) {
                        if (JobRider::conclude(run, exception) && on_failure) {
                          on_failure(exception);
                        }
                      });
}

std::exception_ptr why_undone(const boost::system::error_code& error, const std::string& diagnostic) {
  if (const std::error_code code = error; code.category() == error_category()) {
    return std::make_exception_ptr(Error{static_cast<Errc>(code.value()), diagnostic});
  }
  return std::make_exception_ptr(boost::system::system_error{boost::asio::error::operation_aborted});
}

}  // namespace

void start_once(Elector& elector, const std::string& key, std::function<boost::asio::awaitable<void>(Term)> work,
                boost::asio::any_completion_handler<void(std::exception_ptr, bool)> handler) {
  namespace asio = boost::asio;
  if (!work) {
    throw Error{Errc::invalid_options, "async_run_once() was given an empty function. Pass it the work."};
  }
  ElectionDriver& driver = ElectionDriver::of(elector);
  const auto failure = std::make_shared<std::exception_ptr>();
  const auto start = [executor = driver.executor(), failure,
                      shared = std::make_shared<decltype(work)>(std::move(work))](const JobRun& run) {
    spawn_run(executor, run, call_work(shared, run.term()), [failure](auto thrown) { *failure = std::move(thrown); });
  };
  const auto ledger = JobRider::attach(driver, key, start);
  const auto slot = asio::get_associated_cancellation_slot(handler);
  const auto home = asio::get_associated_executor(handler, driver.executor());
  auto finish = [ledger, failure, kept = driver.shared_from_this(),
                 handler = std::move(handler)](const boost::system::error_code& error) mutable {
    *failure = *failure ? *failure : JobRider::overrun_in(*ledger);
    const bool is_done = ledger->succeeded() || ledger->recorded();
    std::move(handler)(*failure || is_done ? *failure : why_undone(error, kept->diagnostic()), ledger->succeeded());
  };
  elector.async_run(asio::bind_executor(home, asio::bind_cancellation_slot(slot, std::move(finish))));
}

}  // namespace detail

void run_every(Elector& elector, const Schedule& schedule,
               std::function<boost::asio::awaitable<void>(Tick, Term)> work) {
  if (!work) {
    throw Error{Errc::invalid_options, "run_every() was given an empty function. Pass it the work."};
  }
  attach_schedule(elector, schedule,
                  [executor = elector.get_executor(),
                   shared = std::make_shared<decltype(work)>(std::move(work))](const JobRun& run) {
                    detail::spawn_run(executor, run, detail::call_work(shared, run.tick(), run.term()), nullptr);
                  });
}

}  // namespace leasehold
