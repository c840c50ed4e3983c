#pragma once

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ssl/stream.hpp>

#include <cstddef>
#include <functional>
#include <utility>

namespace leasehold::detail::http {

/// What carries bytes for a Stream or for a layer of its TLS: the socket, or the layer before. With one type for both,
/// Asio's TLS templates are compiled once, which makes a program 50 kB smaller.
class Carrier {
 public:
  using Socket = boost::asio::generic::stream_protocol::socket;
  using Tls = boost::asio::ssl::stream<Carrier>;
  using Handler = std::function<void(const boost::system::error_code&, std::size_t)>;
  using executor_type = Socket::executor_type;
  using lowest_layer_type = Socket::lowest_layer_type;

  /// `tls` is null for the bare socket.
  Carrier(Socket& socket, Tls* tls) : socket_{&socket}, tls_{tls} {}

  executor_type get_executor() { return socket_->get_executor(); }
  lowest_layer_type& lowest_layer() { return *socket_; }

  // NOLINTBEGIN(misc-no-recursion): once for each layer, and there are at most two.
  void async_read_some(boost::asio::mutable_buffer buffer, Handler handler) {
    if (tls_ != nullptr) {
      tls_->async_read_some(buffer, std::move(handler));
    } else {
      socket_->async_read_some(buffer, std::move(handler));
    }
  }

  void async_write_some(boost::asio::const_buffer buffer, Handler handler) {
    if (tls_ != nullptr) {
      tls_->async_write_some(buffer, std::move(handler));
    } else {
      socket_->async_write_some(buffer, std::move(handler));
    }
  }
  // NOLINTEND(misc-no-recursion)

 private:
  Socket* socket_;
  Tls* tls_;
};

}  // namespace leasehold::detail::http
