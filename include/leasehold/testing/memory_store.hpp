#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/lock.hpp>

#include <memory>
#include <optional>
#include <string>

namespace leasehold::testing {

namespace detail {
class MemoryLeases;
}

/// Leases in memory, which refuse what an API server refuses. Copies share them. Safe from any thread.
class LEASEHOLD_API MemoryStore {
 public:
  explicit MemoryStore(std::shared_ptr<Clock> clock = Clock::system());

  /// A Lock with a strand of its own on `executor`. Throws Error with Errc::invalid_name.
  [[nodiscard]] std::unique_ptr<Lock> lock(const boost::asio::any_io_executor& executor, std::string name) const;

  [[nodiscard]] std::optional<core::Record> get(const std::string& name) const;

  /// Writes as an operator would, whatever the version. Throws Error with Errc::rejected for an invalid record.
  void put(const std::string& name, core::Record record);

  void erase(const std::string& name);

 private:
  std::shared_ptr<Clock> clock_;
  std::shared_ptr<detail::MemoryLeases> leases_;
};

}  // namespace leasehold::testing
