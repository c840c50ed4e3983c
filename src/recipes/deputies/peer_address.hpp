#pragma once

#include "support/descriptor.hpp"

#include <boost/asio/ip/udp.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail {

/// An unspecified address, or the port 0, stands for the default.
using PeerAddress = boost::asio::ip::udp::endpoint;

/// Reads ADDR, ADDR:PORT, [ADDR]:PORT, :PORT or nothing. It looks up no name.
std::optional<PeerAddress> parse_peer_address(std::string_view text);

/// The same, for a user's. Throws Error with Errc::invalid_options.
PeerAddress checked_peer_address(std::string_view text);

std::string to_string(const PeerAddress& address);

/// `wanted`, with `local_address` for its default. A store that has no connection is on this machine.
PeerAddress with_default_host(PeerAddress wanted, const std::string& local_address);

/// A UDP socket that never blocks, and the address that it got.
struct BoundSocket {
  /// Throws Error with Errc::invalid_config.
  explicit BoundSocket(const PeerAddress& wanted);

  /// What cannot be sent is lost, as any datagram may be.
  void send(std::string_view bytes, const PeerAddress& to) const;

  Descriptor descriptor;
  PeerAddress address;
};

}  // namespace leasehold::detail
