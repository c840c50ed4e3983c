#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace leasehold::detail {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_{number} {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}

  Descriptor& operator=(Descriptor&& other) noexcept {
    const Descriptor previous{std::exchange(number_, std::exchange(other.number_, -1))};
    return *this;
  }

  ~Descriptor() {
    if (number_ >= 0) {
      ::close(number_);
    }
  }

  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// What to do about `error`, an errno. `otherwise` is for those that do not show a resource to be used up.
inline std::string cure_for(int error, std::string_view otherwise) {
  switch (error) {
    case EMFILE: return "This process has no file descriptor left: raise its limit (ulimit -n), or look for a leak.";
    case ENFILE: return "This machine has no file descriptor left: raise fs.file-max, or look for a leak.";
    case ENOBUFS:
    case ENOMEM: return "This process or its machine is short of memory.";
    default: return std::string{otherwise};
  }
}

/// The system's words for `error`, and the cure.
inline std::string explain_errno(int error, std::string_view usual_cure = {}) {
  const auto cure = cure_for(error, usual_cure);
  return std::generic_category().message(error) + (cure.empty() ? "." : ". " + cure);
}

/// Takes the result of a system call that opens something. Throws std::runtime_error with `doing` if that has failed.
inline Descriptor opened(int number, const std::string& doing) {
  if (const int error = errno; number < 0) {
    throw std::runtime_error{"cannot " + doing + ": " + explain_errno(error)};
  }
  return Descriptor{number};
}

/// In a host that has closed its standard streams, whatever took their numbers would get its output.
inline int above_standard_streams(int number) {
  if (number < 0 || number > STDERR_FILENO) {
    return number;
  }
  const Descriptor low{number};
  return ::fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/// Blocks until all is written, even if the descriptor is set not to. Returns 0 or an errno.
inline int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = ::write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace leasehold::detail
