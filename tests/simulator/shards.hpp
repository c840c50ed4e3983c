#pragma once

#include "world.hpp"

namespace simulator {

/// The members of one group of shards, through faults, the calm after, a join, and a shutdown.
void play_shards(World& world);

}  // namespace simulator
