#pragma once

#include <boost/asio/ip/address.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail::http {

struct Url {
  enum class Scheme : std::uint8_t { http, https, socks5 };

  Scheme scheme = Scheme::http;
  /// `user:password`, percent-decoded, or empty.
  std::string user_info{};
  /// A name in lower case, or an IP address without brackets.
  std::string host{};
  std::uint16_t port = 0;
  /// Percent-encoded, with no trailing slash.
  std::string path{};

  /// As CONNECT and messages want it.
  [[nodiscard]] std::string host_and_port() const;
  /// As the Host header wants it: without a default port.
  [[nodiscard]] std::string authority() const;

  bool operator==(const Url&) const = default;
};

/// No scheme means http, and a query is dropped. Throws Error with Errc::invalid_config, which calls the URL `role`
/// and never repeats it, since it may hold a password.
Url parse_url(std::string_view text, std::string_view role);

/// Empty for a name, and for an address with a zone.
std::optional<boost::asio::ip::address> parse_ip(std::string_view text);

}  // namespace leasehold::detail::http
