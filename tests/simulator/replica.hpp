#pragma once

#include "process.hpp"
#include "stage.hpp"

#include <memory>

namespace simulator {

/// A process that runs the production state machine, with an application whose work may be slow to drain.
std::unique_ptr<Process> make_replica(Stage& stage, Machine& machine);

/// A process that elects as client-go does.
std::unique_ptr<Process> make_client_go(Stage& stage, Machine& machine);

}  // namespace simulator
