#pragma once

#include "recipes/deputies/peer_link.hpp"

#include <functional>
#include <memory>
#include <string>

namespace leasehold::detail {

/// A PeerLink, as the driver that owns it sees it.
class PeerEndpoint : public core::detail::PeerLink {
 public:
  /// It is called on any thread, and must only post.
  using Receiver = std::function<void(const core::detail::PeerMessage&)>;

  /// Begins to listen, unless it does already. `local_address` is the Lock's. Throws Error.
  virtual void listen(const std::string& local_address) = 0;

  /// The receiver is not called once this has returned. Safe from any thread.
  virtual void go_deaf() = 0;
};

/// A Clock that is also this, as a Sandbox's is, carries its replica's messages in place of UDP.
class PeerNetwork {
 public:
  PeerNetwork() = default;
  PeerNetwork(const PeerNetwork&) = delete;
  PeerNetwork& operator=(const PeerNetwork&) = delete;
  virtual ~PeerNetwork() = default;

  virtual std::unique_ptr<PeerEndpoint> make_endpoint(PeerEndpoint::Receiver receiver) = 0;
};

}  // namespace leasehold::detail
