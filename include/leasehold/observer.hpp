#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/options.hpp>
#include <leasehold/runnable.hpp>
#include <leasehold/status.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

/// Follows a Lease without campaigning, to find its leader. It never writes.
///
/// A holder counts as gone when it expires on this process's clock, so an observer that is cut off reports nobody.
class LEASEHOLD_API Observer : public Runnable<> {
 public:
  /// Called when the leader, or the value that it publishes, changes.
  using Callback = std::function<void(const Leader&)>;

  /// Sends nothing yet. Throws Error with Errc::invalid_options.
  explicit Observer(std::unique_ptr<Lock> lock, Callback on_change = {}, const ObserverOptions& options = {});

  /// The same, for one that is given by value.
  template <std::derived_from<Lock> SomeLock>
  explicit Observer(SomeLock lock, Callback on_change = {}, const ObserverOptions& options = {})
      : Observer{std::make_unique<SomeLock>(std::move(lock)), std::move(on_change), options} {}

  /// Nobody, until the first answer and after the run.
  [[nodiscard]] Leader leader() const;
};

}  // namespace leasehold
