#pragma once

#include <leasehold/operation.hpp>

#include "support/async.hpp"
#include "support/await.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <functional>
#include <mutex>
#include <utility>

namespace leasehold::detail {

/// Lets an operator's request wait for a store, whose executor may be another thread's.
class BlockingCalls {
 public:
  /// For the store to run on, unless it brings its own.
  [[nodiscard]] Executor executor() { return io_.get_executor(); }

  /// Calls `start` on `store`'s executor with a handler, and waits for what that is given.
  template <class Result, class Store>
  Result call(Store& store, const std::function<Operation(const std::function<void(Result)>&)>& start) {
    store_executor_ = store.get_executor();
    return exchange<Result>([&](const auto& handler) {
      ready_ = ready_ ? std::move(ready_) : store.keep_ready();
      return start(handler);
    });
  }

  /// Call before the store that was first given to call() goes.
  void finish() {
    if (store_executor_ != nullptr) {
      exchange<bool>([this](const auto& done) {
        ready_ = {};
        return after(store_executor_, {}, [done] { done(true); });
      });
    }
    const std::lock_guard last_post_has_returned{posting_};
  }

 private:
  template <class Result, class Start>
  Result exchange(const Start& start) {
    return await<Result>(io_, [&](const std::function<void(Result)>& done) {
      boost::asio::post(store_executor_, [this, &start, done] {
        request_ = start([this, done](Result result) {
          const Operation answered = std::move(request_);
          const std::lock_guard lock{posting_};
          boost::asio::post(io_, [done, result = std::move(result)]() mutable { done(std::move(result)); });
        });
      });
      return Operation{};
    });
  }

  /// A post from another thread still touches `io_` after its handler may have run.
  std::mutex posting_;
  boost::asio::io_context io_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{io_.get_executor()};
  Executor store_executor_;
  Operation ready_;
  Operation request_;
};

}  // namespace leasehold::detail
