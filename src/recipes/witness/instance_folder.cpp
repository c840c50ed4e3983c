#include "recipes/witness/instance_folder.hpp"

#include "support/entropy.hpp"
#include "support/json.hpp"
#include "support/strings.hpp"
#include "support/text_file.hpp"
#include "support/this_process.hpp"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <functional>
#include <map>

namespace leasehold {
namespace detail {
namespace {

constexpr std::string_view instance_suffix = ".instance";
constexpr std::string_view draft_prefix = ".draft-";

std::string draft_name() { return std::string{draft_prefix} + to_hex(random_seed()); }

/// Returns false if another holds a lock that excludes this one.
bool try_lock(const Folder& folder, const Descriptor& file, int kind) {
  const bool locked = ::flock(file.get(), kind | LOCK_NB) == 0;
  if (!locked && errno != EWOULDBLOCK) {
    folder.fail(errno);
  }
  return locked;
}

bool is_lock_free(const Folder& folder, const Descriptor& file) { return try_lock(folder, file, LOCK_SH); }

/// Those of processes that were killed before they had named their files.
void remove_abandoned_drafts(const Folder& folder) {
  for (const auto& name : folder.list()) {
    try {
      if (name.starts_with(draft_prefix)) {
        // The lock is held across the removal, so that a maker which has yet to lock it finds out.
        if (const Descriptor draft = folder.open(name, O_RDONLY); is_lock_free(folder, draft)) {
          folder.remove(name);
        }
      }
    } catch (const std::filesystem::filesystem_error&) {
      continue;  // It is gone, or is another user's.
    }
  }
}

/// A new file under a draft's name, with a lock on it. The lock is never undone, since that would free it for every
/// child too.
class LockedFile {
 public:
  explicit LockedFile(const Folder& folder) {
    constexpr int most_attempts = 10;
    try {
      // Until it is locked it looks abandoned, and another process may remove it.
      for (int attempt = 1; !make_and_lock(folder); ++attempt) {
        ::unlink(path_.c_str());
        if (attempt == most_attempts) {
          folder.fail(EWOULDBLOCK);
        }
      }
      // This keeps the lock in a process that closes all its descriptors.
      mapping_ = ::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file_.get(), 0);
      if (mapping_ == MAP_FAILED) {
        folder.fail(errno);
      }
    } catch (const std::filesystem::filesystem_error&) {
      ::unlink(path_.c_str());
      throw;
    }
  }

  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  ~LockedFile() {
    ::unlink(path_.c_str());
    ::munmap(mapping_, 1);
  }

  [[nodiscard]] const Descriptor& descriptor() const { return file_; }

  void close_descriptor() { file_ = Descriptor{}; }

  void keep_for_ever(std::shared_ptr<LockedFile> self) { self_ = std::move(self); }

  void rename(const std::filesystem::path& path) {
    std::filesystem::rename(path_, path);
    path_ = path;
  }

 private:
  bool make_and_lock(const Folder& folder) {
    const auto name = draft_name();
    file_ = folder.create(name);
    path_ = folder.path() / name;
    return try_lock(folder, file_, LOCK_EX) && std::filesystem::exists(path_);
  }

  Descriptor file_;
  std::filesystem::path path_;
  void* mapping_ = MAP_FAILED;
  std::shared_ptr<LockedFile> self_;
};

/// What the witness directories of one process share.
struct LockKeeper {
  using Time = std::chrono::steady_clock;

  std::shared_ptr<JobThread> thread = std::make_shared<JobThread>();
  /// Locks whose electors are gone, and until when each is needed. Only `thread` touches it.
  std::multimap<Time::time_point, std::shared_ptr<LockedFile>> kept;
};

class HeldInstanceLock final : public InstanceLock {
 public:
  explicit HeldInstanceLock(std::shared_ptr<LockedFile> file) : file_{std::move(file)} {}

  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~HeldInstanceLock() override {
    if (home_ != this_process()) {
      // A forked child keeps the lock for as long as it lives, and leaves its parent's file alone.
      file_->keep_for_ever(file_);
      return;
    }
    auto& keeper = one_for_this_process<LockKeeper>();
    // Its thread has made the file, so it is running.
    keeper.thread->submit([&kept = keeper.kept, file = std::move(file_), time = outlast_.load()]() mutable {
      kept.emplace(LockKeeper::Time::now() + time, std::move(file));
      kept.erase(kept.begin(), kept.upper_bound(LockKeeper::Time::now()));
    });
    keeper.thread->await_briefly();
  }

