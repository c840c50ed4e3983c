#include "runtime/election_thread.hpp"

#include "runtime/background.hpp"
#include "support/exit_hook.hpp"
#include "support/logging.hpp"
#include "support/this_process.hpp"

#include <unistd.h>

#include <set>
#include <vector>

namespace leasehold::detail {
namespace {

/// How long exit() waits for drains and releases. The thread that called it may hold what they need.
constexpr std::chrono::seconds longest_stop_at_exit{1};

/// The kernel's id of the thread that is in exit(), or 0.
struct ExitingThread {
  std::atomic<pid_t> id = 0;
};

class UnjoinedThreads {
 public:
  using Threads = std::set<std::shared_ptr<ElectionThread>>;

  /// Returns a copy, since joining one can take long.
  Threads change(const std::function<void(Threads&)>& edit) {
    const std::scoped_lock lock{mutex_};
    edit(threads_);
    return threads_;
  }

 private:
  std::mutex mutex_;
  Threads threads_;
};

}  // namespace

std::shared_ptr<ElectionThread> ElectionThread::adopt(std::thread thread, std::weak_ptr<Background> owner) {
  exit_hook = stop_all;
  [[maybe_unused]] static const bool registered = put_exit_hook_first();

  auto adopted = std::make_shared<ElectionThread>(std::move(thread), std::move(owner));
  auto& unjoined = one_for_this_process<UnjoinedThreads>();
  // An elector that was destroyed by its own callback could not join its thread.
  for (const auto& other : unjoined.change([&](auto& all) { all.insert(adopted); })) {
    if (other->owner_.expired() && other->id_ != std::this_thread::get_id()) {
      other->join();
      unjoined.change([&](auto& all) { all.erase(other); });
    }
  }
  return adopted;
}

void ElectionThread::join() {
  if (id_ != std::this_thread::get_id()) {
    std::call_once(joined_, [this] { thread_.join(); });
  }
}

void ElectionThread::keep_main_thread_during_exit() {
  const pid_t exiting = one_for_this_process<ExitingThread>().id;
  while (exiting != 0 && exiting != ::getpid() && ::gettid() == ::getpid()) {
    ::pause();
  }
}

void ElectionThread::stop_all() {
  one_for_this_process<ExitingThread>().id = ::gettid();
  const auto threads = one_for_this_process<UnjoinedThreads>().change([](auto&) {});
  std::vector<std::shared_ptr<Background>> running;
  for (const auto& thread : threads) {
    if (auto owner = thread->owner_.lock()) {
      owner->driver()->stop();
      running.push_back(std::move(owner));
    }
  }
  const auto deadline = Background::Time::now() + longest_stop_at_exit;
  for (const auto& owner : running) {
    owner->halt(deadline);
  }
  for (const auto& thread : threads) {
    thread->join();
  }
  if (!running.empty()) {
    flush_stderr();
  }
}

}  // namespace leasehold::detail
