#pragma once

#include "basics.hpp"
#include "support/descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <string>

namespace test {

/// A named pipe whose reader is the test, and reads only when it is told to.
class Pipe {
 public:
  Pipe() {
    ::mkfifo(path().c_str(), 0600);
    end_ = leasehold::detail::opened(::open(path().c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC), "open a pipe");
  }

  [[nodiscard]] std::string path() const { return files_ / "pipe"; }

  /// Until not one more byte fits.
  void fill() {
    while (::write(end_.get(), "\0", 1) == 1) {
    }
  }

  /// All that has been written so far, less the filling.
  const std::string& drain() {
    std::array<char, 4096> block{};
    for (ssize_t count = 0; (count = ::read(end_.get(), block.data(), block.size())) > 0;) {
      text_.append(block.data(), static_cast<std::size_t>(count));
    }
    std::erase(text_, '\0');
    return text_;
  }

  void close() { end_ = leasehold::detail::Descriptor{}; }

 private:
  Scratch files_;
  leasehold::detail::Descriptor end_;
  std::string text_;
};

}  // namespace test
