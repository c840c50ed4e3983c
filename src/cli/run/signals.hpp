#pragma once

#include <csignal>
#include <string>
#include <string_view>

namespace leasehold::cli {

/// What `run` takes on behalf of its command: every signal that can be caught, and that is not about leasehold's own
/// faults, limits, timers or children.
sigset_t signals_for_command();

/// Whether programs take it as a request to reload, to report or to pause, and go on running.
bool leaves_program_running(int signal);

/// Such as "SIGSEGV" or "SIGRTMIN+3".
std::string signal_name(int signal);

/// Reads it as an image's STOPSIGNAL is written: SIGQUIT, quit or 3. Throws Error.
int parse_stop_signal(std::string_view text);

}  // namespace leasehold::cli
