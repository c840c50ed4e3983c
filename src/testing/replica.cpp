#include "testing/replica.hpp"

#include <boost/asio/post.hpp>

namespace leasehold::testing::detail {

class Replica::GatedExecutor {
 public:
  explicit GatedExecutor(std::shared_ptr<Replica> replica) : replica_{std::move(replica)} {}

  bool operator==(const GatedExecutor&) const noexcept = default;

  [[nodiscard]] boost::asio::execution_context& query(boost::asio::execution::context_t /*property*/) const noexcept {
    return replica_->io_;
  }

  static constexpr auto query(boost::asio::execution::blocking_t /*property*/) noexcept {
    return boost::asio::execution::blocking_t::never;
  }

  template <class Handler>
  void execute(Handler handler) const {
    // Shared, since std::function must be able to copy it.
    boost::asio::post(replica_->io_, [replica = replica_, shared = std::make_shared<Handler>(std::move(handler))] {
      replica->pass([shared] { (*shared)(); });
    });
  }

 private:
  std::shared_ptr<Replica> replica_;
};

boost::asio::any_io_executor Replica::executor() { return GatedExecutor{shared_from_this()}; }

void Replica::pass(std::function<void()> handler) {
  std::unique_lock lock{mutex_};
  if (*pauses_ > 0) {
    held_back_.push_back(std::move(handler));
  } else {
    lock.unlock();
    handler();
  }
}

Operation Replica::on_halt(const std::function<void()>& handler) {
  const std::scoped_lock lock{mutex_};
  return Operation{[self = shared_from_this(), place = on_halt_.insert(on_halt_.end(), handler)] {
    const std::scoped_lock leaving{self->mutex_};
    self->on_halt_.erase(place);
  }};
}

Operation Replica::pause() {
  const std::scoped_lock lock{mutex_};
  ++*pauses_;
  return Operation{[self = shared_from_this(), pauses = pauses_] {
    std::unique_lock resuming{self->mutex_};
    --*pauses;
    self->resume(std::move(resuming));
  }};
}

void Replica::crash() {
  std::unique_lock lock{mutex_};
  const auto handlers = on_halt_;
  lock.unlock();
  for (const auto& handler : handlers) {
    handler();
  }
  lock.lock();
  pauses_ = std::make_shared<std::size_t>();
  resume(std::move(lock));
}

void Replica::resume(std::unique_lock<std::mutex> lock) {
  auto handlers = *pauses_ == 0 ? std::exchange(held_back_, {}) : decltype(held_back_){};
  lock.unlock();
  for (auto& handler : handlers) {
    boost::asio::post(io_, [self = shared_from_this(), handler = std::move(handler)] { self->pass(handler); });
  }
}

}  // namespace leasehold::testing::detail
