#pragma once

#include <csignal>

namespace leasehold::cli {

/// Undoes what a parent may have left us that would break us: blocked signals, an ignored SIGCHLD, and closed standard
/// streams. Call it first.
void reset_inherited_state();

/// For a command that is done, so that a late SIGINT or SIGTERM cannot replace its exit code.
void block_stop_signals();

/// The signals that were ignored when this program started.
const sigset_t& inherited_ignored_signals();

}  // namespace leasehold::cli
