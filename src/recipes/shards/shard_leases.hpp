#pragma once

#include <leasehold/shard_options.hpp>
#include <leasehold/store.hpp>

#include "recipes/deputies/ride_out_support.hpp"
#include "recipes/shards/shards_actions.hpp"
#include "recipes/witness/instance_files.hpp"
#include "runtime/lease_port.hpp"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::detail {

/// Carries a ShardsMachine's requests to the Leases of its group. Use it on the store's executor.
class ShardLeases {
 public:
  struct Handlers {
    std::function<void(core::detail::LeaseHandle, core::RequestId, core::Reply)> on_reply{};
    std::function<void(core::RequestId, const core::Listing&)> on_listed{};
    InstanceFiles::Log log{};
  };

  /// Throws Error for a group's name that the store would refuse.
  ShardLeases(std::shared_ptr<Store> store, std::string group, const ShardOptions& options);

  /// The group's table, which also has the store's executor and clock.
  [[nodiscard]] Lock& table() const { return *table_; }

  void begin(Handlers handlers);
  /// Drops every request. It may be called from a handler.
  void end();

  void perform(const core::detail::OpenLease& open);
  void perform(const core::detail::CloseLease& close);
  /// It ignores a Notice.
  void perform(core::detail::OnLease on);
  void perform(const core::detail::ListSessions& list);

  /// The lock on the newest session's file for a witness, or null.
  [[nodiscard]] std::shared_ptr<InstanceLock> instance_lock() const { return newest_instance_lock_.lock(); }

 private:
  /// The members that own operations come last, since those must not outlive the Lock.
  struct Opened {
    std::shared_ptr<Lock> lock;
    /// Set for another member's session.
    std::unique_ptr<Directory> alone{};
    std::shared_ptr<InstanceLock> instance_lock{};
    /// Set while the file for a witness is being made: what is to be sent after that.
    std::optional<std::vector<core::detail::OnLease>> held_back{};
    Operation instance_start{};
    LeasePort port{};
  };

  void enter_witness_directory(const core::detail::OpenLease& open, Opened& opened);
  static Operation watch(Directory& alone, const core::Delivery& delivery, Lock::Handler handler);
  void dispose(std::shared_ptr<Opened> opened);

  const std::shared_ptr<Store> store_;
  const std::string group_;
  const std::string identity_;
  const Timings timings_;
  const std::shared_ptr<const RideOutSupport> ride_out_;
  const std::shared_ptr<const InstanceFiles> instance_files_;
  const std::shared_ptr<Lock> table_;
  const std::unique_ptr<Directory> sessions_;
  Handlers handlers_;
  std::weak_ptr<InstanceLock> newest_instance_lock_;
  std::map<core::detail::LeaseHandle, std::shared_ptr<Opened>> opened_;
  Operation list_;
  Operation readiness_;
};

}  // namespace leasehold::detail
