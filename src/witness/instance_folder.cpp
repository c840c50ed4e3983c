#include "witness/instance_folder.hpp"

#include "support/entropy.hpp"
#include "support/json.hpp"
#include "support/strings.hpp"
#include "support/text_file.hpp"
#include "support/this_process.hpp"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <map>

namespace leasehold {
namespace detail {
namespace {

constexpr std::string_view instance_suffix = ".instance";

/// An open file with a lock on it. The lock is never undone, since that would free it for every child too.
class LockedFile {
 public:
  LockedFile(const Folder& folder, const std::string& name)
      : file_{folder.open(name, O_RDWR | O_CREAT | O_EXCL)}, path_{folder.path() / name} {
    // Children are to inherit the descriptor. The mapping keeps the lock in a process that closes all of those.
    if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0 || ::fcntl(file_.get(), F_SETFD, 0) != 0) {
      const int error = errno;
      folder.remove(name);
      folder.fail(error, name);
    }
    mapping_ = ::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file_.get(), 0);
  }

  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  ~LockedFile() {
    ::unlink(path_.c_str());
    if (mapping_ != MAP_FAILED) {
      ::munmap(mapping_, 1);
    }
  }

  [[nodiscard]] const Descriptor& descriptor() const { return file_; }

  void keep_for_ever(std::shared_ptr<LockedFile> self) { self_ = std::move(self); }

  void rename(const std::filesystem::path& path) {
    std::filesystem::rename(path_, path);
    path_ = path;
  }

 private:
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

bool is_lock_free(const Descriptor& file) { return ::flock(file.get(), LOCK_SH | LOCK_NB) == 0; }

std::string draft_name() { return "." + to_hex(random_seed()); }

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
    const auto name = draft_name();
    const LockedFile trial{folder, name};
    const Descriptor rival = folder.open(name, O_RDONLY);
    locks_exclude_ = !is_lock_free(rival) && errno == EWOULDBLOCK;
  } catch (const std::filesystem::filesystem_error& error) {
    throw refusal("cannot be used: " +
                  explain_errno(error.code().value(), "Name one in which this user may make and lock files."));
  }
  if (!locks_exclude_) {
    throw refusal("has file locks that keep nobody out, so they prove nothing. Name one on a local disk or a tmpfs.");
  }
}

const std::shared_ptr<JobThread>& InstanceFolder::thread() { return one_for_this_process<LockKeeper>().thread; }

std::string InstanceFolder::name_of(const Instance& instance) {
  constexpr std::size_t longest_stem = 200;
  return instance.lease_name().substr(0, longest_stem) + "_" + to_hex(instance.id) + std::string{instance_suffix};
}

core::detail::FileIdentity InstanceFolder::identity_of(const Descriptor& file) const {
  struct stat found{};
  if (::fstat(file.get(), &found) != 0) {
    throw std::filesystem::filesystem_error{"", path_, {errno, std::generic_category()}};
  }
  return {boot_id_, found.st_dev, found.st_ino};
}

std::shared_ptr<InstanceLock> InstanceFolder::create(const Instance& instance) const {
  const Folder folder{path_, Folder::IfMissing::create};
  auto file = std::make_shared<LockedFile>(folder, draft_name());
  const auto identity = identity_of(file->descriptor());
  folder.write(file->descriptor(), to_text({{"lease", instance.lease},
                                            {"identity", instance.identity},
                                            {"instance", to_hex(instance.id)},
                                            {"leaseDuration", format_duration(instance.timings.lease_duration)},
                                            {"renewDeadline", format_duration(instance.timings.renew_deadline)},
                                            {"retryPeriod", format_duration(instance.timings.retry_period)},
                                            {"bootId", identity.boot_id},
                                            {"device", identity.device},
                                            {"inode", identity.inode}}) +
                                       "\n");
  file->rename(path_ / name_of(instance));
  return std::make_shared<HeldInstanceLock>(std::move(file));
}

std::vector<std::string> InstanceFolder::list() const {
  auto names = Folder{path_, Folder::IfMissing::fail}.list();
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(instance_suffix); });
  return names;
}

InstanceFolder::Inspection InstanceFolder::inspect(const std::string& name) const try {
  constexpr std::size_t largest_instance_bytes = 8192;
  const Folder folder{path_, Folder::IfMissing::fail};
  const Descriptor file = folder.open(name, O_RDONLY);
  const Json fields = parse_json(folder.read(file, largest_instance_bytes));
  const auto time = [&](const char* key) { return parse_duration(text_of(fields, key)).value_or(core::Duration{}); };
  const Instance instance{text_of(fields, "lease"),
                          text_of(fields, "identity"),
                          parse_integer<std::uint64_t>(text_of(fields, "instance"), 16).value_or(0),
                          {time("leaseDuration"), time("renewDeadline"), time("retryPeriod")}};
  core::validate_identity(instance.identity);
  core::validate(instance.timings);
  const core::detail::FileEvidence evidence{
      {text_of(fields, "bootId"), fields.at("device").get<std::uint64_t>(), fields.at("inode").get<std::uint64_t>()},
      identity_of(file),
      is_lock_free(file),
      locks_exclude_};
  if (name != name_of(instance) || (evidence.lock_was_free && !proves_death(evidence))) {
    if (name == name_of(instance) && evidence.recorded.boot_id != boot_id_) {
      folder.remove(name);
    }
    return {};
  }
  return {proves_death(evidence) ? Inspection::Verdict::dead : Inspection::Verdict::alive, instance};
} catch (const std::exception&) {
  return {};  // It is gone, or is not ours.
}

void InstanceFolder::remove_soon(const std::string& name) const {
  thread()->submit([path = path_ / name] { ::unlink(path.c_str()); });
}

}  // namespace detail

WitnessDirectory::WitnessDirectory(const std::string& path) : files_{std::make_shared<detail::InstanceFolder>(path)} {}

}  // namespace leasehold
