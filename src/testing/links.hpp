#pragma once

#include <leasehold/operation.hpp>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace leasehold::testing::detail {

/// The network between each replica and a MemoryStore. Safe from any thread.
class Links : public std::enable_shared_from_this<Links> {
 public:
  /// Runs `step`, which must only post, now or when the partition of `replica` ends.
  void pass(const std::string& replica, std::function<void()> step) {
    const std::scoped_lock lock{mutex_};
    if (const auto found = cut_.find(replica); found != cut_.end()) {
      found->second.held.push_back(std::move(step));
    } else {
      step();
    }
  }

  [[nodiscard]] bool is_cut(const std::string& replica) const {
    const std::scoped_lock lock{mutex_};
    return cut_.contains(replica);
  }

  Operation cut(const std::string& replica) {
    const std::scoped_lock lock{mutex_};
    ++cut_[replica].partitions;
    return Operation{[self = shared_from_this(), replica] { self->heal(replica); }};
  }

 private:
  struct Cut {
    int partitions = 0;
    std::vector<std::function<void()>> held;
  };

  void heal(const std::string& replica) {
    const std::scoped_lock lock{mutex_};
    if (--cut_[replica].partitions == 0) {
      const auto healed = cut_.extract(replica);
      for (const auto& step : healed.mapped().held) {
        step();
      }
    }
  }

  mutable std::mutex mutex_;
  std::map<std::string, Cut> cut_;
};

}  // namespace leasehold::testing::detail
