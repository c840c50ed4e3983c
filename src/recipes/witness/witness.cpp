#include <leasehold/witness.hpp>

#include "recipes/witness/instance_folder.hpp"
#include "recipes/witness/release.hpp"
#include "runtime/driver.hpp"
#include "support/folder_events.hpp"

#include <sys/inotify.h>

#include <map>

namespace leasehold {
namespace detail {
namespace {

/// Looks at an instance's file when it appears, and when the kernel says that its last writer has closed it.
class WitnessDriver final : public Driver {
 public:
  WitnessDriver(std::shared_ptr<Store> store, std::unique_ptr<Directory> leases,
                std::shared_ptr<const InstanceFolder> folder, WitnessCallbacks callbacks, Logger logger)
      : Driver{leases->get_executor(), leases->clock(), std::move(logger), {leases->name()}},
        store_{std::move(store)},
        leases_{std::move(leases)},
        folder_{std::move(folder)},
        callbacks_{std::move(callbacks)} {}

 private:
  using Verdict = InstanceFolder::Inspection::Verdict;

  /// The kernel tells of a close just before it frees the lock, so a lock that is held is tried again, after pauses
  /// that double up to this.
  static constexpr std::chrono::milliseconds longest_pause{512};

  struct File {
    /// Set once it is known to be an instance's.
    std::unique_ptr<Lock> lease;
    bool dead = false;
    /// An inspection, a pause before the next, or the release.
    Operation step;
  };

  void begin() override {
    readiness_ = leases_->keep_ready();
    turn([this] { follow_folder(); });
  }

  void tick() override {}
  [[nodiscard]] core::Instant wake_at() const override { return core::never; }

  bool follow_up() override {
    if (take_stop()) {
      finish();
    }
    return false;
  }

  void on_finished() override {
    readiness_ = {};
    // Not at once, since this may be inside one of their handlers.
    post([this] {
      listing_ = {};
      files_.clear();
      events_.reset();
    });
  }

  void give_up(int error) {
    finish(Error{Errc::invalid_config,
                 "cannot watch the witness directory " + quote(folder_->path().string()) + ": " +
                     explain_errno(error, "Check its permissions, and the limits under fs.inotify.")});
  }

  void follow_folder() {
    if (!events_) {
      events_ = std::make_shared<FolderEvents>(
          executor(), InstanceFolder::thread(), [this](const std::string&, const std::string& name) {
            turn([&] {
              name.empty() ? follow_folder()
                           : inspect(name, files_.contains(name) ? std::chrono::milliseconds{1} : longest_pause);
            });
          });
      if (const int error = events_->start(); error != 0) {
        give_up(error);
        return;
      }
    }
    const auto found = std::make_shared<std::pair<int, std::vector<std::string>>>();
    const auto list = [found, folder = folder_, folders = events_->folders()] {
      try {
        const Folder made{folder->path(), Folder::IfMissing::create};
        folders->add(made.path(), IN_MOVED_TO | IN_MOVED_FROM | IN_DELETE | IN_CLOSE_WRITE | IN_ATTRIB, "");
        found->second = folder->list();
      } catch (const std::filesystem::filesystem_error& error) {
        found->first = error.code().value();
      }
    };
    listing_ = in_background(executor(), InstanceFolder::thread(), list, [this, found] {
      turn([&] {
        for (const auto& name : found->second) {
          inspect(name, longest_pause);
        }
        if (found->first != 0) {
          give_up(found->first);
        }
      });
    });
  }

  void inspect(const std::string& name, std::chrono::milliseconds next_pause) {
    if (!InstanceFolder::is_instance_name(name)) {
      return;
    }
    if (File& file = files_[name]; !file.dead) {
      const auto found = std::make_shared<InstanceFolder::Inspection>();
      file.step = in_background(
          executor(), InstanceFolder::thread(), [found, folder = folder_, name] { *found = folder->inspect(name); },
          [this, found, name, next_pause] { turn([&] { judge(name, *found, next_pause); }); });
    }
  }

