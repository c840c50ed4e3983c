#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/detail/run.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/options.hpp>
#include <leasehold/status.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

namespace detail {
class ElectionDriver;
}

/// Follows a Lease without campaigning, to find its leader. It never writes.
///
/// A holder counts as gone when it expires on this process's clock, so an observer that is cut off reports nobody.
/// Threads, lifetime and errors are as for Elector.
class LEASEHOLD_API Observer {
 public:
  /// Called when the leader, or the value that it publishes, changes.
  using Callback = std::function<void(const Leader&)>;

  /// Sends nothing yet. Throws Error with Errc::invalid_options.
  explicit Observer(std::unique_ptr<Lock> lock, Callback on_change = {}, const ObserverOptions& options = {});

  template <std::derived_from<Lock> SomeLock>
  explicit Observer(SomeLock lock, Callback on_change = {}, const ObserverOptions& options = {})
      : Observer{std::make_unique<SomeLock>(std::move(lock)), std::move(on_change), options} {}

  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer();

  /// Follows until stopped or cancelled, and completes as Elector::async_run() does.
  template <boost::asio::completion_token_for<void(boost::system::error_code)> Token>
  auto async_run(Token&& token) {
    return detail::async_run(driver(), std::forward<Token>(token));
  }

  /// Ends the run. Returns at once.
  void stop();

  /// Nobody, until the first answer and after the run.
  [[nodiscard]] Leader leader() const;

  /// The sentence that goes with the error that the run ended in, or empty.
  [[nodiscard]] std::string diagnostic() const;

 private:
  [[nodiscard]] std::shared_ptr<detail::Driver> driver() const;

  std::shared_ptr<detail::ElectionDriver> driver_;
};

}  // namespace leasehold
