#pragma once

#include <leasehold/lock.hpp>
#include <leasehold/lock_source.hpp>

#include "runtime/driver.hpp"
#include "support/await.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace leasehold::detail {

/// A Lease for an operator's request, whose calls block. It polls, so `get` and `update` are all the permission it
/// takes.
class BlockingLease {
 public:
  /// `timeout` is for the whole request, in real time.
  BlockingLease(const LockSource& lease, const Logger& logger, std::chrono::nanoseconds timeout)
      : timeout_{timeout}, lock_{lease ? lease({io_.get_executor(), logger}) : nullptr} {
    required(lock_);
  }

  BlockingLease(const BlockingLease&) = delete;
  BlockingLease& operator=(const BlockingLease&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~BlockingLease() {
    exchange([this](const Lock::Handler& done) {
      ready_ = {};
      return after(lock_->get_executor(), {}, [done] { done({}); });
    });
    const std::lock_guard last_post_has_returned{posting_};
  }

  [[nodiscard]] const Lock& lock() const { return *lock_; }
  [[nodiscard]] bool is_late() const { return std::chrono::steady_clock::now() - began_ >= timeout_; }

  static void pause() { std::this_thread::sleep_for(std::chrono::milliseconds{50}); }

  core::Reply read() {
    return exchange([&](const auto& handler) { return lock_->read(delivery(), handler); });
  }

  /// Returns false after a conflict that there is time to try again for. Throws Error for any other failure.
  bool write(const core::Record& record) {
    const auto reply = exchange([&](const auto& handler) { return lock_->write(record, delivery(), handler); });
    const auto* failure = std::get_if<core::Failure>(&reply);
    if (failure != nullptr && (failure->code != Errc::conflict || is_late())) {
      throw Error{failure->code, failure->diagnostic};
    }
    return failure == nullptr;
  }

 private:
  [[nodiscard]] core::Delivery delivery() const {
    return {.timeout = std::min<core::Duration>(timeout_, std::chrono::seconds{10}), .awaits_login = true};
  }

  /// Starts a request on the Lock's executor, which may be another thread's, and waits for its reply.
  core::Reply exchange(const std::function<Operation(const Lock::Handler&)>& start) {
    return await<core::Reply>(io_, [&](const Lock::Handler& done) {
      boost::asio::post(lock_->get_executor(), [this, &start, done] {
        if (!ready_) {
          ready_ = lock_->keep_ready();
        }
        request_ = start([this, done](const core::Reply& reply) {
          const Operation answered = std::move(request_);
          const std::lock_guard lock{posting_};
          boost::asio::post(io_, [done, reply] { done(reply); });
        });
      });
      return Operation{};
    });
  }

  std::chrono::nanoseconds timeout_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  /// A post from another thread still touches `io_` after its handler may have run.
  std::mutex posting_;
  boost::asio::io_context io_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{io_.get_executor()};
  std::unique_ptr<Lock> lock_;
  Operation ready_;
  Operation request_;
};

}  // namespace leasehold::detail
