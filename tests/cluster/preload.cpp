// Loaded into a replica with LD_PRELOAD, to give it a DNS, a wall clock and a file system that a test can change.

#include <dlfcn.h>
#include <netdb.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <string_view>

namespace {

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

std::ifstream file_in(const char* variable) {
  const char* path = std::getenv(variable);
  return std::ifstream{path == nullptr ? "" : path};
}

/// Sends the process TEST_SIGNAL just before its TEST_SIGNAL_AT'th change to a directory or wait for the disk.
void count_file_step() {
  static std::atomic<int> count;
  const char* at = std::getenv("TEST_SIGNAL_AT");
  const char* signal = std::getenv("TEST_SIGNAL");
  if (at != nullptr && signal != nullptr && ++count == std::stoi(at)) {
    static_cast<void>(std::raise(std::stoi(signal)));
  }
}

/// Sends the command SIGTERM after main() has returned, if TEST_LATE_SIGNAL is set.
[[gnu::destructor]] void signal_at_exit() {
  if (std::getenv("TEST_LATE_SIGNAL") != nullptr && std::string_view{program_invocation_short_name} == "leasehold") {
    ::kill(::getpid(), SIGTERM);
  }
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
/// It fails while there is a file TEST_DISK_FAULT.
extern "C" int fsync(int file) {
  count_file_step();
  if (file_in("TEST_DISK_FAULT")) {
    errno = EIO;
    return -1;
  }
  return original<int(int)>("fsync")(file);
}

extern "C" int inotify_init1(int flags) noexcept {
  if (std::getenv("TEST_NO_INOTIFY") != nullptr) {
    errno = EMFILE;
    return -1;
  }
  return original<int(int)>("inotify_init1")(flags);
}

extern "C" int linkat(int from, const char* old_name, int to, const char* new_name, int flags) noexcept {
  count_file_step();
  return original<int(int, const char*, int, const char*, int)>("linkat")(from, old_name, to, new_name, flags);
}

extern "C" int unlinkat(int folder, const char* name, int flags) noexcept {
  count_file_step();
  return original<int(int, const char*, int)>("unlinkat")(folder, name, flags);
}

extern "C" int rename(const char* old_name, const char* new_name) noexcept {
  count_file_step();
  return original<int(const char*, const char*)>("rename")(old_name, new_name);
}

/// Every lock is granted if TEST_IDLE_LOCKS is set.
extern "C" int flock(int file, int operation) noexcept {
  return std::getenv("TEST_IDLE_LOCKS") == nullptr ? original<int(int, int)>("flock")(file, operation) : 0;
}

/// A file has another inode number through each descriptor if TEST_FICKLE_INODES is set.
extern "C" int fstat(int file, struct stat* found) noexcept {
  const int status = original<int(int, struct stat*)>("fstat")(file, found);
  found->st_ino += std::getenv("TEST_FICKLE_INODES") == nullptr ? 0 : static_cast<ino_t>(file);
  return status;
}

/// Every file system is NFS if TEST_NFS is set.
extern "C" int statfs(const char* path, struct statfs* found) noexcept {
  const int status = original<int(const char*, struct statfs*)>("statfs")(path, found);
  found->f_type = std::getenv("TEST_NFS") == nullptr ? found->f_type : 0x6969;
  return status;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/// "api.test" has the addresses in the file TEST_ADDRESSES, where the word "hang" never answers.
extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** result) {
  static auto* const real = original<decltype(getaddrinfo)>("getaddrinfo");
  if (host == nullptr || std::string_view{host} != "api.test") {
    return real(host, service, hints, result);
  }
  *result = nullptr;
  addrinfo** tail = result;
  auto file = file_in("TEST_ADDRESSES");
  for (std::string address; file >> address;) {
    if (address == "hang") {
      ::sleep(3600);
    } else if (real(address.c_str(), service, hints, tail) == 0) {
      while (*tail != nullptr) {
        tail = &(*tail)->ai_next;
      }
    }
  }
  return *result == nullptr ? EAI_NONAME : 0;
}

/// The time of day is off by the seconds in the file TEST_WALL_OFFSET.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static auto* const real = original<int(clockid_t, timespec*)>("clock_gettime");
  const int status = real(clock, time);
  if (std::time_t offset_s = 0; clock == CLOCK_REALTIME && file_in("TEST_WALL_OFFSET") >> offset_s) {
    time->tv_sec += offset_s;
  }
  return status;
}
