#pragma once

#include <leasehold/core/members.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace leasehold::testing::detail {

/// The server's side of a MemoryStore. Safe from any thread.
class MemoryLeases {
 public:
  /// Called under the store's lock, which is what keeps the changes in order.
  using Watcher = std::function<void(const core::DirectoryEvent&)>;

  [[nodiscard]] core::Snapshot read(const std::string& name) const;
  [[nodiscard]] std::vector<core::Sighting> list() const;
  core::Reply compare_and_swap(const std::string& name, core::Record record, std::size_t link);
  core::Reply overwrite(const std::string& name, core::Record record);
  /// Whatever its version, if there is no `expected`.
  core::Reply erase(const std::string& name, const std::optional<core::Record>& expected);

  /// The link that last changed the spec.
  [[nodiscard]] std::optional<std::size_t> author(const std::string& name) const;

  /// Tells `watcher` the present state, Listed, and each later state, until unwatch(). With no name, of every Lease.
  std::uint64_t watch(const std::string& name, Watcher watcher);
  void unwatch(const std::string& name, std::uint64_t id);

 private:
  struct Entry {
    std::optional<core::Record> record;
    std::optional<std::size_t> author;
  };

  core::Reply store(const std::string& name, core::Record record);
  void publish(const std::string& name);

  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  /// By the name that each follows.
  std::map<std::string, std::map<std::uint64_t, Watcher>> watchers_;
  core::Version version_ = 1;
  std::uint64_t last_watch_ = 0;
};

}  // namespace leasehold::testing::detail
