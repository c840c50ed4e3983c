#pragma once

#include <leasehold/store.hpp>

#include "support/async.hpp"

#include <memory>
#include <string>
#include <utility>

namespace leasehold::detail {

/// Four operations on Leases by name, with the contracts of Lock and Directory.
class LeaseOperations {
 public:
  LeaseOperations(Executor strand, std::shared_ptr<Clock> clock, std::string name_prefix)
      : executor_{std::move(strand)}, clock_{std::move(clock)}, name_prefix_{std::move(name_prefix)} {}
  LeaseOperations(const LeaseOperations&) = delete;
  LeaseOperations& operator=(const LeaseOperations&) = delete;
  virtual ~LeaseOperations() = default;

  [[nodiscard]] const Executor& executor() const { return executor_; }
  [[nodiscard]] const std::shared_ptr<Clock>& clock() const { return clock_; }
  /// What logs put before a Lease's name.
  [[nodiscard]] const std::string& name_prefix() const { return name_prefix_; }

  virtual Operation read(const std::string& name, const core::Delivery& delivery, Lock::Handler handler) = 0;
  virtual Operation write(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                          Lock::Handler handler) = 0;
  virtual Operation erase(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                          Lock::Handler handler) = 0;
  /// With no name, all. With one, the first Sighting comes even if the Lease is missing.
  virtual Operation watch(const std::string& name, const core::Delivery& delivery, Directory::Handler handler) = 0;

 private:
  Executor executor_;
  std::shared_ptr<Clock> clock_;
  std::string name_prefix_;
};

/// A Store with nothing to it but those.
std::shared_ptr<Store> make_plain_store(std::shared_ptr<LeaseOperations> operations);

}  // namespace leasehold::detail
