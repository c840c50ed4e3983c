#pragma once

#include <leasehold/clock.hpp>

#include "testing/peer_paths.hpp"
#include "testing/thread_work.hpp"

#include <boost/asio/io_context.hpp>

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace leasehold::testing::detail {

/// One machine in a Sandbox: the clock and the executor of its recipes, by which it is paused or crashed. Safe from any
/// thread.
class Replica final : public Clock,
                      public leasehold::detail::PeerNetwork,
                      public std::enable_shared_from_this<Replica> {
 public:
  Replica(boost::asio::io_context& io, std::shared_ptr<Clock> time, std::shared_ptr<PeerPaths> paths,
          std::shared_ptr<ThreadWork> work, std::string name)
      : io_{io}, time_{std::move(time)}, paths_{std::move(paths)}, work_{std::move(work)}, name_{std::move(name)} {}

  [[nodiscard]] core::Instant elapsed() const noexcept override { return time_->elapsed(); }
  [[nodiscard]] core::WallTime wall() const noexcept override { return time_->wall(); }
  Operation alarm(const boost::asio::any_io_executor& executor, core::Instant moment,
                  std::function<void()> handler) override {
    return time_->alarm(executor, moment, std::move(handler));
  }
  Operation on_halt(const std::function<void()>& handler) override;
  Operation wait_for_work() override { return work_->begin(); }

  std::unique_ptr<PeerPaths::Endpoint> make_endpoint(PeerPaths::Endpoint::Receiver receiver) override {
    return paths_->make_endpoint(name_, std::move(receiver));
  }

  [[nodiscard]] boost::asio::any_io_executor executor();

  /// Holds its handlers back until the result is destroyed.
  Operation pause();
  /// Abandons each recipe that is running on it. That ends any pause, since they must wind up.
  void crash();

 private:
  class GatedExecutor;

  void pass(std::function<void()> handler);
  void resume(std::unique_lock<std::mutex> lock);

  boost::asio::io_context& io_;
  const std::shared_ptr<Clock> time_;
  const std::shared_ptr<PeerPaths> paths_;
  const std::shared_ptr<ThreadWork> work_;
  const std::string name_;

  std::mutex mutex_;
  std::list<std::function<void()>> on_halt_;
  std::vector<std::function<void()>> held_back_;
  /// Each pause shares it, and a crash replaces it.
  std::shared_ptr<std::size_t> pauses_ = std::make_shared<std::size_t>();
};

}  // namespace leasehold::testing::detail
