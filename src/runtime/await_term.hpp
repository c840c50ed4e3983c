#pragma once

#include "runtime/driver.hpp"
#include "support/completion.hpp"

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/error.hpp>

namespace leasehold::detail {

/// The body of every call that awaits a term. It completes with what `convert` makes of that.
template <class Result, class Convert>
void await_term_as(const std::shared_ptr<Driver>& driver, TermKey key, const Term& previous,
                   boost::asio::any_completion_handler<void(boost::system::error_code, Result)> handler,
                   Convert convert) {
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
  asio::post(driver->executor(), [=, handler = std::move(handler), work = std::move(work)]() mutable {
    const auto complete = park(driver->executor(), driver, std::move(handler));
    *cancel = driver->await_term(key, previous, [complete, convert](const Term& term) {
      term == Term{} ? complete(asio::error::operation_aborted, Result{}) : complete({}, convert(term));
    });
  });
}

}  // namespace leasehold::detail
