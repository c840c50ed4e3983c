#pragma once

#include <leasehold/operation.hpp>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>

namespace leasehold::testing::detail {

/// The work on other threads that virtual time waits for. Safe from any thread.
class ThreadWork : public std::enable_shared_from_this<ThreadWork> {
 public:
  Operation begin() {
    const std::scoped_lock lock{mutex_};
    awaited_.insert(++begun_);
    return Operation{[self = shared_from_this(), id = begun_] {
      const std::scoped_lock ending{self->mutex_};
      self->awaited_.erase(id);
      self->ended_.notify_all();
    }};
  }

  /// Returns whether any has begun since the last call. Work that takes long may be waiting for time to pass.
  bool await() {
    std::unique_lock lock{mutex_};
    ended_.wait_for(lock, std::chrono::seconds{1}, [this] { return awaited_.empty(); });
    awaited_.clear();
    return std::exchange(seen_, begun_) != begun_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  std::set<std::uint64_t> awaited_;
  std::uint64_t begun_ = 0;
  std::uint64_t seen_ = 0;
};

}  // namespace leasehold::testing::detail
