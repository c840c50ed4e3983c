#pragma once

#include <leasehold/core/settings.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/witness_directory.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace leasehold::detail {

/// One elector, for one run.
struct Instance {
  /// As Lock::name() has it.
  std::string lease{};
  std::string identity{};
  std::uint64_t id = 0;
  Timings timings{};
  /// Zero unless it rides out (rule 35).
  core::Duration long_duration{};

  /// What a Store knows the Lease by.
  [[nodiscard]] std::string lease_name() const { return lease.substr(lease.rfind('/') + 1); }
};

/// The lock on an instance's file. Share it with everything in whose lifetime the instance's work can run.
class InstanceLock {
 public:
  InstanceLock() = default;
  InstanceLock(const InstanceLock&) = delete;
  InstanceLock& operator=(const InstanceLock&) = delete;
  virtual ~InstanceLock() = default;

  /// Has the process keep the lock for at least so long after this is destroyed. Safe from any thread.
  virtual void outlast_by(core::Duration time) = 0;
};

/// What an elector needs of a WitnessDirectory. It is abstract so that a program with none links none of its code.
class InstanceFiles {
 public:
  using Log = std::function<void(LogLevel, const std::string&)>;

  /// For an instance whose predecessors held other Leases, as the sessions of a group of shards do.
  struct EarlierLeases {
    /// How their names begin.
    std::string prefix;
    /// Null for a name that is not one of them.
    std::function<std::unique_ptr<Lock>(const std::string& name)> open;
  };

  InstanceFiles() = default;
  InstanceFiles(const InstanceFiles&) = delete;
  InstanceFiles& operator=(const InstanceFiles&) = delete;
  virtual ~InstanceFiles() = default;

  /// Null for no directory.
  static const std::shared_ptr<const InstanceFiles>& of(const WitnessDirectory& directory) { return directory.files_; }

  /// Makes and locks the instance's file, and releases the Lease if a dead instance holds it. It calls `ready` after
  /// one attempt at that, with null if the file could not be made. Call it on the executor of `lease`, which must
  /// outlive the result.
  virtual Operation enter(Lock& lease, Instance instance, Log log,
                          std::function<void(std::shared_ptr<InstanceLock>)> ready, EarlierLeases earlier) const = 0;
};

}  // namespace leasehold::detail
