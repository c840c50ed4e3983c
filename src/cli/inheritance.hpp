#pragma once

#include <array>
#include <csignal>

namespace leasehold::cli {

/// What `run` sends on to its command, and does not act on.
inline constexpr std::array passed_on_signals{SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH};

/// Undoes what a parent may have left us that would break us: blocked signals, an ignored SIGCHLD, and closed standard
/// streams. Call it first.
void reset_inherited_state();

/// Those of them that were ignored when this program started.
const sigset_t& inherited_ignored_signals();

}  // namespace leasehold::cli
