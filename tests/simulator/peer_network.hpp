#pragma once

#include "network.hpp"
#include "process.hpp"
#include "recipes/deputies/peer_link.hpp"

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

namespace simulator {

using core::detail::PeerLink;
using core::detail::PeerMessage;

/// Carries datagrams between processes. Each way between two machines fails on its own, apart from their links to the
/// store. It loses, delays, reorders and replays, and forges nothing.
class PeerNetwork {
 public:
  /// One process's end.
  class Port final : public PeerLink {
   public:
    using Receiver = std::function<void(const PeerMessage&)>;

    /// It must live to the end of the run. The process may still be under construction.
    Port(PeerNetwork& network, Machine& machine, std::function<Process&()> process, Receiver receiver);

    [[nodiscard]] const core::detail::Contact& contact() const override { return contact_; }
    std::unique_ptr<Channel> open(const Ends& ends, const std::string& key) override;

   private:
    class Way;
    friend PeerNetwork;

    PeerNetwork& network_;
    Machine& machine_;
    std::function<Process&()> process_;
    Receiver receiver_;
    core::detail::Contact contact_;
    /// The key that each open channel trusts.
    std::map<Ends, std::string> keys_;
  };

  PeerNetwork(World& world, const MessageFaults& message_faults);

  /// Nothing gets from one to the other until then.
  void cut(const Machine& from, const Machine& to, Time until);

  /// Cuts one way, or both, between `machine` and some or all of the others.
  void trouble(const Machine& machine, const std::vector<Machine>& all, Time until);

 private:
  void send(const Port& from, const std::string& address, PeerMessage message);

  World& world_;
  MessageFaults faults_;
  std::map<std::string, Port*> ports_;
  std::map<std::pair<const Machine*, const Machine*>, Time> cuts_;
};

}  // namespace simulator
