#pragma once

#include "cluster.hpp"
#include "fleet.hpp"

namespace simulator {

/// Schedules faults until the calm. Each run draws a few kinds, so that none is always masked by another.
void schedule_faults(Cluster& cluster, Fleet& fleet);

}  // namespace simulator
