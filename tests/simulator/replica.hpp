#pragma once

#include "cluster.hpp"
#include "process.hpp"

#include <memory>

namespace simulator {

/// A process that runs the production state machine, with an application whose work may be slow to drain.
std::unique_ptr<Process> make_replica(Cluster& cluster, Machine& machine);

/// A process that elects as client-go does.
std::unique_ptr<Process> make_client_go(Cluster& cluster, Machine& machine);

}  // namespace simulator
