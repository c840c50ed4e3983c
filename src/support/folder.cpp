#include "support/folder.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include <dirent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <memory>

namespace leasehold::detail {
namespace {

/// By their numbers in statfs(2). FUSE may be anything, such as sshfs.
constexpr std::array<std::pair<std::uint32_t, std::string_view>, 15> network_file_systems{{{0x6969, "NFS"},
                                                                                           {0x517b, "SMB"},
                                                                                           {0xff534d42, "SMB"},
                                                                                           {0xfe534d42, "SMB"},
                                                                                           {0x00c36400, "Ceph"},
                                                                                           {0x5346414f, "AFS"},
                                                                                           {0x6b414653, "AFS"},
                                                                                           {0x73757245, "Coda"},
                                                                                           {0x01021997, "9P"},
                                                                                           {0x65735546, "FUSE"},
                                                                                           {0x01161970, "GFS2"},
                                                                                           {0x7461636f, "OCFS2"},
                                                                                           {0x0bd00bd0, "Lustre"},
                                                                                           {0x47504653, "GPFS"},
                                                                                           {0x786f4256, "vboxsf"}}};

constexpr auto same_owner = static_cast<uid_t>(-1);
constexpr auto same_group = static_cast<gid_t>(-1);

struct stat status_of(int descriptor) {
  struct stat found{};
  static_cast<void>(::fstat(descriptor, &found));  // Zeros give nobody any permission.
  return found;
}

/// Only root is allowed to.
void inherit_owner(int parent, int child) {
  [[maybe_unused]] const int refused = ::fchown(child, status_of(parent).st_uid, same_group);
}

void inherit_access(int parent, int child) {
  const struct stat above = status_of(parent);
  const struct stat made = status_of(child);
  // The users of a sticky folder, such as /tmp, have not agreed to let each other remove their files.
  const mode_t offered = above.st_mode & ((above.st_mode & S_ISVTX) != 0 ? 0755U : 0777U);
  mode_t mode = made.st_mode | S_IRWXU | (offered & S_IRWXO);
  if (made.st_gid == above.st_gid) {
    mode |= offered & S_IRWXG;
  } else if (::fchown(child, same_owner, above.st_gid) == 0) {
    mode = (mode & ~mode_t{S_IRWXG}) | (offered & S_IRWXG);  // What the umask allowed was meant for another group.
  } else {
    mode |= (offered & S_IRWXO) << 3U;  // Our own group is among the others up there.
  }
  if (mode != made.st_mode) {
    ::fchmod(child, mode & ALLPERMS);
  }
  inherit_owner(parent, child);
}

Descriptor open_folder(int from, const char* path, int flags) {
  return Descriptor{above_standard_streams(::openat(from, path, flags | O_DIRECTORY | O_CLOEXEC))};
}

}  // namespace

void Folder::require_local(const std::filesystem::path& path, const std::string& role) {
  const auto refuse = [&](const std::string& cause) {
    throw Error{Errc::invalid_config, role + " " + quote(path.string()) + " " + cause};
  };
  // A line's end left over from a script would name another directory than the other replicas have.
  if (std::ranges::any_of(path.native(), [](unsigned char letter) { return letter < ' '; })) {
    refuse("has a control character in its name. Remove it, or name another.");
  }
  struct statfs found{};
  auto nearest = path;
  for (; ::statfs((nearest / ".").c_str(), &found) != 0; nearest = nearest.parent_path()) {
    if (const int error = errno; error != ENOENT || !nearest.has_relative_path()) {
      refuse("cannot be used: " + explain_errno(error, "Name a directory that this user may write to."));
    }
  }
  for (const auto& [number, name] : network_file_systems) {
    if (number == static_cast<std::uint32_t>(found.f_type)) {
      refuse("is on " + std::string{name} +
             ", where other machines may see and lock files differently. Name one on a local disk or a tmpfs.");
    }
  }
}

Folder::Folder(std::filesystem::path path, IfMissing if_missing)
    : path_{std::move(path)}, descriptor_{open_folder(AT_FDCWD, path_.c_str(), O_RDONLY)} {
  if (!descriptor_ && errno == ENOENT && if_missing == IfMissing::create) {
    create_with_parents(std::filesystem::absolute(path_));
    descriptor_ = open_folder(AT_FDCWD, path_.c_str(), O_RDONLY);
  }
  if (!descriptor_) {
    fail(errno);
  }
}

void Folder::create_with_parents(const std::filesystem::path& path) {
  // O_PATH, since a user may be allowed to pass through a folder but not to list it.
  Folder above{"/", open_folder(AT_FDCWD, "/", O_PATH)};
  for (const auto& name : path.relative_path()) {
    if (!name.empty()) {
      above = above.descend(name, O_PATH, inherit_owner);
    }
  }
}

Folder Folder::subfolder(const std::string& name) const { return descend(name, O_RDONLY, inherit_access); }

Folder Folder::descend(const std::string& name, int flags, void (*inherit)(int parent, int child)) const {
  Descriptor child = open_folder(descriptor(), name.c_str(), flags);
  if (!child && errno == ENOENT) {
    if (::mkdirat(descriptor(), name.c_str(), ACCESSPERMS) == 0) {
      // No link is followed, or root could be made to give away a folder elsewhere.
      child = open(name, O_RDONLY | O_DIRECTORY);
      inherit(descriptor(), child.get());
    } else if (errno == EEXIST) {
      child = open_folder(descriptor(), name.c_str(), flags);
    }
  }
  if (!child) {
    fail(errno, name);
  }
  return {path_ / name, std::move(child)};
}

std::vector<std::string> Folder::list() const {
  Descriptor own = open(".", O_RDONLY | O_DIRECTORY);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream{::fdopendir(own.get()), ::closedir};
  if (!stream) {
    fail(errno);
  }
  own.release();
  std::vector<std::string> names;
  for (;;) {
    errno = 0;
    const dirent* entry = ::readdir(stream.get());
    if (entry == nullptr) {
      break;
    }
    names.emplace_back(std::data(entry->d_name));
  }
  if (errno != 0) {
    fail(errno);
  }
  return names;
}

Descriptor Folder::open(const std::string& name, int flags) const {
  // Not blocking, in case somebody has put a pipe there.
  Descriptor file{
      above_standard_streams(::openat(descriptor(), name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666))};
  if (!file) {
    fail(errno, name);
  }
  return file;
}

Descriptor Folder::create(const std::string& name) const {
  constexpr mode_t readable = S_IRUSR | S_IRGRP | S_IROTH;
  Descriptor file = open(name, O_RDWR | O_CREAT | O_EXCL);
  if (const mode_t mode = status_of(file.get()).st_mode; (mode & readable) != readable) {
    ::fchmod(file.get(), (mode | readable) & ALLPERMS);
  }
  return file;
}

std::string Folder::read(const Descriptor& file, std::size_t limit) const {
  std::string bytes;
  std::array<char, 4096> block{};
  while (bytes.size() < limit) {
    const auto count = ::pread(file.get(), block.data(), block.size(), std::ssize(bytes));
    if (count < 0) {
      fail(errno);
    }
    if (count == 0) {
      break;
    }
    bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

void Folder::write(const Descriptor& file, std::string_view bytes) const {
  if (const int error = write_all(file.get(), bytes); error != 0) {
    fail(error);
  }
}

void Folder::sync(const Descriptor& file) const {
  if (::fsync(file.get()) != 0) {
    fail(errno);
  }
}

bool Folder::remove(const std::string& name) const {
  return ::unlinkat(descriptor(), name.c_str(), 0) == 0 || errno == ENOENT;
}

void Folder::fail(int error, const std::string& name) const {
  throw std::filesystem::filesystem_error{"", name.empty() ? path_ : path_ / name, {error, std::generic_category()}};
}

}  // namespace leasehold::detail