  void outlast_by(core::Duration time) override { outlast_ = time; }

 private:
  std::shared_ptr<LockedFile> file_;
  ProcessTag home_ = this_process();
  std::atomic<core::Duration> outlast_{};
};

/// Throws Error or Json::exception if they are not what an elector writes.
std::pair<Instance, core::detail::FileIdentity> decode_instance(const Json& fields) {
  const auto time = [&](const char* key) { return parse_duration(text_of(fields, key)).value_or(core::Duration{}); };
  const Instance instance{text_of(fields, "lease"),
                          text_of(fields, "identity"),
                          parse_integer<std::uint64_t>(text_of(fields, "instance"), 16).value_or(0),
                          {time("leaseDuration"), time("renewDeadline"), time("retryPeriod")},
                          std::min<core::Duration>(time("longDuration"), 2 * core::longest_wait)};
  core::validate_identity(instance.identity);
  core::validate(instance.timings);
  return {
      instance,
      {text_of(fields, "bootId"), fields.at("device").get<std::uint64_t>(), fields.at("inode").get<std::uint64_t>()}};
}

InstanceFolder::Inspection passed_over(const std::filesystem::path& file, const std::string& cause) {
  return {.obstacle = "the file " + quote(file.string()) +
                      " cannot prove its elector's death, so that elector's Lease is left to expire: " + cause};
}

}  // namespace

InstanceFolder::InstanceFolder(const std::string& path) {
  if (path.empty()) {
    throw Error{Errc::invalid_options, "the witness directory is empty. Name one, such as /run/leasehold."};
  }
  path_ = std::filesystem::absolute(path);
  const auto refusal = [&](const std::string& cause) {
    return Error{Errc::invalid_config, "the witness directory " + quote(path_.string()) + " " + cause};
  };
  Folder::require_local(path_, "the witness directory");
  boot_id_ = trim(read_text_file("/proc/sys/kernel/random/boot_id", "the boot id, which a witness needs, in"));
  try {
    const Folder folder{path_, Folder::IfMissing::create};
    if (const auto flaw = find_flaw(folder); !flaw.empty()) {
      throw refusal(flaw + " Name one on a local disk or a tmpfs. In a container, mount a volume such as an emptyDir.");
    }
    locks_exclude_ = true;
    remove_abandoned_drafts(folder);
  } catch (const std::filesystem::filesystem_error& error) {
    throw refusal("cannot be used: " +
                  explain_errno(error.code().value(), "Name one in which this user may make, lock and map files."));
  }
}

// It does to a file what an elector and its forked worker would, and looks at it as a witness would.
std::string InstanceFolder::find_flaw(const Folder& folder) const {
  LockedFile trial{folder};
  const auto recorded = identity_of(trial.descriptor());
  const auto name = draft_name();
  trial.rename(path_ / name);
  const Descriptor rival = folder.open(name, O_RDONLY);
  if (is_lock_free(folder, rival)) {
    return "has file locks that keep nobody out, so they prove nothing.";
  }
  if (identity_of(rival) != recorded) {
    return "gives a file a new device or inode number, so an elector's file cannot be told from a copy.";
  }
  trial.close_descriptor();
  if (is_lock_free(folder, rival)) {
    return "frees the lock of a process that closes its descriptors, as overlayfs does, so a living worker would pass "
           "for dead.";
  }
  return {};
}

const std::shared_ptr<JobThread>& InstanceFolder::thread() { return one_for_this_process<LockKeeper>().thread; }

std::string InstanceFolder::name_of(const Instance& instance) {
  constexpr std::size_t longest_stem = 200;
  return instance.lease_name().substr(0, longest_stem) + "_" + to_hex(instance.id) + std::string{instance_suffix};
}

bool InstanceFolder::is_instance_name(const std::string& name) { return name.ends_with(instance_suffix); }

core::detail::FileIdentity InstanceFolder::identity_of(const Descriptor& file) const {
  struct stat found{};
  if (::fstat(file.get(), &found) != 0) {
    throw std::filesystem::filesystem_error{"", path_, {errno, std::generic_category()}};
  }
  return {boot_id_, found.st_dev, found.st_ino};
}

std::shared_ptr<InstanceLock> InstanceFolder::create(const Instance& instance) const {
  const Folder folder{path_, Folder::IfMissing::create};
  auto file = std::make_shared<LockedFile>(folder);
  // Children are to inherit the descriptor.
  if (::fcntl(file->descriptor().get(), F_SETFD, 0) != 0) {
    folder.fail(errno);
  }
  const auto identity = identity_of(file->descriptor());
  folder.write(file->descriptor(), to_text({{"lease", instance.lease},
                                            {"identity", instance.identity},
                                            {"instance", to_hex(instance.id)},
                                            {"leaseDuration", format_duration(instance.timings.lease_duration)},
                                            {"renewDeadline", format_duration(instance.timings.renew_deadline)},
                                            {"retryPeriod", format_duration(instance.timings.retry_period)},
                                            {"longDuration", format_duration(instance.long_duration)},
                                            {"bootId", identity.boot_id},
                                            {"device", identity.device},
                                            {"inode", identity.inode}}) +
                                       "\n");
  file->rename(path_ / name_of(instance));
  return std::make_shared<HeldInstanceLock>(std::move(file));
}

std::vector<std::string> InstanceFolder::list() const {
  auto names = Folder{path_, Folder::IfMissing::fail}.list();
  std::erase_if(names, std::not_fn(is_instance_name));
  return names;
}

InstanceFolder::Inspection InstanceFolder::inspect(const std::string& name) const try {
  return examine(name);
} catch (const std::filesystem::filesystem_error& error) {
  const int number = error.code().value();
  return number == ENOENT
             ? Inspection{}
             : passed_over(path_ / name, "it cannot be read or locked: " +
                                             explain_errno(number, "It must be a plain file that this user may read."));
} catch (const std::exception&) {
  return passed_over(path_ / name, "it is damaged. Remove it, and restart its elector if that still runs.");
}

InstanceFolder::Inspection InstanceFolder::examine(const std::string& name) const {
  constexpr std::size_t largest_instance_bytes = 8192;
  const Folder folder{path_, Folder::IfMissing::fail};
  const Descriptor file = folder.open(name, O_RDONLY);
  const auto [instance, recorded] = decode_instance(parse_json(folder.read(file, largest_instance_bytes)));
  const core::detail::FileEvidence evidence{recorded, identity_of(file), is_lock_free(folder, file), locks_exclude_};
  if (name == name_of(instance) && recorded.boot_id != boot_id_) {
    auto found =
        passed_over(path_ / name,
                    "it has another boot id. That is harmless after a reboot. Otherwise its elector has another "
                    "kernel, or seems to, as each container does under gVisor: run the witness in its container.");
    found.instance = instance;
    found.is_stale = evidence.lock_was_free;
    return found;
  }
  if (name != name_of(instance) || recorded != evidence.actual) {
    return passed_over(path_ / name,
                       "it is a copy, or is seen through another file system than its elector's. Share the directory "
                       "itself, and let no program copy or replace its files.");
  }
  return {proves_death(evidence) ? Inspection::Verdict::dead : Inspection::Verdict::alive, instance};
}

void InstanceFolder::remove_soon(const std::string& name) const {
  thread()->submit([path = path_ / name] { ::unlink(path.c_str()); });
}

}  // namespace detail

WitnessDirectory::WitnessDirectory(const std::string& path) : files_{std::make_shared<detail::InstanceFolder>(path)} {}

}  // namespace leasehold
