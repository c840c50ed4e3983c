// A service with a pool of threads and no Asio. Every replica serves, and the leader alone schedules the batches.

#include <leasehold/background_elector.hpp>
#include <leasehold/kubernetes/lease.hpp>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <functional>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

namespace {

class Pool {
 public:
  explicit Pool(std::size_t size) {
    while (threads_.size() < size) {
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
    }
  }

  void submit(std::function<void()> task) {
    const std::scoped_lock lock{mutex_};
    tasks_.push_back(std::move(task));
    ready_.notify_one();
  }

 private:
  void serve(const std::stop_token& stop) {
    for (std::unique_lock lock{mutex_}; ready_.wait(lock, stop, [this] { return !tasks_.empty(); }); lock.lock()) {
      const auto task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any ready_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

void run_batch(const leasehold::Term& term) {
  std::cerr << "begin " + std::to_string(term.token()) + "\n";
  std::this_thread::sleep_for(150ms);
  std::cerr << (term.valid() ? "end " : "abandon ") + std::to_string(term.token()) + "\n";
}

}  // namespace

int main() try {
  // Before the pool's threads start, so that they inherit it. leasehold's own take no signal in any case.
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Pool pool{4};

  leasehold::BackgroundElector elector{leasehold::lease("billing")};
  elector.run_while_leading([&](const leasehold::Term& term) {
    // Each batch takes a guard along, which holds back the release. Once a stop has begun there is none to be had.
    while (const auto guard = term.keep()) {
      term.arm_watchdog(1min);
      pool.submit([term, guard] { run_batch(term); });
      std::this_thread::sleep_for(100ms);
    }
  });

  int signal = 0;
  sigwait(&signals, &signal);  // Then the elector's destructor drains, and releases.
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
