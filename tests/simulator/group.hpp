#pragma once

#include "world.hpp"

namespace simulator {

/// Heartbeats, and a membership that follows and collects them, through faults and the calm after.
void play_group(World& world);

}  // namespace simulator
