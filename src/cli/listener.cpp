#include "cli/listener.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <charconv>
#include <chrono>
#include <list>
#include <memory>
#include <vector>

namespace leasehold::cli {
namespace {

/// Past this the oldest is dropped, so that idle clients cannot keep a probe out.
constexpr std::size_t most_connections = 32;
constexpr std::size_t largest_request_bytes = 8192;
constexpr std::chrono::seconds longest_connection{5};

detail::Descriptor bind_socket(const char* host, const std::string& port) {
  const auto doing = "listen on " + quote(std::string{host} + ":" + port) + ". Choose another address or port";
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host, port.c_str(), &hints, &found); error != 0) {
    throw std::runtime_error{"cannot " + doing + ": " + ::gai_strerror(error)};
  }
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner{found, ::freeaddrinfo};
  detail::Descriptor socket =
      detail::opened(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket");
  const int on = 1;
  const int off = 0;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  if (::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot " + doing};
  }
  return socket;
}

detail::Descriptor open_listening_socket(const ListenAddress& address) {
  if (!address.host.empty()) {
    return bind_socket(address.host.c_str(), address.port);
  }
  try {
    return bind_socket("::", address.port);
  } catch (const std::runtime_error&) {
    return bind_socket("0.0.0.0", address.port);  // There may be no IPv6 here.
  }
}

std::string_view reason_phrase(int status) {
  switch (status) {
    case 200: return "OK";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 431: return "Request Header Fields Too Large";
    case 503: return "Service Unavailable";
    default: return "Bad Request";
  }
}

std::string respond_to(std::string_view request, const Listener::Handler& handler) {
  const auto line = request.substr(0, request.find_first_of("\r\n"));
  const auto method = line.substr(0, line.find(' '));
  const auto rest = line.substr(std::min(line.size(), method.size() + 1));
  Answer answer;
  if (request.size() > largest_request_bytes) {
    answer = {431, "The request is over the limit of 8 KiB.\n"};
  } else if (!rest.starts_with('/') || rest.find(" HTTP/1.") == std::string_view::npos) {
    answer = {400, "That is not HTTP/1.\n"};
  } else if (method != "GET" && method != "HEAD") {
    answer = {405, "Use GET.\n"};
  } else {
    answer = handler(rest.substr(0, rest.find_first_of("? ")));
  }
  return "HTTP/1.1 " + std::to_string(answer.status) + " " + std::string{reason_phrase(answer.status)} +
         "\r\nContent-Type: " + std::string{answer.content_type} +
         "\r\nContent-Length: " + std::to_string(answer.body.size()) +
         "\r\nAllow: GET, HEAD\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n" +
         (method == "HEAD" ? "" : answer.body);
}

class Connection {
 public:
  explicit Connection(int socket) : socket_{socket} {}

  [[nodiscard]] std::chrono::steady_clock::time_point deadline() const { return deadline_; }
  [[nodiscard]] pollfd interest() const {
    return {socket_.get(), sent_ < output_.size() ? short{POLLOUT} : short{POLLIN}, 0};
  }

  /// Does what it can without blocking. Returns false when it is to be closed.
  bool advance(const Listener::Handler& handler) {
    if (sent_ == output_.size() && !receive(handler)) {
      return false;
    }
    if (sent_ < output_.size()) {
      const auto count = ::send(socket_.get(), &output_[sent_], output_.size() - sent_, MSG_NOSIGNAL);
      if (count < 0) {
        return errno == EAGAIN;
      }
      sent_ += static_cast<std::size_t>(count);
      if (sent_ == output_.size()) {
        ::shutdown(socket_.get(), SHUT_WR);  // A close with input unread would reset the answer away.
      }
    }
    return true;
  }

 private:
  bool receive(const Listener::Handler& handler) {
    std::array<char, 4096> block{};
    const auto count = ::recv(socket_.get(), block.data(), block.size(), 0);
    if (count <= 0) {
      return count < 0 && errno == EAGAIN;
    }
    received_ += static_cast<std::size_t>(count);
    if (output_.empty()) {
      input_.append(block.data(), static_cast<std::size_t>(count));
      if (input_.size() > largest_request_bytes || input_.find("\n\r\n") != std::string::npos ||
          input_.find("\n\n") != std::string::npos) {
        output_ = respond_to(input_, handler);
      }
    }
    return received_ <= 16 * largest_request_bytes;
  }

  detail::Descriptor socket_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + longest_connection;
  std::string input_;
  std::string output_;
  std::size_t received_ = 0;
  std::size_t sent_ = 0;
};

void accept_one(const detail::Descriptor& socket, std::list<Connection>& connections) {
  const int accepted = ::accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (accepted >= 0) {
    connections.emplace_back(accepted);
  } else if (errno == EMFILE || errno == ENFILE) {
    std::this_thread::sleep_for(std::chrono::milliseconds{100});  // The socket stays readable meanwhile.
  }
  if (connections.size() > most_connections) {
    connections.pop_front();
  }
}

}  // namespace

ListenAddress ListenAddress::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  auto host = text.substr(0, colon);
  const auto port = colon == std::string_view::npos ? std::string_view{} : text.substr(colon + 1);
  std::uint16_t number = 0;
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (std::from_chars(port.begin(), port.end(), number).ptr != port.end() || number == 0 ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    throw Error{Errc::invalid_options, "--listen " + quote(text) +
                                           " is not an address and a port. Write :9090, 127.0.0.1:9090 or [::1]:9090."};
  }
  return {std::string{bracketed ? host.substr(1, host.size() - 2) : host}, std::string{port}};
}

Listener::Listener(const ListenAddress& address, Handler handler)
    : handler_{std::move(handler)},
      socket_{open_listening_socket(address)},
      stop_{detail::opened(::eventfd(0, EFD_CLOEXEC), "make an event descriptor")},
      thread_{[this] { serve(); }} {}

Listener::~Listener() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

void Listener::serve() const {
  using std::chrono::steady_clock;
  std::list<Connection> connections;
  for (;;) {
    std::vector<pollfd> waits{{stop_.get(), POLLIN, 0}, {socket_.get(), POLLIN, 0}};
    for (const Connection& connection : connections) {
      waits.push_back(connection.interest());
    }
    const auto left =
        connections.empty() ? steady_clock::duration{} : connections.front().deadline() - steady_clock::now();
    const auto left_ms = std::max<std::int64_t>(std::chrono::ceil<std::chrono::milliseconds>(left).count(), 0);
    ::poll(waits.data(), waits.size(), connections.empty() ? -1 : static_cast<int>(left_ms));
    if (waits[0].revents != 0) {
      return;
    }
    auto wait = waits.begin() + 2;
    for (auto at = connections.begin(); at != connections.end(); ++wait) {
      const bool open = (wait->revents == 0 || at->advance(handler_)) && steady_clock::now() < at->deadline();
      at = open ? std::next(at) : connections.erase(at);
    }
    if (waits[1].revents != 0) {
      accept_one(socket_, connections);
    }
  }
}

}  // namespace leasehold::cli
