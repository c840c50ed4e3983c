#pragma once

#include "cluster.hpp"

namespace simulator {

/// Kills a process. If its machine has witnesses, they learn of that, some at once and some much later.
void crash(Cluster& cluster, Process& process);

/// The elector goes, with no release and no word to its work, which runs on in the same process.
void destroy_elector(Cluster& cluster, Process& process);

/// Shows a witness a file of a live process: its own, a copy, or one in a directory whose locks do not exclude.
void mislead_witness(Cluster& cluster, Process& process);

/// Kills the leader after the faults have ended, and requires a release within a few round trips.
void check_prompt_release(Cluster& cluster, Process& leader, Time round_trip);

}  // namespace simulator