  void judge(const std::string& name, const InstanceFolder::Inspection& found, std::chrono::milliseconds next_pause) {
    File& file = files_.at(name);
    const Instance& instance = found.instance;
    const bool is_new = !file.lease;
    report_obstacle(name, found.obstacle);
    if (found.is_stale) {
      folder_->remove_soon(name);
    }
    if (found.verdict == Verdict::no_proof || (is_new && !open_lease(file, instance))) {
      files_.erase(name);
    } else if (found.verdict == Verdict::dead) {
      release(name, file, instance);
    } else {
      if (next_pause <= longest_pause) {
        file.step =
            after(executor(), next_pause, [this, name, next_pause] { turn([&] { inspect(name, 2 * next_pause); }); });
      }
      if (is_new) {
        tell_of(callbacks_.on_watching, instance);
      }
    }
  }

  void report_obstacle(const std::string& name, const std::string& obstacle) {
    if (obstacle.empty()) {
      obstacles_.erase(name);
    } else if (std::exchange(obstacles_[name], obstacle) != obstacle) {
      log(LogLevel::warning, obstacle);
    }
  }

  bool open_lease(File& file, const Instance& instance) {
    try {
      file.lease = store_->lock(instance.lease_name());
    } catch (const Error& error) {
      log(LogLevel::warning, "cannot guard " + quote(instance.identity) + ": " + error.what());
      return false;
    }
    // It is guarded all the same, since a directory of Leases may be mounted at another path here.
    if (file.lease->name() != instance.lease) {
      log_about({file.lease->name(), instance.identity}, LogLevel::warning,
                quote(instance.identity) + " elects on " + quote(instance.lease) + ", but this witness would release " +
                    quote(file.lease->name()) + ". Give it the same store and namespace as the electors.");
    }
    return true;
  }

  void release(const std::string& name, File& file, const Instance& dead) {
    const Names subject{file.lease->name(), dead.identity};
    const auto on_released = [this, dead, subject] {
      turn([&] {
        log_about(subject, LogLevel::info,
                  "released " + quote(dead.lease) + " for " + quote(dead.identity) + ", whose process has died");
        tell_of(callbacks_.on_released, dead);
      });
    };
    const auto on_done = [this, name] {
      folder_->remove_soon(name);
      files_.erase(name);
    };
    const auto on_log = [this, subject](LogLevel level, const std::string& message) {
      turn([&] { log_about(subject, level, message); });
    };
    file.dead = true;
    file.step = release_for(dead, *file.lease, {on_log, on_released, on_done});
  }

  void tell_of(const std::function<void(const std::string&, const std::string&)>& callback, const Instance& instance) {
    if (callback && !has_failed()) {
      call([&] { callback(instance.lease_name(), instance.identity); });
    }
  }

  const std::shared_ptr<Store> store_;
  const std::unique_ptr<Directory> leases_;
  const std::shared_ptr<const InstanceFolder> folder_;
  const WitnessCallbacks callbacks_;
  std::shared_ptr<FolderEvents> events_;
  /// By the file's name.
  std::map<std::string, File> files_;
  /// What was last said of each file that proves nothing.
  std::map<std::string, std::string> obstacles_;
  Operation listing_;
  Operation readiness_;
};

std::shared_ptr<Driver> make_witness(std::shared_ptr<Store> store, const WitnessDirectory& directory,
                                     WitnessCallbacks callbacks, const WitnessOptions& options) {
  auto folder = std::static_pointer_cast<const InstanceFolder>(InstanceFiles::of(directory));
  if (!store || !folder) {
    throw Error{Errc::invalid_options, "a Witness needs a Store, and a WitnessDirectory with a path. Pass both."};
  }
  auto leases = store->directory({});
  return std::make_shared<WitnessDriver>(std::move(store), std::move(leases), std::move(folder), std::move(callbacks),
                                         options.logger);
}

}  // namespace
}  // namespace detail

Witness::Witness(std::shared_ptr<Store> store, const WitnessDirectory& directory, WitnessCallbacks callbacks,
                 const WitnessOptions& options)
    : Runnable{detail::make_witness(std::move(store), directory, std::move(callbacks), options)} {}

}  // namespace leasehold
