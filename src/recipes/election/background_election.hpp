#pragma once

#include <leasehold/lock_source.hpp>
#include <leasehold/options.hpp>

#include "runtime/background.hpp"

#include <memory>

namespace leasehold::detail {

/// With an ElectionDriver, and not started yet. Throws Error for bad settings.
std::shared_ptr<Background> prepare_election(const LockSource& lease, Callbacks callbacks, Options options);

}  // namespace leasehold::detail
