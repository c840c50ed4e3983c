#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/lock_source.hpp>
#include <leasehold/options.hpp>
#include <leasehold/run_control.hpp>
#include <leasehold/status.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace leasehold {

namespace detail {
class Background;
}

/// An Observer with threads of its own, for a program that has no Asio. Its threads are as a BackgroundElector's.
class LEASEHOLD_API BackgroundObserver : public RunControl {
 public:
  /// Called when the leader, or the value that it publishes, changes. It may block. If it throws, that is logged
  /// and the observer stops.
  using Callback = std::function<void(const Leader&)>;

  /// Starts to follow the Lease. Throws Error for bad settings.
  explicit BackgroundObserver(const LockSource& lease, Callback on_change = {}, const ObserverOptions& options = {});

  /// Stops, and waits for a callback that is running on another thread.
  ~BackgroundObserver();

  /// Nobody, until the first answer and after a failure.
  [[nodiscard]] Leader leader() const;

  /// Blocks until somebody is known to lead. Returns nobody after `timeout` of real time, or a failure.
  [[nodiscard]] Leader wait_for_leader(std::chrono::nanoseconds timeout) const;

 private:
  explicit BackgroundObserver(std::shared_ptr<detail::Background> background);

  std::shared_ptr<detail::Background> background_;
};

}  // namespace leasehold
