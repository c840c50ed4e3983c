#include "sockets.hpp"

#include "basics.hpp"
#include "support/strings.hpp"

#include <openssl/ssl.h>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace test {
namespace {

using leasehold::detail::Descriptor;

Descriptor open_socket(const std::string& address, std::uint16_t port, decltype(&::connect) attach) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST;
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    throw std::runtime_error{"not an address: " + address};
  }
  Descriptor socket{::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const bool attached = attach(socket.get(), found->ai_addr, found->ai_addrlen) == 0;
  ::freeaddrinfo(found);
  return attached ? std::move(socket) : Descriptor{};
}

std::uint16_t port_of(const Descriptor& socket) {
  sockaddr_in6 address{};  // The port is in the same place for IPv4.
  socklen_t size = sizeof address;
  if (::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    throw std::runtime_error{"cannot listen on loopback"};
  }
  return ntohs(address.sin6_port);
}

/// For this thread alone, so that a SIGPIPE from the library would still kill the test.
void block_sigpipe() {
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

// A bound socket that does not listen keeps the port from others, but not from a server that sets SO_REUSEADDR.
std::uint16_t free_port() {
  static std::list<Descriptor> reserved;
  return port_of(reserved.emplace_back(open_socket("127.0.0.1", 0, ::bind)));
}

Peer::Peer(int socket) : socket_{socket} {}

std::unique_ptr<Peer> Peer::dial(std::uint16_t port) {
  auto peer = std::make_unique<Peer>(-1);
  peer->socket_ = open_socket("127.0.0.1", port, ::connect);
  return peer;
}

namespace {

void present(SSL_CTX* context, const KeyPair& identity) {
  const Scratch files;
  SSL_CTX_use_certificate_chain_file(context, files.write("certificate", identity.certificate).c_str());
  SSL_CTX_use_PrivateKey_file(context, files.write("key", identity.key).c_str(), SSL_FILETYPE_PEM);
}

}  // namespace

bool Peer::accept_tls(const KeyPair& identity, int highest_version) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  if (highest_version != 0) {
    SSL_CTX_set_security_level(context.get(), 0);
    SSL_CTX_set_min_proto_version(context.get(), 0);
    SSL_CTX_set_max_proto_version(context.get(), highest_version);
  }
  present(context.get(), identity);
  tls_.reset(SSL_new(context.get()), SSL_free);
  SSL_set_fd(tls_.get(), socket_.get());
  SSL_set_verify(tls_.get(), SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });  // Asks, and takes any.
  return SSL_accept(tls_.get()) == 1;
}

bool Peer::connect_tls(const KeyPair* identity) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  if (identity != nullptr) {
    present(context.get(), *identity);
  }
  tls_.reset(SSL_new(context.get()), SSL_free);
  SSL_set_fd(tls_.get(), socket_.get());
  return SSL_connect(tls_.get()) == 1;
}

bool Peer::has_certificate() const { return SSL_get0_peer_certificate(tls_.get()) != nullptr; }

std::string Peer::requested_server_name() const {
  const char* name = SSL_get_servername(tls_.get(), TLSEXT_NAMETYPE_host_name);
  return name == nullptr ? "" : name;
}

std::string Peer::read_some() {
  if (!unread_.empty()) {
    return std::exchange(unread_, {});
  }
  std::array<char, 16384> block{};
  const auto count = tls_ ? SSL_read(tls_.get(), block.data(), static_cast<int>(block.size()))
                          : ::recv(socket_.get(), block.data(), block.size(), 0);
  return {block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

std::string Peer::read_request() {
  constexpr std::string_view length_field = "Content-Length: ";
  std::string text;
  for (auto more = read_some(); !more.empty(); more = read_some()) {
    text += more;
    if (const auto head = text.find("\r\n\r\n"); head != std::string::npos) {
      const auto field = text.find(length_field);
      const auto size = head + 4 + (field < head ? std::stoul(text.substr(field + length_field.size())) : 0);
      if (text.size() >= size) {
        unread_ = text.substr(size);
        return text.substr(0, size);
      }
    }
  }
  return {};
}

bool Peer::write(std::string_view bytes) {
  return tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0
              : ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
}

void Peer::wait_for_close() {
  while (!read_some().empty()) {
  }
}

bool Peer::has_buffered() const { return !unread_.empty() || (tls_ && SSL_pending(tls_.get()) > 0); }

void Peer::splice(Peer& other) {
  const std::array peers{this, &other};
  for (Peer* peer : peers) {
    if (peer->tls_) {
      SSL_clear_mode(peer->tls_.get(), SSL_MODE_AUTO_RETRY);  // Or a session ticket would leave a read waiting.
    }
  }
  for (;;) {
    std::array<pollfd, 2> sockets{{{socket_.get(), POLLIN, 0}, {other.socket_.get(), POLLIN, 0}}};
    ::poll(sockets.data(), sockets.size(), has_buffered() || other.has_buffered() ? 0 : -1);
    for (std::size_t side = 0; side < 2; ++side) {
      Peer& from = *peers.at(side);
      if (sockets.at(side).revents == 0 && !from.has_buffered()) {
        continue;
      }
      const auto bytes = from.read_some();
      const bool only_a_ticket = from.tls_ && SSL_want_read(from.tls_.get()) &&
                                 (sockets.at(side).revents & POLLHUP) == 0 &&
                                 SSL_get_error(from.tls_.get(), -1) == SSL_ERROR_WANT_READ;
      if (bytes.empty() ? !only_a_ticket : !peers.at(1 - side)->write(bytes)) {
        return;
      }
    }
  }
}

void Peer::shut_down() const { ::shutdown(socket_.get(), SHUT_RDWR); }

Listener::Listener(std::function<void(Peer&)> serve, const std::string& address, std::uint16_t port)
    : serve_{std::move(serve)}, socket_{open_socket(address, port, ::bind)}, port_{port_of(socket_)} {
  ::listen(socket_.get(), SOMAXCONN);
  acceptor_ = std::thread{[this] { accept_all(); }};
}

Listener::~Listener() {
  ::shutdown(socket_.get(), SHUT_RDWR);
  acceptor_.join();
  close_connections();
}

void Listener::close_connections() {
  const std::scoped_lock lock{mutex_};
  for (const auto& connection : connections_) {
    connection.peer->shut_down();
  }
}

void Listener::accept_all() {
  block_sigpipe();
  for (;;) {
    const int socket = ::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0) {
      return;
    }
    ++accepted_;
    const std::scoped_lock lock{mutex_};
    connections_.remove_if([](const Connection& each) { return each.done.load(); });
    Connection& connection = connections_.emplace_back();
    connection.peer = std::make_shared<Peer>(socket);
    connection.thread = std::jthread{[this, &connection] {
      serve_(*connection.peer);
      connection.peer->shut_down();
      connection.done = true;
    }};
  }
}

std::string http_response(int status, const std::string& body, const std::string& headers) {
  return "HTTP/1.1 " + std::to_string(status) + " X\r\n" + headers + "Content-Length: " + std::to_string(body.size()) +
         "\r\n\r\n" + body;
}

std::string http_chunk(const std::string& bytes) {
  std::ostringstream chunk;
  chunk << std::hex << bytes.size() << "\r\n" << bytes << "\r\n";
  return chunk.str();
}

}  // namespace test
