#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/store.hpp>

#include <memory>
#include <optional>
#include <string>

namespace leasehold::testing {

namespace detail {
class Links;
class MemoryLeases;
}  // namespace detail

/// Leases in memory, which refuse what an API server refuses. Copies share them. Safe from any thread.
class LEASEHOLD_API MemoryStore {
 public:
  /// Electors on its Locks run on `clock`.
  explicit MemoryStore(std::shared_ptr<Clock> clock = Clock::system());

  /// A Lock with a strand of its own on `executor`. `replica` is what partition() knows it by. Throws Error with
  /// Errc::invalid_name.
  [[nodiscard]] std::unique_ptr<Lock> lock(const boost::asio::any_io_executor& executor, const std::string& name,
                                           std::string replica = {}) const;

  /// A Store for one replica, whose Locks and Directories share a strand and are cut off together. They run on `clock`,
  /// or if that is null, on this store's.
  [[nodiscard]] std::shared_ptr<Store> open(const boost::asio::any_io_executor& executor, std::string replica = {},
                                            const std::shared_ptr<Clock>& clock = {}) const;

  /// Cuts off the Locks of `replica` until the result is destroyed, on any thread. What has not timed out by then
  /// is delivered late. Throws Error with Errc::invalid_name if it has none.
  Operation partition(const std::string& replica = {});

  /// The same, for the Lock that last claimed or renewed the Lease, if any did.
  Operation partition_holder(const std::string& name);

  /// The same, for every Lock, even one that is made meanwhile.
  Operation outage();

  /// Empty if the Lease is missing.
  [[nodiscard]] std::optional<core::Record> get(const std::string& name) const;

  /// Writes as an operator would, whatever the version. Throws Error with Errc::rejected for an invalid record.
  void put(const std::string& name, core::Record record);

  /// Deletes as an operator would.
  void erase(const std::string& name);

 private:
  std::shared_ptr<Clock> clock_;
  std::shared_ptr<detail::MemoryLeases> leases_;
  std::shared_ptr<detail::Links> links_;
};

}  // namespace leasehold::testing
