#pragma once

#include <leasehold/operation.hpp>

#include "recipes/deputies/datagram.hpp"
#include "recipes/deputies/peer_address.hpp"
#include "recipes/deputies/peer_link.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <thread>

namespace leasehold::detail {

/// One UDP port, which all replicas in a process share if they ask for the same address.
///
/// It has a thread of its own, so that only genuine datagrams reach an election's executor, and each only once. Safe
/// from any thread.
class PeerSocket {
 public:
  /// It is called under a lock, and must only post.
  using Receiver = std::function<void(const core::detail::PeerMessage&)>;

  /// Throws Error with Errc::invalid_config.
  static std::shared_ptr<PeerSocket> at(const PeerAddress& wanted);

  /// Runs `code` while no receiver is being called.
  static void between_datagrams(const std::function<void()>& code);

  explicit PeerSocket(const PeerAddress& wanted);
  PeerSocket(const PeerSocket&) = delete;
  PeerSocket& operator=(const PeerSocket&) = delete;
  ~PeerSocket();

  [[nodiscard]] const BoundSocket& bound() const { return bound_; }

  /// Passes on the messages between `ends` that are sealed with `key`. The result must not outlive this.
  Operation expect(const core::detail::PeerLink::Ends& ends, const PairKey& key, Receiver receiver);

 private:
  struct Expected {
    PairKey key;
    Receiver receiver;
    std::uint64_t sequence = 0;
  };

  void read_until_closed();
  void pass_on(std::string_view bytes, const PeerAddress& sender);

  BoundSocket bound_;
  Descriptor closing_;
  std::map<core::detail::PeerLink::Ends, Expected> expected_;
  std::size_t users_ = 0;
  std::thread reader_;
};

}  // namespace leasehold::detail
