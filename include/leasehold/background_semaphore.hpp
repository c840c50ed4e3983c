#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/semaphore_control.hpp>
#include <leasehold/store_source.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

namespace leasehold {

namespace detail {
class Background;
}

/// A Semaphore with threads of its own, for a program that has no Asio. It wants a slot for as long as it lives.
///
/// Its callbacks may block. They, its threads, fork() and exit() are as BackgroundElector describes.
class LEASEHOLD_API BackgroundSemaphore final : public SemaphoreControl {
 public:
  /// Starts at once, so a callback can run before this returns. Takes and throws what Semaphore() does.
  BackgroundSemaphore(const StoreSource& store, const std::string& name, std::size_t slots,
                      const SlotCallbacks& callbacks = {}, const Options& options = {});

  /// Stops, and waits for the drain, the release and its threads, as ~BackgroundElector() does.
  ~BackgroundSemaphore();

  /// Blocks until there is a slot in whose term work may start. Empty once `stop` is requested or the run has ended.
  [[nodiscard]] std::optional<Slot> wait_for_slot(const std::stop_token& stop = {}) const;

  /// The same, and empty after `timeout` of real time.
  [[nodiscard]] std::optional<Slot> wait_for_slot(std::chrono::nanoseconds timeout) const;

  /// Blocks until the run is over, and throws what BackgroundElector::wait() does. It does not begin a stop.
  void wait() const;

 private:
  explicit BackgroundSemaphore(std::shared_ptr<detail::Background> background);

  std::shared_ptr<detail::Background> background_;
};

}  // namespace leasehold
