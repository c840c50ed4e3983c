#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace leasehold::cli {

/// Owns a file descriptor.
class File {
 public:
  /// Takes the result of a system call, and throws with `doing` if that has failed.
  File(int number, const std::string& doing) : number_{number} {
    if (number < 0) {
      throw std::system_error{errno, std::generic_category(), "cannot " + doing};
    }
  }

  File(File&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  File& operator=(File&&) = delete;

  ~File() {
    if (number_ >= 0) {
      ::close(number_);
    }
  }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

}  // namespace leasehold::cli
