#pragma once

#include <leasehold/core/members.hpp>

#include "network.hpp"
#include "server.hpp"

#include <map>
#include <string>
#include <vector>

namespace simulator {

/// The Leases of one group of shards. Each comes into being when it is first named.
class ShardStore {
 public:
  struct Lease {
    Lease(World& world, const MessageFaults& message_faults, const std::string& name)
        : server{world, name.substr(0, 8)}, network{world, server, message_faults} {}

    Server server;
    Network network;
  };

  static constexpr const char* group = "g";
  /// Record::rest stands for the labels.
  static constexpr const char* labelled = "labelled";

  ShardStore(World& world, const MessageFaults& message_faults) : world_{world}, message_faults_{message_faults} {}

  Lease& lease(const std::string& name) {
    return leases_.try_emplace(name, world_, message_faults_, name).first->second;
  }
  [[nodiscard]] const MessageFaults& message_faults() const { return message_faults_; }
  Server& table() { return lease(group).server; }
  std::map<std::string, Lease>& all() { return leases_; }

  /// Those that exist.
  std::vector<Server*> sessions() {
    std::vector<Server*> found;
    for (auto& [name, each] : leases_) {
      if (name != group && each.server.record()) {
        found.push_back(&each.server);
      }
    }
    return found;
  }

  [[nodiscard]] std::vector<core::Sighting> list() const {
    std::vector<core::Sighting> found;
    for (const auto& [name, each] : leases_) {
      if (each.server.record() && each.server.record()->rest == labelled) {
        found.push_back({name, each.server.get()});
      }
    }
    return found;
  }

 private:
  World& world_;
  MessageFaults message_faults_;
  std::map<std::string, Lease> leases_;
};

}  // namespace simulator
