#pragma once

#include <leasehold/store.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace leasehold::cli {

/// What a command wants to know of the traffic between its electors and their Leases. Any may be empty.
struct LeaseHooks {
  /// The store has shown the Lease, or that it is missing. The elector hears of it next.
  std::function<void(const std::string& name, const std::optional<core::Record>&)> on_record{};
  /// May add notes. If it returns false the write is not sent, and the elector is told of a conflict.
  std::function<bool(const std::string& name, core::Record&)> allow_write{};
  /// A read or a write has failed. A watch does not count, since an elector can do without one.
  std::function<void(const core::Failure&)> on_failure{};
};

/// `store`, with Locks that call `hooks`.
std::shared_ptr<Store> observed(std::shared_ptr<Store> store, LeaseHooks hooks);

}  // namespace leasehold::cli
