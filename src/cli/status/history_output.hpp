#pragma once

#include <leasehold/core/record.hpp>

#include "common/output.hpp"

#include <string>

namespace leasehold::cli {

// The past terms that a Lease records, the newest first, each with the gap before the next.
Json history_json(const core::Record& lease);
/// Empty if there are none.
std::string history_table(const core::Record& lease);

}  // namespace leasehold::cli
