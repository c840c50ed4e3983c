#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/lock_source.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

class Store;

/// Names a store with no need for Asio: see kubernetes_store(), nomad_store(), file_store() and Sandbox::source().
class LEASEHOLD_API StoreSource {
 public:
  /// Called for each open().
  using Opener = std::function<std::shared_ptr<Store>(const LockContext&)>;

  /// For a store of your own: include store.hpp, and return a Store on the context's executor.
  explicit StoreSource(Opener open) : open_{std::move(open)} {}

  /// For a program on Asio, with store.hpp. Sends nothing. Throws Error with Errc::invalid_config.
  [[nodiscard]] std::shared_ptr<Store> open(const LockContext& context) const { return open_(context); }

  /// One of its Leases, for a BackgroundElector or a BackgroundObserver.
  [[nodiscard]] LockSource lease(std::string name) const;

 private:
  Opener open_;
};

}  // namespace leasehold
