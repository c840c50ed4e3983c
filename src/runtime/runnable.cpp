#include <leasehold/runnable.hpp>

#include "runtime/await_term.hpp"
#include "runtime/driver.hpp"

namespace leasehold {
namespace detail {
namespace {

boost::system::error_code code_of(const Driver::Outcome& outcome) {
  if (outcome.error) {
    return outcome.error->code();
  }
  return outcome.aborted ? boost::asio::error::operation_aborted : boost::system::error_code{};
}

}  // namespace

void start_run(const std::shared_ptr<Driver>& driver, boost::asio::any_completion_handler<RunSignature> handler) {
  namespace asio = boost::asio;
  if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
    slot.assign([weak = std::weak_ptr{driver}](asio::cancellation_type) {
      if (const auto running = weak.lock()) {
        running->stop(Driver::Stop::cancelled);
      }
    });
  }
  auto work = asio::make_work_guard(asio::get_associated_executor(handler, driver->executor()));
  asio::post(driver->executor(), [driver, handler = std::move(handler), work = std::move(work)]() mutable {
    driver->run([executor = driver->executor(),
                 complete = park(driver->executor(), driver, std::move(handler))](const auto& outcome) {
      if (outcome.exception) {
        // A completion handler that ignores its arguments would lose the exception.
        asio::post(executor, [exception = outcome.exception] { std::rethrow_exception(exception); });
      }
      complete(code_of(outcome));
    });
  });
}

void start_next_term(const std::shared_ptr<Driver>& driver, std::uint32_t key, const Term& previous,
                     boost::asio::any_completion_handler<TermSignature> handler) {
  await_term_as(driver, key, previous, std::move(handler), std::identity{});
}

Executor executor_of(const Driver& driver) { return driver.executor(); }

void abandon(Driver& driver) { driver.abandon(); }

}  // namespace detail

void RunControl::stop() { driver_->stop(); }

std::string RunControl::diagnostic() const { return driver_->diagnostic(); }

}  // namespace leasehold
