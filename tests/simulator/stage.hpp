#pragma once

#include "checker.hpp"
#include "network.hpp"
#include "server.hpp"
#include "world.hpp"

namespace simulator {

/// All that the actors of one run share.
struct Stage {
  Stage(World& in, Weather weather, Time longest_duration)
      : world{in},
        server{in},
        network{in, server, weather},
        checker{in, server},
        calm_at{weather.calm_at},
        longest_lease{longest_duration} {}

  World& world;
  Server server;
  Network network;
  Checker checker;
  /// When the faults end.
  Time calm_at;
  /// The longest duration that any replica writes. No clock is slower than true time, so no term outlasts it.
  Time longest_lease;
  /// From when no term may be lost.
  Time stable_from = Time::max();
  /// The chance in percent that work is slow to drain.
  std::size_t slow_drains = 0;
  /// The chance in a thousand that any one step of a replica is followed by a stop.
  std::size_t sudden_stops = 0;
};

}  // namespace simulator
