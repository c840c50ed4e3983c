// An elector's start in a witness directory: its own file, and the files of its predecessors.

#include "recipes/witness/instance_folder.hpp"
#include "recipes/witness/release.hpp"
#include "support/async.hpp"

#include <map>
#include <set>

namespace leasehold::detail {
namespace {

class InstanceStart {
 public:
  using Ready = std::function<void(std::shared_ptr<InstanceLock>)>;

  InstanceStart(std::shared_ptr<const InstanceFolder> folder, Lock& lease, Instance instance, InstanceFiles::Log log,
                Ready ready, InstanceFiles::EarlierLeases earlier)
      : folder_{std::move(folder)},
        lease_{lease},
        instance_{std::move(instance)},
        log_{std::move(log)},
        ready_{std::move(ready)},
        earlier_{std::move(earlier)} {}

  void start() {
    patience_ = after(lease_.get_executor(), instance_.timings.renew_deadline, [this] {
      log_(LogLevel::warning, "the file system of the witness directory " + quote(folder_->path().string()) +
                                  " does not answer, and this replica cannot campaign until it does.");
    });
    look();
  }

 private:
  struct Found {
    std::shared_ptr<InstanceLock> own;
    std::string failure;
    std::vector<InstanceFolder::Inspection> others;
  };

  static void search(const InstanceFolder& folder, const Instance& self, const std::string& prefix, bool first,
                     Found& found) try {
    found.own = first ? folder.create(self) : nullptr;
    const auto own_name = InstanceFolder::name_of(self);
    for (const auto& name : folder.list()) {
      if (name != own_name && name.starts_with(prefix.empty() ? own_name.substr(0, own_name.rfind('_') + 1) : prefix)) {
        found.others.push_back(folder.inspect(name));
      }
    }
  } catch (const std::filesystem::filesystem_error& error) {
    found.failure = explain_errno(error.code().value());
  }

  [[nodiscard]] bool is_first_look() const { return looked_for_ == core::Duration::zero(); }

  void look() {
    const auto found = std::make_shared<Found>();
    step_ = in_background(
        lease_.get_executor(), InstanceFolder::thread(),
        [found, folder = folder_, self = instance_, prefix = earlier_.prefix, first = is_first_look()] {
          search(*folder, self, prefix, first, *found);
        },
        [this, found] { on_found(*found); });
  }

  void on_found(Found& found) {
    const bool first = is_first_look();
    bool any_alive = false;
    for (const auto& [verdict, other, obstacle, is_stale] : found.others) {
      say_once(LogLevel::warning, obstacle);
      if (is_stale) {
        folder_->remove_soon(InstanceFolder::name_of(other));
      }
      any_alive = any_alive || verdict == InstanceFolder::Inspection::Verdict::alive;
      if (verdict == InstanceFolder::Inspection::Verdict::dead && !releases_.contains(other.id)) {
        release(other);
      }
    }
    if (!found.failure.empty() && (found.own || !first)) {
      say_once(LogLevel::warning, "a dead predecessor's Lease is left to expire, since the witness directory " +
                                      quote(folder_->path().string()) + " cannot be listed: " + found.failure);
    }
    // What a predecessor had started, such as the command under `run`, may take a moment longer to die.
    looked_for_ += instance_.timings.retry_period;
    if (any_alive && looked_for_ < instance_.timings.lease_duration) {
      step_ = after(lease_.get_executor(), instance_.timings.retry_period, [this] { look(); });
    }
    if (first) {
      own_ = std::move(found.own);
      if (!own_) {
        log_(LogLevel::warning, "a crash of this replica will be waited out, since it cannot make its file in " +
                                    quote(folder_->path().string()) + ": " + found.failure);
      }
      // A campaign that follows the release finds the Lease free, on the same connection, and needs no watch to hear
      // it.
      if (unattempted_ == 0) {
        become_ready();
      } else {
        become_ready_after(instance_.timings.retry_period);
      }
    }
  }

  void say_once(LogLevel level, const std::string& message) {
    if (!message.empty() && said_.insert(message).second) {
      log_(level, message);
    }
  }

  void become_ready() {
    patience_ = {};
    if (const auto ready = std::exchange(ready_, nullptr)) {
      ready(std::move(own_));
    }
  }

  void become_ready_after(core::Duration delay) {
    patience_ = after(lease_.get_executor(), delay, [this] { become_ready(); });
  }

  void release(const Instance& dead) {
    const std::shared_ptr<Lock> earlier = earlier_.open ? earlier_.open(dead.lease_name()) : nullptr;
    Lock& lease = earlier ? *earlier : lease_;
    if (lease.name() != dead.lease) {
      say_once(LogLevel::info, quote(dead.identity) + " has died, but its Lease " + quote(dead.lease) +
                                   " is not this replica's to release");
      return;
    }
    const auto on_released = [this, identity = dead.identity] {
      log_(LogLevel::info, "released the Lease for " + quote(identity) + ", whose process has died");
    };
    const auto on_done = [folder = folder_, dead] { folder->remove_soon(InstanceFolder::name_of(dead)); };
    const auto on_attempted = [this] {
      if (--unattempted_ == 0) {
        become_ready_after({});
      }
    };
    ++unattempted_;
    releases_[dead.id] = holding(earlier, release_for(dead, lease, {log_, on_released, on_done, on_attempted}));
  }

  std::shared_ptr<const InstanceFolder> folder_;
  Lock& lease_;
  Instance instance_;
  InstanceFiles::Log log_;
  Ready ready_;
  InstanceFiles::EarlierLeases earlier_;
  /// Until it is given to `ready_`.
  std::shared_ptr<InstanceLock> own_;
  core::Duration looked_for_{};
  std::size_t unattempted_ = 0;
  std::map<std::uint64_t, Operation> releases_;
  std::set<std::string> said_;
  Operation patience_;
  Operation step_;
};

}  // namespace

Operation InstanceFolder::enter(Lock& lease, Instance instance, Log log,
                                std::function<void(std::shared_ptr<InstanceLock>)> ready, EarlierLeases earlier) const {
  return start_job<InstanceStart>(shared_from_this(), lease, std::move(instance), std::move(log), std::move(ready),
                                  std::move(earlier));
}

}  // namespace leasehold::detail
