#pragma once

#include "pki.hpp"
#include "support/descriptor.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

struct ssl_st;

namespace test {

/// A loopback port that stays ours until the process ends, for a child to listen on.
std::uint16_t free_port();

/// A blocking connection on loopback.
class Peer {
 public:
  explicit Peer(int socket);
  /// Check is_open().
  static std::unique_ptr<Peer> dial(std::uint16_t port);

  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }

  // These return false if the handshake fails. The client's side verifies nothing.
  bool accept_tls(const KeyPair& identity, int highest_version = 0);
  bool connect_tls(const KeyPair* identity = nullptr);
  [[nodiscard]] std::string requested_server_name() const;
  [[nodiscard]] bool has_certificate() const;

  /// Empty when the connection has closed.
  std::string read_some();
  /// A request's head and body, or empty when the connection has closed.
  std::string read_request();
  bool write(std::string_view bytes);
  void wait_for_close();

  /// Copies bytes both ways until either side closes.
  void splice(Peer& other);

  /// Safe from any thread.
  void shut_down() const;

 private:
  [[nodiscard]] bool has_buffered() const;

  leasehold::detail::Descriptor socket_;
  std::shared_ptr<ssl_st> tls_;
  std::string unread_;
};

/// Listens on loopback, and gives each connection a thread that runs `serve`.
class Listener {
 public:
  explicit Listener(std::function<void(Peer&)> serve, const std::string& address = "127.0.0.1", std::uint16_t port = 0);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] int accepted() const { return accepted_; }
  void close_connections();

 private:
  struct Connection {
    std::shared_ptr<Peer> peer;
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  void accept_all();

  std::function<void(Peer&)> serve_;
  leasehold::detail::Descriptor socket_;
  std::uint16_t port_;
  std::atomic<int> accepted_ = 0;
  std::mutex mutex_;
  std::list<Connection> connections_;
  std::thread acceptor_;
};

std::string http_response(int status, const std::string& body, const std::string& headers = "");
std::string http_chunk(const std::string& bytes);
inline constexpr std::string_view chunked_head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

}  // namespace test
