#include "recipes/deputies/peer_address.hpp"

#include <leasehold/core/error.hpp>

#include "support/strings.hpp"

#include <sys/socket.h>

#include <algorithm>

namespace leasehold::detail {

std::optional<PeerAddress> parse_peer_address(std::string_view text) {
  std::string_view host = trim(text);
  std::optional<std::uint16_t> port = 0;
  if (host.find("]:") != std::string_view::npos || std::ranges::count(host, ':') == 1) {
    port = parse_integer<std::uint16_t>(host.substr(host.rfind(':') + 1));
    host = host.substr(0, host.rfind(':'));
  }
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  boost::system::error_code error;
  const auto address =
      host.empty() ? boost::asio::ip::address{} : boost::asio::ip::make_address(std::string{host}, error);
  return port && !error && is_printable(host) ? std::optional{PeerAddress{address, *port}} : std::nullopt;
}

PeerAddress checked_peer_address(std::string_view text) {
  const auto address = parse_peer_address(text);
  if (!address || address->address().is_multicast()) {
    throw Error{Errc::invalid_options,
                "the peer address " + quote(text) +
                    " is not an IP address of one machine, a port or both. Write it as in 10.0.0.7, :7946, "
                    "10.0.0.7:7946 or [fd00::7]:7946."};
  }
  return *address;
}

std::string to_string(const PeerAddress& address) {
  const std::string host = address.address().to_string();
  return (address.address().is_v6() ? "[" + host + "]" : host) + ":" + std::to_string(address.port());
}

PeerAddress with_default_host(PeerAddress wanted, const std::string& local_address) {
  if (wanted.address().is_unspecified()) {
    const auto local = parse_peer_address(local_address).value_or(PeerAddress{}).address();
    wanted.address(local.is_unspecified() ? boost::asio::ip::address_v4::loopback() : local);
  }
  return wanted;
}

BoundSocket::BoundSocket(const PeerAddress& wanted)
    : descriptor{above_standard_streams(
          ::socket(wanted.protocol().family(), SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0))},
      address{wanted} {
  auto size = static_cast<socklen_t>(wanted.size());
  if (!descriptor || ::bind(descriptor.get(), wanted.data(), size) != 0 ||
      ::getsockname(descriptor.get(), address.data(), &size) != 0) {
    const int error = errno;
    throw Error{Errc::invalid_config,
                "cannot listen for other replicas on " + to_string(wanted) + ": " +
                    explain_errno(error, error == EADDRNOTAVAIL
                                             ? "Give an address of this machine as the peer address, or only a port."
                                             : "Give the peer address another port, or none.")};
  }
}

void BoundSocket::send(std::string_view bytes, const PeerAddress& to) const {
  ::sendto(descriptor.get(), bytes.data(), bytes.size(), 0, to.data(), static_cast<socklen_t>(to.size()));
}

}  // namespace leasehold::detail
