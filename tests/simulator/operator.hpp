#pragma once

#include "cluster.hpp"

namespace simulator {

/// Changes only the Lease's metadata, which is harmless at any time.
void annotate(Cluster& cluster);

/// As `leasehold step-down` does.
void ask_to_step_down(Cluster& cluster, const std::string& heir);

/// Edits, empties, replaces, deletes or re-creates the Lease, unless no client could survive that right now.
void tamper(Cluster& cluster);

}  // namespace simulator
