#include "common/listener.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "support/descriptor.hpp"

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>

#include <netdb.h>

#include <charconv>

namespace leasehold::cli {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;

/// Past this the oldest is dropped, so that idle clients cannot keep a probe out.
constexpr std::size_t most_connections = 32;
constexpr std::size_t largest_request_bytes = 8192;

/// Asio makes no socket close-on-exec, and a flag set afterwards would race with the start of a child.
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

}  // namespace

/// Lives for as long as it reads or writes.
class Listener::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(asio::io_context& io, const Handler& handler, std::chrono::milliseconds lifetime)
      : handler_{handler}, socket_{io}, deadline_{io, lifetime} {}

  void start(detail::Descriptor accepted) {
    if (error_code error; socket_.assign({AF_UNSPEC, 0}, accepted.get(), error)) {
      return;
    }
    accepted.release();
    deadline_.async_wait([weak = weak_from_this()](error_code) { close(weak); });
    parser_.body_limit(std::numeric_limits<std::uint64_t>::max());  // No body is parsed.
    http::async_read_header(socket_, input_, parser_, std::bind_front(&Connection::respond, shared_from_this()));
  }

  static void close(const std::weak_ptr<Connection>& weak) {
    if (const auto connection = weak.lock()) {
      error_code ignored;
      connection->socket_.close(ignored);  // NOLINT(bugprone-unused-return-value,cert-err33-c): it is `ignored`.
    }
  }

 private:
  [[nodiscard]] Answer answer_to(error_code error, std::size_t head_bytes) const {
    if (error == http::error::header_limit || error == http::error::buffer_overflow ||
        head_bytes > largest_request_bytes) {
      return {431, "The request is over the limit of 8 KiB.\n"};
    }
    const auto& request = parser_.get();
    const std::string_view target{request.target().data(), request.target().size()};
    if (error || !target.starts_with('/')) {
      return {400, "That is not HTTP/1.\n"};
    }
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      return {405, "Use GET.\n"};
    }
    return handler_(target.substr(0, target.find('?')));
  }

  void respond(error_code error, std::size_t head_bytes) {
    if (error == http::error::end_of_stream || error == http::error::partial_message) {
      return;
    }
    const Answer answer = answer_to(error, head_bytes);
    output_ = "HTTP/1.1 " + std::to_string(answer.status) + " " +
              std::string{http::obsolete_reason(static_cast<http::status>(answer.status))} +
              "\r\nContent-Type: " + std::string{answer.content_type} +
              "\r\nContent-Length: " + std::to_string(answer.body.size()) +
              "\r\nAllow: GET, HEAD\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n" +
              (parser_.get().method() == http::verb::head ? "" : answer.body);
    asio::async_write(socket_, asio::buffer(output_), [self = shared_from_this()](error_code failure, std::size_t) {
      self->discard_input(self->socket_.shutdown(asio::socket_base::shutdown_send, failure), 0);
    });
  }

  /// A close with input unread would reset the answer away.
  void discard_input(error_code error, std::size_t count) {
    discarded_ += count;
    if (!error && discarded_ <= 16 * largest_request_bytes) {
      input_.clear();
      socket_.async_read_some(input_.prepare(input_.max_size()),
                              std::bind_front(&Connection::discard_input, shared_from_this()));
    }
  }

  const Handler& handler_;
  asio::generic::stream_protocol::socket socket_;
  asio::steady_timer deadline_;
  boost::beast::flat_static_buffer<largest_request_bytes> input_;
  http::request_parser<http::empty_body> parser_;
  std::string output_;
  std::size_t discarded_ = 0;
};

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

Listener::Listener(const ListenAddress& address, Handler handler, std::chrono::milliseconds longest_connection)
    : handler_{std::move(handler)},
      longest_connection_{longest_connection},
      socket_{io_, open_listening_socket(address).release()},
      thread_{[this] {
        accept();
        io_.run();
      }} {}

Listener::~Listener() {
  io_.stop();
  thread_.join();
}

void Listener::accept() {
  if (detail::Descriptor accepted{::accept4(socket_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    connections_.remove_if([](const auto& each) { return each.expired(); });
    if (connections_.size() == most_connections) {
      Connection::close(connections_.front());
      connections_.pop_front();
    }
    const auto connection = std::make_shared<Connection>(io_, handler_, longest_connection_);
    connections_.push_back(connection);
    connection->start(std::move(accepted));
  } else if (errno == EMFILE || errno == ENFILE) {
    std::this_thread::sleep_for(std::chrono::milliseconds{100});  // The socket stays readable meanwhile.
  }
  socket_.async_wait(asio::posix::descriptor_base::wait_read, [this](error_code) { accept(); });
}

}  // namespace leasehold::cli
