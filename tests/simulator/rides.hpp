#pragma once

#include "cluster.hpp"
#include "fleet.hpp"

namespace simulator {

/// Once the faults have ended, puts a leader that rides out to one of the tests that rules 35 to 38 are for.
void check_ride(Cluster& cluster, Fleet& fleet, Time round_trip);

}  // namespace simulator
