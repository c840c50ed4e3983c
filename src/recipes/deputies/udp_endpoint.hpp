#pragma once

#include "recipes/deputies/peer_address.hpp"
#include "recipes/deputies/peer_endpoint.hpp"

#include <memory>

namespace leasehold::detail {

/// It has a key of its own, and opens nothing before listen().
std::unique_ptr<PeerEndpoint> make_udp_endpoint(const PeerAddress& wanted, PeerEndpoint::Receiver receiver);

}  // namespace leasehold::detail
