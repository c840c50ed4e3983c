#pragma once

#include <leasehold/lock.hpp>

#include <boost/asio/io_context.hpp>

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <string>

namespace test {

namespace core = leasehold::core;

/// Runs `io` on this thread until `condition` holds. Throws if that takes a minute.
void run_until(boost::asio::io_context& io, const std::function<bool()>& condition);

/// Uses a Lock one call at a time, from the one thread that runs its context.
class LockDriver {
 public:
  LockDriver(boost::asio::io_context& io, std::unique_ptr<leasehold::Lock> lock) : io_{io}, lock_{std::move(lock)} {}

  leasehold::Lock& lock() { return *lock_; }
  void set_timeout(std::chrono::nanoseconds timeout) { delivery_.timeout = timeout; }

  core::Reply read();
  core::Reply write(const core::Record& record);
  core::Reply erase(const core::Record& record);

  /// Starts a watch, in place of any other, and returns its first answer.
  core::Reply watch();
  core::Reply next_event();

  core::Reply await(const std::function<leasehold::Operation(leasehold::Lock::Handler)>& start);

 private:
  boost::asio::io_context& io_;
  std::unique_ptr<leasehold::Lock> lock_;
  core::Delivery delivery_{std::chrono::seconds{30}};
  std::deque<core::Reply> events_;
  leasehold::Operation watch_;
};

// These throw, with the diagnostic, if the reply is of another kind.
core::Record record_in(const core::Reply& reply);
core::Failure failure_in(const core::Reply& reply);
bool is_missing(const core::Reply& reply);

}  // namespace test
