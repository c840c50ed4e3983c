#pragma once

#include "support/descriptor.hpp"

#include <string>

namespace leasehold::cli {

/// A listening Unix socket, which its owner and its group may connect to. It is removed with this object.
class SocketFile {
 public:
  /// Throws Error with Errc::invalid_options if no socket can have this path.
  static void check_path(const std::string& path);

  /// Replaces a socket that nobody listens on, and nothing else. Throws std::runtime_error.
  explicit SocketFile(std::string path);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

  /// The caller then owns it. It does not block.
  int release_descriptor() { return socket_.release(); }

 private:
  void lock();
  void remove_if_stale() const;
  [[noreturn]] void refuse(const std::string& why) const;

  std::string path_;
  /// On PATH.lock, so that two processes which start together cannot both take the socket for stale.
  detail::Descriptor lock_;
  detail::Descriptor socket_;
};

}  // namespace leasehold::cli
