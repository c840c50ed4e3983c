#pragma once

#include "support/async.hpp"

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/append.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

namespace leasehold::detail {

/// Parks a completion handler, and returns the function that completes it. Call both on `executor`.
///
/// The handler and `owner` wait inside an operation of the executor's context. So they count as its work, and are
/// destroyed with it if the completion never comes, even where the handler itself owns the caller.
template <class... Results>
std::function<void(Results...)> park(const Executor& executor, std::shared_ptr<void> owner,
                                     boost::asio::any_completion_handler<void(Results...)> handler) {
  struct Slot {
    explicit Slot(const Executor& on) : timer{on, boost::asio::steady_timer::time_point::max()} {}
    boost::asio::steady_timer timer;
    std::optional<std::tuple<Results...>> results;
  };
  auto slot = std::make_shared<Slot>(executor);
  auto work = boost::asio::make_work_guard(boost::asio::get_associated_executor(handler, executor));
  slot->timer.async_wait([slot, owner = std::move(owner), handler = std::move(handler),
                          work = std::move(work)](const boost::system::error_code&) mutable {
    if (slot->results) {
      std::apply(
          [&](Results&... each) {
            boost::asio::post(slot->timer.get_executor(), boost::asio::append(std::move(handler), std::move(each)...));
          },
          *slot->results);
    }
  });
  return [weak = std::weak_ptr{slot}](Results... results) {
    if (const auto parked = weak.lock()) {
      parked->results.emplace(std::move(results)...);
      parked->timer.cancel();
    }
  };
}

}  // namespace leasehold::detail
