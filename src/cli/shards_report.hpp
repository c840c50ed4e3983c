#pragma once

// What `status` and `doctor` say of a group of shards. For any other Lease they say nothing.

#include <leasehold/core/record.hpp>
#include <leasehold/diagnosis.hpp>

#include "common/flags.hpp"
#include "common/output.hpp"

#include <functional>
#include <string>

namespace leasehold::cli {

/// Adds the field "shards" to a Lease's entry.
void add_group(const std::string& name, const core::Record& lease, Json& entry);

/// Whole lines, after a blank one.
std::string describe_group(const std::string& name, const core::Record& lease);

/// Returns false if the members could not work. It changes nothing.
bool examine_group(const CommonFlags& common, const DiagnosisOptions& options,
                   const std::function<void(const Finding&)>& report);

}  // namespace leasehold::cli
