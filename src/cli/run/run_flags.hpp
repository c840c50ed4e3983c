#pragma once

#include <leasehold/schedule.hpp>

#include "common/flags.hpp"

namespace leasehold::cli {

/// Only with --every.
Schedule schedule_of(const RunFlags& flags);

/// With the drain_timeout that they imply. Throws Error for bad usage.
RunFlags checked_and_completed(RunFlags flags);

}  // namespace leasehold::cli
