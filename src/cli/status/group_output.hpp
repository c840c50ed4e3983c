#pragma once

// What `status` says of a group of shards. For any other Lease they say nothing.

#include <leasehold/report.hpp>

#include "common/output.hpp"

#include <string>

namespace leasehold::cli {

/// Adds the field "shards" to the entry of the Lease `name`, which is part of `recipe`.
void add_group(const std::string& name, const core::Record& lease, const RecipeReport& recipe, Json& entry);

/// A table of the members, after a blank line.
std::string members_table(const RecipeReport& group, const Leases& leases);

}  // namespace leasehold::cli
