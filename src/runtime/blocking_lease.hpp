#pragma once

#include <leasehold/lock.hpp>
#include <leasehold/lock_source.hpp>

#include "runtime/blocking_calls.hpp"
#include "runtime/driver.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>

namespace leasehold::detail {

/// A Lease for an operator's request, whose calls block. It polls, so `get` and `update` are all the permission it
/// takes.
class BlockingLease {
 public:
  /// `timeout` is for the whole request, in real time.
  BlockingLease(const LockSource& lease, const Logger& logger, std::chrono::nanoseconds timeout)
      : timeout_{timeout}, lock_{lease ? lease({calls_.executor(), logger}) : nullptr} {
    required(lock_);
  }

  BlockingLease(const BlockingLease&) = delete;
  BlockingLease& operator=(const BlockingLease&) = delete;

  ~BlockingLease() { calls_.finish(); }  // NOLINT(bugprone-exception-escape): only if memory runs out.

  [[nodiscard]] const Lock& lock() const { return *lock_; }
  [[nodiscard]] bool is_late() const { return std::chrono::steady_clock::now() - began_ >= timeout_; }

  static void pause() { std::this_thread::sleep_for(std::chrono::milliseconds{50}); }

  core::Reply read() {
    return calls_.call<core::Reply>(*lock_, [&](const auto& handler) { return lock_->read(delivery(), handler); });
  }

  /// Returns false after a conflict that there is time to try again for. Throws Error for any other failure.
  bool write(const core::Record& record) {
    const auto reply = calls_.call<core::Reply>(
        *lock_, [&](const auto& handler) { return lock_->write(record, delivery(), handler); });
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

  std::chrono::nanoseconds timeout_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  BlockingCalls calls_;
  std::unique_ptr<Lock> lock_;
};

}  // namespace leasehold::detail
