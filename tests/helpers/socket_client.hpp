#pragma once

#include "basics.hpp"
#include "support/descriptor.hpp"
#include "support/json.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <stdexcept>
#include <string>

namespace test {

/// A client of `elect --socket` that does only what the test tells it to.
class SocketClient {
 public:
  /// Waits until something listens there.
  explicit SocketClient(const std::string& path) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    path.copy(&address.sun_path[0], sizeof address.sun_path - 1);
    if (!eventually(
            [&] { return ::connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0; })) {
      throw std::runtime_error{"nothing listens on " + path};
    }
    const timeval limit{60, 0};  // Only keeps a failing test from hanging.
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  }

  /// Reads up to the next line with this event, or with any, and no further.
  leasehold::detail::Json await(const std::string& event = {}) {
    std::string line;
    for (char byte = 0; ::recv(socket_.get(), &byte, 1, 0) == 1;) {
      if (byte != '\n') {
        line += byte;
      } else if (auto message = leasehold::detail::parse_json(std::exchange(line, {}));
                 event.empty() || message["event"] == event) {
        return message;
      }
    }
    throw std::runtime_error{"the sidecar does not say " + event};
  }

  void send(const std::string& text) { ::send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL); }
  void say_drained(const leasehold::detail::Json& token) {
    send(R"({"request":"drained","token":)" + token.dump() + "}\n");
  }
  void half_close() { ::shutdown(socket_.get(), SHUT_WR); }
  void close() { socket_ = leasehold::detail::Descriptor{}; }

 private:
  leasehold::detail::Descriptor socket_{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

}  // namespace test
