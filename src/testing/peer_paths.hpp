#pragma once

#include <leasehold/operation.hpp>

#include "recipes/deputies/peer_endpoint.hpp"

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace leasehold::testing::detail {

/// The network between the replicas of a Sandbox, on which they reach their deputies. Safe from any thread.
class PeerPaths : public std::enable_shared_from_this<PeerPaths> {
 public:
  using Endpoint = leasehold::detail::PeerEndpoint;

  /// Each replica counts as a machine of its own.
  std::unique_ptr<Endpoint> make_endpoint(const std::string& replica, Endpoint::Receiver receiver);

  /// What `replica` sends or is sent is lost, until the result is destroyed.
  Operation cut(const std::string& replica);

 private:
  class Port;

  std::mutex mutex_;
  /// Those that listen, by their address.
  std::map<std::string, const Port*> ports_;
  std::size_t made_ = 0;
  std::map<std::string, int> cuts_;
};

}  // namespace leasehold::testing::detail
