#pragma once

#include <leasehold/core/record.hpp>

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
  using Watcher = std::function<void(const core::Snapshot&)>;

  [[nodiscard]] core::Snapshot read(const std::string& name) const;
  core::Reply compare_and_swap(const std::string& name, core::Record record, std::size_t link);
  core::Reply overwrite(const std::string& name, core::Record record);
  void erase(const std::string& name);

  /// The link that last changed the spec.
  [[nodiscard]] std::optional<std::size_t> author(const std::string& name) const;

  /// Tells `watcher` the present state and each later one, until unwatch().
  std::uint64_t watch(const std::string& name, Watcher watcher);
  void unwatch(const std::string& name, std::uint64_t id);

 private:
  struct Entry {
    std::optional<core::Record> record;
    std::optional<std::size_t> author;
    std::map<std::uint64_t, Watcher> watchers;
  };

  core::Reply store(Entry& entry, core::Record record);
  void publish(const Entry& entry) const;

  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  core::Version version_ = 1;
  std::uint64_t last_watch_ = 0;
};

}  // namespace leasehold::testing::detail
