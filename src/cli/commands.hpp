#pragma once

#include "flags.hpp"

namespace leasehold::cli {

// A command throws Error for what is wrong before it starts.

Exit elect(const CommonFlags& common, const ElectFlags& flags);

}  // namespace leasehold::cli
