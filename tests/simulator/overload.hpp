#pragma once

#include "world.hpp"

namespace simulator {

/// Several elections share a server that has a capacity, and to which a handshake costs more than a request.
void play_overload(World& world);

}  // namespace simulator
