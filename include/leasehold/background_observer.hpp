#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/lock_source.hpp>
#include <leasehold/options.hpp>
#include <leasehold/status.hpp>

#include <chrono>
#include <functional>
#include <memory>

namespace leasehold {

namespace detail {
class Background;
}

/// An Observer with threads of its own, for a program that has no Asio. Its threads are as a BackgroundElector's.
class LEASEHOLD_API BackgroundObserver {
 public:
  /// Called when the leader, or the value that it publishes, changes. It may block. If it throws, that is logged
  /// and the observer stops.
  using Callback = std::function<void(const Leader&)>;

  /// Starts to follow the Lease. Throws Error for bad settings.
  explicit BackgroundObserver(const LockSource& lease, Callback on_change = {}, const ObserverOptions& options = {});
  BackgroundObserver(const BackgroundObserver&) = delete;
  BackgroundObserver& operator=(const BackgroundObserver&) = delete;

  /// Stops, and waits for a callback that is running on another thread.
  ~BackgroundObserver();

  /// Who leads. If nobody is known to, it first waits up to `timeout` for somebody. Safe from any thread.
  [[nodiscard]] Leader leader(std::chrono::nanoseconds timeout = {}) const;

 private:
  std::shared_ptr<detail::Background> background_;
};

}  // namespace leasehold
