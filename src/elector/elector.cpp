#include <leasehold/elector.hpp>

#include "drivers/election_driver.hpp"
#include "support/completion.hpp"

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/error.hpp>

namespace leasehold {

Elector::Elector(std::unique_ptr<Lock> lock, Callbacks callbacks, const Options& options)
    : ElectorControl{std::make_shared<detail::ElectionDriver>(std::move(lock), std::move(callbacks), options)} {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Elector::~Elector() { driver()->abandon(); }

boost::asio::any_io_executor Elector::get_executor() const { return driver()->executor(); }

std::shared_ptr<detail::Driver> Elector::runnable() const { return driver(); }

void Elector::await_term(const std::shared_ptr<detail::ElectionDriver>& driver, const Term& previous,
                         boost::asio::any_completion_handler<void(boost::system::error_code, Term)> handler) {
  namespace asio = boost::asio;
  const auto cancel = std::make_shared<std::function<void()>>();
  if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
    slot.assign([weak = std::weak_ptr{driver}, cancel](asio::cancellation_type) {
      if (const auto running = weak.lock()) {
        asio::post(running->executor(), [cancel] { (*cancel)(); });
      }
    });
  }
  auto work = asio::make_work_guard(asio::get_associated_executor(handler, driver->executor()));
  asio::post(driver->executor(),
             [driver, previous, cancel, handler = std::move(handler), work = std::move(work)]() mutable {
               const auto complete = detail::park(driver->executor(), driver, std::move(handler));
               *cancel = driver->await_term(previous, [complete](const std::optional<Term>& term) {
                 complete(term ? boost::system::error_code{} : asio::error::operation_aborted, term.value_or(Term{}));
               });
             });
}

}  // namespace leasehold
