#include "stores/file/file_watches.hpp"

#include <leasehold/core/text.hpp>

#include "stores/common/names.hpp"
#include "support/logging.hpp"

#include <sys/inotify.h>

#include <set>
#include <vector>

namespace leasehold::detail {

/// What one look at the directory has found.
struct FileFindings {
  std::vector<core::DirectoryEvent> events;
  /// Why some Leases are shown as missing, by their names.
  std::map<std::string, std::string> left_out;
};

namespace {

core::Failure inotify_refusal(int error) {
  return {Errc::watch_unavailable,
          "the directory cannot be watched: " + std::generic_category().message(error) +
              ". Check ulimit -n, fs.inotify.max_user_instances and fs.inotify.max_user_watches."};
}

/// Returns false if that fails, since the kernel allows no more.
bool follow(FolderEvents::Folders* folders, const std::filesystem::path& path, const std::string& lease) {
  if (folders == nullptr) {
    return true;
  }
  try {
    folders->add(path, lease.empty() ? IN_MOVED_TO | IN_MOVED_FROM | IN_DELETE | IN_ATTRIB : IN_CREATE, lease);
  } catch (const std::filesystem::filesystem_error& error) {
    return error.code() != std::errc::no_space_on_device;  // The read that follows tells of anything else.
  }
  return true;
}

/// Each folder is followed before it is read, so that no change can fall between the two, unless `folders` is null.
FileFindings look_at(LeaseFiles& files, FolderEvents::Folders* folders, std::set<std::string> names, bool first,
                     bool all) try {
  if (first) {
    if (!follow(folders, files.open_root().path(), "")) {
      return {{inotify_refusal(ENOSPC)}, {}};
    }
    for (auto& name : all ? files.names() : std::vector<std::string>{}) {
      names.insert(std::move(name));
    }
  }
  FileFindings found;
  for (const auto& name : names) {
    if (!follow(folders, files.root() / name, name)) {
      return {{inotify_refusal(ENOSPC)}, {}};
    }
    auto reply = files.read(name);
    if (auto* failure = std::get_if<core::Failure>(&reply)) {
      // One that is damaged, or closed to this user, must not hide the others.
      if (!all || (failure->code != Errc::rejected && failure->code != Errc::forbidden)) {
        return {{std::move(*failure)}, {}};
      }
      found.left_out[name] = std::move(failure->diagnostic);
      reply = core::Snapshot{};
    } else if (first && all && !std::get<core::Snapshot>(reply).record) {
      files.tidy_up_deleted(name);
    }
    found.events.emplace_back(core::Sighting{name, std::get<core::Snapshot>(std::move(reply))});
  }
  if (first) {
    found.events.emplace_back(core::Listed{});
  }
  return found;
} catch (const std::filesystem::filesystem_error& error) {
  return {{files.failure_of(error)}, {}};
}

}  // namespace

class FileWatches::Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(FileWatches& owner, const std::string& name, Directory::Handler handler)
      : owner_{owner}, place_{owner.watches_.emplace(name, this)}, handler_{std::move(handler)} {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  ~Watch() {
    owner_.watches_.erase(place_);
    if (owner_.watches_.empty()) {
      owner_.events_.reset();
    }
  }

  void start() { changed(place_->first); }

  void changed(const std::string& lease) {
    if (!lease.empty()) {
      unread_.insert(lease);
    }
    if (!step_) {
      look();
    }
  }

  void end(core::Failure failure) {
    step_ = after(owner_.executor_, {}, [handler = handler_, failure = std::move(failure)] { handler(failure); });
  }

 private:
  void look() {
    const auto found = std::make_shared<FileFindings>();
    const auto work = [found, files = owner_.files_, folders = owner_.events_->folders(),
                       names = std::exchange(unread_, {}), first = !listed_,
                       all = place_->first.empty()] { *found = look_at(*files, folders.get(), names, first, all); };
    step_ = in_background(owner_.executor_, owner_.thread_, work, [this, found] {
      owner_.report_left_out(*found);
      deliver(found->events);
    });
  }

  void deliver(std::vector<core::DirectoryEvent>& events) {
    const auto alive = weak_from_this();
    const auto handler = handler_;
    for (auto& event : events) {
      const bool failed = std::holds_alternative<core::Failure>(event);
      if (auto* sighting = std::get_if<core::Sighting>(&event); sighting == nullptr || is_news(*sighting)) {
        handler(std::move(event));
      }
      if (failed || alive.expired()) {
        return;
      }
    }
    listed_ = true;
    step_ = {};
    if (!unread_.empty()) {
      look();
    }
  }

  /// Fills in what only the watch can know.
  bool is_news(core::Sighting& sighting) {
    core::Snapshot& snapshot = sighting.snapshot;
    const auto told = told_.extract(sighting.name);
    const core::Version before = told ? told.mapped() : 0;
    if (!snapshot.record) {
      snapshot.missing_at = told ? before + 1 : 0;
      return told || !listed_;
    }
    told_[sighting.name] = snapshot.record->version;
    snapshot.consecutive = told && snapshot.record->version == before + 1 &&
                           !snapshot.record->uid.starts_with(std::to_string(before + 1) + "-");
    return snapshot.record->version != before;
  }

  FileWatches& owner_;
  std::multimap<std::string, Watch*>::iterator place_;
  Directory::Handler handler_;
  std::set<std::string> unread_;
  std::map<std::string, core::Version> told_;
  bool listed_ = false;
  /// Set while it is reading, and for good once it has failed.
  Operation step_;
};

void FileWatches::report_left_out(const FileFindings& found) {
  for (const auto& [name, why] : found.left_out) {
    if (left_out_.insert(name).second) {
      log(logger_, LogLevel::warning, "the Lease " + quote(name) + " is left out: " + why);
    }
  }
  for (const auto& event : found.events) {
    if (const auto* seen = std::get_if<core::Sighting>(&event);
        seen != nullptr && !found.left_out.contains(seen->name)) {
      left_out_.erase(seen->name);
    }
  }
}

Operation FileWatches::list(Directory::ListHandler handler) {
  const auto found = std::make_shared<FileFindings>();
  const auto work = [found, files = files_] { *found = look_at(*files, nullptr, {}, true, true); };
  return in_background(executor_, thread_, work, [this, found, handler = std::move(handler)] {
    report_left_out(*found);
    std::vector<core::Sighting> leases;
    for (auto& event : found->events) {
      if (auto* sighting = std::get_if<core::Sighting>(&event); sighting != nullptr && sighting->snapshot.record) {
        leases.push_back(std::move(*sighting));
      }
    }
    const auto* failure = std::get_if<core::Failure>(&found->events.back());
    handler(failure != nullptr ? core::Listing{*failure} : std::move(leases));
  });
}

Operation FileWatches::watch(const std::string& name, Directory::Handler handler) {
  if (!events_) {
    auto events = std::make_shared<FolderEvents>(executor_, thread_, std::bind_front(&FileWatches::on_event, this));
    if (const int error = events->start(); error != 0) {
      return after(executor_, {}, [error, handler = std::move(handler)] { handler(inotify_refusal(error)); });
    }
    events_ = std::move(events);
  }
  return start_job<Watch>(*this, name, std::move(handler));
}

void FileWatches::on_event(const std::string& lease, const std::string& name) {
  const std::string& changed = lease.empty() ? name : lease;
  if (changed.empty()) {
    for (const auto& [followed, watch] : watches_) {
      watch->end({Errc::watch_ended, "the directory was removed or altered, or changed too quickly to follow."});
    }
  } else if (!name.starts_with('.') && is_dns_name(changed)) {
    for (const auto& followed : {changed, std::string{}}) {
      for (auto [next, end] = watches_.equal_range(followed); next != end; ++next) {
        next->second->changed(changed);
      }
    }
  }
}

}  // namespace leasehold::detail
