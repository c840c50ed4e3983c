#include "http/stream.hpp"

#include "http/carrier.hpp"
#include "support/descriptor.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/error.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <list>
#include <utility>

namespace leasehold::detail::http {
namespace {

namespace asio = boost::asio;
using Socket = Carrier::Socket;
using Endpoint = Socket::endpoint_type;
using boost::system::error_code;

/// Asio's own sockets would leak into child processes.
error_code open_socket(Socket& socket, const Socket::protocol_type& protocol) {
  const int descriptor = above_standard_streams(::socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (descriptor < 0) {
    return {errno, boost::system::system_category()};
  }
  const int on = 1;
  const int idle_s = 30;  // Keeps a quiet watch known to a NAT or a load balancer.
  ::setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  ::setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  ::setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, &idle_s, sizeof idle_s);
  error_code error;
  if (socket.assign(protocol, descriptor, error)) {
    ::close(descriptor);
  }
  return error;
}

core::Failure failure_of(const error_code& error) {
  if (error.category() == asio::error::get_ssl_category()) {
    return {Errc::tls_failed, "TLS failed (" + error.message() +
                                  "). Check that it speaks TLS 1.2 or later, and accepts the client certificate."};
  }
  const bool closed = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
  const int number = error.category() == boost::system::system_category() ? error.value() : 0;
  return {Errc::unreachable, (closed ? "it closed the connection" : error.message()) + ". " +
                                 cure_for(number, "Check the address, and that it is up and reachable from here.")};
}

}  // namespace

class Stream::State : public std::enable_shared_from_this<State> {
 public:
  explicit State(const Executor& executor) : socket_{executor} {}

  void connect(const std::string& address, std::uint16_t port, Done done) {
    done_ = std::move(done);
    auto finish = [self = shared_from_this()](const error_code& error) {
      self->complete(error ? std::optional{failure_of(error)} : std::nullopt);
    };
    error_code error;
    const auto endpoint = address.starts_with('/')
                              ? Endpoint{asio::local::stream_protocol::endpoint{address}}
                              : Endpoint{asio::ip::tcp::endpoint{asio::ip::make_address(address, error), port}};
    error = error ? error : open_socket(socket_, endpoint.protocol());
    if (error) {
      asio::post(socket_.get_executor(), [finish, error] { finish(error); });
    } else {
      socket_.async_connect(endpoint, finish);
    }
  }

  std::string local_address() {
    asio::ip::tcp::endpoint local;
    auto size = static_cast<socklen_t>(local.capacity());
    const bool known = ::getsockname(socket_.native_handle(), local.data(), &size) == 0;
    return known && local.data()->sa_family != AF_UNIX ? local.address().to_string() : "";
  }

  void start_tls(const TlsContext& context, const std::string& name, Done done) {
    done_ = std::move(done);
    SSL* session = context.new_session(name);
    auto finish = [self = shared_from_this(), session, name, context](const error_code& error) {
      if (!error) {
        self->complete(std::nullopt);
        return;
      }
      const auto refusal = context.explain_refusal(session, name);
      self->complete(refusal.empty() ? failure_of(error) : core::Failure{Errc::tls_failed, refusal});
    };
    layers_.emplace_back(top(), session).async_handshake(asio::ssl::stream_base::client, finish);
  }

  void receive(Receiver receiver) {
    receiver_ = std::move(receiver);
    read();
  }

  void send(std::string_view bytes) {
    queued_.append(bytes);
    write();
  }

  void close() {
    done_ = nullptr;
    receiver_ = {};
    error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value,cert-err33-c): it returns `ignored`.
  }

 private:
  Carrier top() { return {socket_, layers_.empty() ? nullptr : &layers_.back()}; }

  void complete(std::optional<core::Failure> failure) {
    if (const auto done = std::exchange(done_, nullptr)) {
      done(std::move(failure));
    }
  }

  void read() {
    if (reading_ || !receiver_.on_bytes) {
      return;
    }
    reading_ = true;
    top().async_read_some(
        asio::buffer(input_),
        [self = shared_from_this()](const error_code& error, std::size_t count) { self->on_read(error, count); });
  }

  void on_read(const error_code& error, std::size_t count) {
    // Copies are called, since a receiver may replace itself.
    if (error) {
      if (const auto on_close = std::exchange(receiver_, {}).on_close) {
        on_close(failure_of(error));
      }
      return;
    }
    if (const auto on_bytes = receiver_.on_bytes) {
      on_bytes({input_.data(), count});
    }
    reading_ = false;
    read();
  }

  // Asio sends with MSG_NOSIGNAL and OpenSSL never touches the socket, so there is no SIGPIPE.
  void write() {
    if (writing_) {
      return;
    }
    output_.append(std::exchange(queued_, {}));
    if (output_.empty()) {
      return;
    }
    writing_ = true;
    top().async_write_some(asio::buffer(output_),
                           [self = shared_from_this()](const error_code& error, std::size_t count) {
                             if (!error) {
                               self->writing_ = false;
                               self->output_.erase(0, count);
                               self->write();
                             }
                           });
  }

  Socket socket_;
  std::list<Carrier::Tls> layers_;
  Done done_;
  Receiver receiver_;
  std::array<char, 4096> input_{};
  std::string output_;
  std::string queued_;
  bool reading_ = false;
  bool writing_ = false;
};

Stream::Stream(const Executor& executor) : state_{std::make_shared<State>(executor)} {}

Stream::~Stream() { state_->close(); }

void Stream::connect(const std::string& address, std::uint16_t port, Done done) {
  state_->connect(address, port, std::move(done));
}

std::string Stream::local_address() const { return state_->local_address(); }

void Stream::start_tls(const TlsContext& context, const std::string& name, Done done) {
  state_->start_tls(context, name, std::move(done));
}

void Stream::receive(Receiver receiver) { state_->receive(std::move(receiver)); }

void Stream::stop_receiving() { state_->receive({}); }

void Stream::send(std::string_view bytes) { state_->send(bytes); }

}  // namespace leasehold::detail::http
