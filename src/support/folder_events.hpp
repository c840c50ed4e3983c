#pragma once

#include "support/async.hpp"
#include "support/descriptor.hpp"
#include "support/this_process.hpp"

#include <boost/asio/posix/stream_descriptor.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace leasehold::detail {

/// Tells when names come and go in some folders, by inotify. Use it on its executor, where it counts as work.
class FolderEvents : public std::enable_shared_from_this<FolderEvents> {
 public:
  /// The folders that are followed. Safe from any thread.
  class Folders {
   public:
    /// Throws std::filesystem::filesystem_error. Its events bear `label`. It may block.
    void add(const std::filesystem::path& path, std::uint32_t events, const std::string& label);

   private:
    friend class FolderEvents;

    Descriptor inotify_;
    std::mutex mutex_;
    std::map<int, std::string> labels_;
  };

  /// An empty `name` says that the folder has gone or been altered, or if `label` is empty too, perhaps that events
  /// were lost.
  using Handler = std::function<void(const std::string& label, const std::string& name)>;

  /// Closing takes the kernel some milliseconds, so that is left to `closer`.
  FolderEvents(const Executor& executor, std::shared_ptr<JobThread> closer, Handler handler);
  FolderEvents(const FolderEvents&) = delete;
  FolderEvents& operator=(const FolderEvents&) = delete;
  ~FolderEvents();

  /// Call once it is shared. Returns 0 or an errno.
  int start();

  [[nodiscard]] const std::shared_ptr<Folders>& folders() const { return folders_; }

 private:
  void await_events();
  void take_events();

  std::shared_ptr<JobThread> closer_;
  Handler handler_;
  /// A forked child must leave the events to its parent.
  ProcessTag home_ = this_process();
  std::shared_ptr<Folders> folders_ = std::make_shared<Folders>();
  boost::asio::posix::stream_descriptor readable_;
};

}  // namespace leasehold::detail
