#pragma once

#include "support/async.hpp"

#include <chrono>
#include <functional>
#include <memory>

namespace leasehold::detail {

/// As after(), with one timer for any number of waits. A timer takes 500 bytes, and a process may have two for each of
/// thousands of Leases. Always give it the same strand, and call it there. It may outlive that strand's context,
/// and its operations may outlive it.
class AlarmQueue {
 public:
  Operation after(const Executor& strand, std::chrono::nanoseconds delay, std::function<void()> handler);

 private:
  class Waits;

  /// Its timer owns it, so that an execution context which is destroyed frees the handlers.
  std::weak_ptr<Waits> waits_;
};

}  // namespace leasehold::detail
