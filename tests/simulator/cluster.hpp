#pragma once

#include "checker.hpp"
#include "network.hpp"
#include "peer_network.hpp"
#include "server.hpp"
#include "world.hpp"

#include <map>
#include <string>

namespace simulator {

/// One identity's LeaseCandidate, and the way to it.
struct CandidateStore {
  CandidateStore(World& world, const Machine& machine, const MessageFaults& message_faults)
      : version{machine.candidate_version.value_or(0)},
        server{world, "cand. " + machine.identity},
        network{world, server, message_faults} {}

  int version;
  Server server;
  Network network;
};

/// All that the actors of one run share.
struct Cluster {
  Cluster(World& in, const MessageFaults& message_faults, Time longest_duration)
      : world{in},
        server{in, "lease"},
        network{in, server, message_faults},
        peers{in, message_faults},
        checker{in, server},
        calm_at{message_faults.calm_at},
        longest_lease{longest_duration} {}

  void begin_trouble(Machine& machine, Link::Trouble trouble, Time until);
  void forget_connections(Machine& machine);

  World& world;
  Server server;
  Network network;
  PeerNetwork peers;
  /// By identity. Empty unless the election is coordinated.
  std::map<std::string, CandidateStore> candidate_stores;
  Checker checker;
  std::vector<std::unique_ptr<Process>> witnesses;
  /// When the faults end.
  Time calm_at;
  /// The longest duration that any replica writes. No clock is slower than true time, so no term outlasts it.
  Time longest_lease;
  /// From when no term may end unasked.
  Time stable_from = Time::max();
  /// How far the server's clock is ahead of the true time of day.
  Time server_clock_error{};
  /// The chance in percent that work is slow to drain.
  std::size_t slow_drains = 0;
  /// The chance in a thousand that any one step of a replica is followed by a stop.
  std::size_t sudden_stops = 0;
  /// The store has gone back to an earlier version, on which old writes can land again.
  bool restored = false;
};

}  // namespace simulator
