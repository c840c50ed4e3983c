#pragma once

#include <leasehold/operation.hpp>

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace leasehold::testing::detail {

/// The network between each Lock and a MemoryStore. Safe from any thread.
class Links : public std::enable_shared_from_this<Links> {
 public:
  using Id = std::size_t;

  Id add(std::string replica) {
    const std::scoped_lock lock{mutex_};
    links_.push_back({std::move(replica)});
    return links_.size() - 1;
  }

  [[nodiscard]] std::vector<Id> of(const std::string& replica) const {
    const std::scoped_lock lock{mutex_};
    std::vector<Id> found;
    for (Id id = 0; id < links_.size(); ++id) {
      if (links_[id].replica == replica) {
        found.push_back(id);
      }
    }
    return found;
  }

  /// Runs `step`, which must only post, now or when the link is whole again.
  void pass(Id id, std::function<void()> step) {
    const std::scoped_lock lock{mutex_};
    if (links_[id].partitions + outages_ > 0) {
      links_[id].held.push_back(std::move(step));
    } else {
      step();
    }
  }

  [[nodiscard]] bool is_cut(Id id) const {
    const std::scoped_lock lock{mutex_};
    return links_[id].partitions + outages_ > 0;
  }

  Operation cut(const std::vector<Id>& ids) {
    const std::scoped_lock lock{mutex_};
    for (const Id id : ids) {
      ++links_[id].partitions;
    }
    return Operation{[self = shared_from_this(), ids] { self->heal(ids); }};
  }

  Operation cut_all() {
    const std::scoped_lock lock{mutex_};
    ++outages_;
    return Operation{[self = shared_from_this()] {
      const std::scoped_lock healing{self->mutex_};
      --self->outages_;
      self->pass_held();
    }};
  }

 private:
  struct Link {
    std::string replica;
    int partitions = 0;
    std::vector<std::function<void()>> held{};
  };

  void heal(const std::vector<Id>& ids) {
    const std::scoped_lock lock{mutex_};
    for (const Id id : ids) {
      --links_[id].partitions;
    }
    pass_held();
  }

  void pass_held() {
    for (Link& link : links_) {
      if (link.partitions + outages_ == 0) {
        for (const auto& step : std::exchange(link.held, {})) {
          step();
        }
      }
    }
  }

  mutable std::mutex mutex_;
  std::deque<Link> links_;
  int outages_ = 0;
};

}  // namespace leasehold::testing::detail
