#pragma once

#include <leasehold/report.hpp>

#include "runtime/blocking_store.hpp"

#include <string>

namespace leasehold::detail {

/// All the Leases of the recipe `name`, or of the one that the Lease `name` is part of. Throws Error.
Leases read_recipe(BlockingStore& store, const std::string& name);

}  // namespace leasehold::detail
