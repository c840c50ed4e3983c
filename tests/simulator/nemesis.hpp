#pragma once

#include "fleet.hpp"
#include "stage.hpp"

namespace simulator {

/// Schedules faults until the calm. Each run draws a few kinds, so that none is always masked by another.
void schedule_faults(Stage& stage, Fleet& fleet);

}  // namespace simulator
