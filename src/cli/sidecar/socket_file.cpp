#include "sidecar/socket_file.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <utility>

namespace leasehold::cli {
namespace {

constexpr std::size_t longest_socket_path = sizeof(sockaddr_un::sun_path) - 1;
constexpr mode_t owner_and_group = 0660;
constexpr const char* directory_cure = "Its directory must exist, and this user must be allowed to write there.";

detail::Descriptor new_unix_socket() {
  return detail::opened(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket");
}

/// `call` is bind() or connect(). Returns 0 or an errno.
template <class Call>
int call_with_address(const Call& call, const detail::Descriptor& socket, const std::string& path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path.copy(&address.sun_path[0], longest_socket_path);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
}

}  // namespace

void SocketFile::check_path(const std::string& path) {
  if (path.empty() || path.size() > longest_socket_path) {
    throw Error{Errc::invalid_options, "the path of --socket has " + std::to_string(path.size()) +
                                           " bytes, but a socket's must have from 1 to " +
                                           std::to_string(longest_socket_path) + ". Try /run/leasehold/socket."};
  }
}

SocketFile::SocketFile(std::string path) : path_{std::move(path)}, socket_{new_unix_socket()} {
  lock();
  remove_if_stale();
  if (const int error = call_with_address(::bind, socket_, path_); error != 0) {
    refuse(detail::explain_errno(error, directory_cure));
  }
  // Nobody can connect before listen(), so the mode that the umask gave it does not matter.
  if (::chmod(path_.c_str(), owner_and_group) != 0 || ::listen(socket_.get(), SOMAXCONN) != 0) {
    refuse(detail::explain_errno(errno));
  }
}

SocketFile::~SocketFile() { ::unlink(path_.c_str()); }

void SocketFile::lock() {
  const std::string name = path_ + ".lock";
  const int opened = ::open(name.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, owner_and_group);
  if (opened < 0) {
    refuse(detail::explain_errno(errno, directory_cure));
  }
  lock_ = detail::Descriptor{opened};
  if (::flock(opened, LOCK_EX | LOCK_NB) != 0) {
    refuse(errno == EWOULDBLOCK ? "another leasehold is using it. Stop that one, or choose another path."
                                : detail::explain_errno(errno));
  }
}

void SocketFile::remove_if_stale() const {
  struct stat found{};
  if (::lstat(path_.c_str(), &found) != 0) {
    return;
  }
  if (!S_ISSOCK(found.st_mode)) {
    refuse("it exists, and is not a socket. Remove it, or choose another path.");
  }
  if (call_with_address(::connect, new_unix_socket(), path_) != ECONNREFUSED) {
    refuse("another program may be listening there. Stop that one, or choose another path.");
  }
  if (::unlink(path_.c_str()) != 0) {
    refuse(detail::explain_errno(errno, directory_cure));
  }
}

void SocketFile::refuse(const std::string& why) const {
  throw std::runtime_error{"cannot listen on " + quote(path_) + ": " + why};
}

}  // namespace leasehold::cli
