#pragma once

#include <sys/types.h>

namespace leasehold::cli {

/// Signals the process group `group`, and every descendant of this process that has left it. Sets `group` to 0 once
/// that is empty, since its number may then be used again. The process `spared` is left out, if /proc can tell the
/// others from it.
void signal_family(pid_t& group, int signal, pid_t spared = 0);

}  // namespace leasehold::cli
