#pragma once

#include <memory>
#include <mutex>
#include <thread>

namespace leasehold::detail {

class Background;

/// The one thread of a Background that uses OpenSSL. It is always joined, at the latest by exit(), which first stops
/// every Background that is still running.
class ElectionThread {
 public:
  static std::shared_ptr<ElectionThread> adopt(std::thread thread, std::weak_ptr<Background> owner);

  ElectionThread(std::thread thread, std::weak_ptr<Background> owner)
      : thread_{std::move(thread)}, owner_{std::move(owner)} {}

  /// Safe from any thread, and many times. Does nothing on the thread itself.
  void join();

  /// Call after a wait. If another thread has called exit(), which is what ends the wait, the main thread stays here.
  /// It would otherwise return from main(), and so call exit() a second time.
  static void keep_main_thread_during_exit();

 private:
  static void stop_all();

  std::thread thread_;
  const std::thread::id id_ = thread_.get_id();
  std::once_flag joined_;
  std::weak_ptr<Background> owner_;
};

}  // namespace leasehold::detail
