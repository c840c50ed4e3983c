#pragma once

#include <leasehold/core/time.hpp>
#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/operation.hpp>

#include <functional>
#include <memory>

namespace leasehold {

/// The time that an election runs on. It comes from the Lock, so that a store for tests can bring its own.
class LEASEHOLD_API Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  /// CLOCK_BOOTTIME, and the system's time of day.
  static std::shared_ptr<Clock> system();

  /// Safe from any thread, and takes no lock.
  [[nodiscard]] virtual core::Instant elapsed() const noexcept = 0;

  /// Safe from any thread.
  [[nodiscard]] virtual core::WallTime wall() const noexcept = 0;

  /// Calls `handler` on `executor` at about `moment`, and never inline. Call it on that executor.
  virtual Operation alarm(const boost::asio::any_io_executor& executor, core::Instant moment,
                          std::function<void()> handler) = 0;

  /// Calls `handler`, on any thread, if the machine that this clock stands for crashes. Only a test's clock can.
  virtual Operation on_halt(const std::function<void()>& /*handler*/) { return {}; }

  /// Work is under way on a thread, until the result is destroyed there. Only a test's clock waits for it.
  virtual Operation wait_for_work() { return {}; }

  /// Both times.
  [[nodiscard]] core::Now now() const noexcept { return {elapsed(), wall()}; }
};

}  // namespace leasehold
