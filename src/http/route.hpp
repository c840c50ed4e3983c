#pragma once

#include <leasehold/core/text.hpp>

#include "http/url.hpp"
#include "support/strings.hpp"

#include <optional>
#include <string>

namespace leasehold::detail::http {

/// The way to a server.
struct Route {
  Url server{};
  std::optional<Url> proxy{};
  /// The name that the server's certificate must bear.
  std::string tls_name{};
  /// If not empty, the absolute path of a Unix socket that stands in for the server's host and port.
  std::string socket_path{};

  /// What the socket connects to.
  [[nodiscard]] const Url& first_hop() const { return proxy ? *proxy : server; }

  /// Plain requests are handed to an HTTP proxy whole. All else goes through a tunnel.
  [[nodiscard]] bool forwards() const {
    return proxy && proxy->scheme != Url::Scheme::socks5 && server.scheme == Url::Scheme::http;
  }

  [[nodiscard]] std::string describe() const {
    if (!socket_path.empty()) {
      return quote(socket_path);
    }
    return server.host_and_port() + (proxy ? " (through the proxy " + proxy->host_and_port() + ")" : "");
  }
};

/// The value of an Authorization header, for `user:password` or a lone user.
inline std::string basic_authorization(const std::string& user_info) {
  return "Basic " + encode_base64(user_info.find(':') == std::string::npos ? user_info + ":" : user_info);
}

}  // namespace leasehold::detail::http
