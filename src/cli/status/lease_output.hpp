#pragma once

// What `status` says of single Leases.

#include <leasehold/kubernetes/lease_candidate.hpp>
#include <leasehold/report.hpp>

#include "common/output.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::cli {

/// By the name of their Lease.
using Candidates = std::map<std::string, std::vector<LeaseCandidate>>;

/// Empty unless the Lease is held. It compares the holder's clock with ours, which is good enough for people.
std::string age_of(const core::Record& lease, const std::optional<core::WallTime>& time);

/// The named deputies, with commas between, or "none". Empty unless the holder rides out.
std::string deputies_cell(const core::Record& lease);

Json lease_json(const std::string& name, const core::Record& lease, const std::vector<LeaseCandidate>& candidates);

/// A row for each Lease of `recipe`, after a blank line.
std::string leases_table(const RecipeReport& recipe, const Leases& leases, const Candidates& candidates);

/// Empty if it has none.
std::string done_keys_line(const std::string& name, const core::Record& lease);

}  // namespace leasehold::cli
