#include "background/stop_signals.hpp"

#include <boost/asio/steady_timer.hpp>

#include <system_error>
#include <utility>

namespace leasehold::detail {

void StopSignals::signal(const std::shared_ptr<TermState>& term) {
  if (term->stop_token().stop_requested()) {
    return;
  }
  Queued queued{term, term->hold()};
  const std::scoped_lock lock{mutex_};
  queue_.push_back(std::move(queued));
  if (threads_ == 0) {
    add_thread();
  }
  check_later();
}

void StopSignals::add_thread() try {
  background_.add_detached_thread([self = shared_from_this()] { self->serve(); });
  ++threads_;
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the next check tries again.
}

// NOLINTNEXTLINE(misc-no-recursion): only by way of the timer.
void StopSignals::check_later() {
  if (std::exchange(check_due_, true)) {
    return;
  }
  const auto timer = std::make_shared<boost::asio::steady_timer>(background_.executor(), patience);
  timer->async_wait([this, self = shared_from_this(), timer, taken = taken_](const boost::system::error_code&) {
    const std::scoped_lock lock{mutex_};
    check_due_ = false;
    if (queue_.empty()) {
      return;
    }
    if (taken == taken_ && threads_ < most_threads) {
      add_thread();
    }
    check_later();
  });
}

void StopSignals::serve() {
  // A callback that forks returns in the child too.
  while (!background_.driver<Driver>().inherited()) {
    std::unique_lock lock{mutex_};
    if (queue_.empty()) {
      --threads_;
      return;
    }
    const Queued next = std::move(queue_.front());
    queue_.pop_front();
    ++taken_;
    lock.unlock();
    next.term->signal_stop();
  }
}

}  // namespace leasehold::detail
