#include "support/folder_events.hpp"

#include "support/job_thread.hpp"

#include <sys/inotify.h>

#include <array>
#include <cstring>

namespace leasehold::detail {

void FolderEvents::Folders::add(const std::filesystem::path& path, std::uint32_t events, const std::string& label) {
  const int number = ::inotify_add_watch(inotify_.get(), path.c_str(), events | IN_ONLYDIR | IN_MOVE_SELF);
  if (number < 0) {
    throw std::filesystem::filesystem_error{"", path, {errno, std::generic_category()}};
  }
  const std::scoped_lock lock{mutex_};
  labels_[number] = label;
}

FolderEvents::FolderEvents(const Executor& executor, std::shared_ptr<JobThread> closer, Handler handler)
    : closer_{std::move(closer)}, handler_{std::move(handler)}, readable_{executor} {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
FolderEvents::~FolderEvents() {
  readable_.release();
  closer_->submit([folders = std::move(folders_)] {});
}

int FolderEvents::start() {
  folders_->inotify_ = Descriptor{above_standard_streams(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK))};
  if (!folders_->inotify_) {
    return errno;
  }
  boost::system::error_code error;
  if (!readable_.assign(folders_->inotify_.get(), error)) {
    await_events();
  }
  return error.value();
}

void FolderEvents::await_events() {
  readable_.async_wait(boost::asio::posix::descriptor_base::wait_read,
                       [weak = weak_from_this()](const boost::system::error_code& error) {
                         if (const auto self = weak.lock(); self && !error && self->home_ == this_process()) {
                           self->await_events();
                           self->take_events();
                         }
                       });
}

void FolderEvents::take_events() {
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = ::read(folders_->inotify_.get(), block.data(), block.size())) > 0;) {
    inotify_event event{};
    for (std::size_t at = 0; at < static_cast<std::size_t>(count); at += sizeof event + event.len) {
      std::memcpy(&event, &block.at(at), sizeof event);
      std::unique_lock lock{folders_->mutex_};
      const auto found = folders_->labels_.find(event.wd);
      const bool known = found != folders_->labels_.end();
      const std::string label = known ? found->second : "";
      if ((event.mask & IN_IGNORED) != 0) {
        folders_->labels_.erase(event.wd);
      }
      lock.unlock();
      // Whoever is adding a folder that is not known yet looks into it next.
      if (known || (event.mask & IN_Q_OVERFLOW) != 0) {
        handler_(label, event.len == 0 ? "" : &block.at(at + sizeof event));
      }
    }
  }
}

}  // namespace leasehold::detail
