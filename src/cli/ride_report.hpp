#pragma once

// What `status` and `doctor` say of a Lease whose holder rides out. For any other they say nothing.

#include <leasehold/core/record.hpp>
#include <leasehold/diagnosis.hpp>

#include "common/flags.hpp"
#include "common/output.hpp"

#include <functional>
#include <optional>
#include <string>

namespace leasehold::cli {

/// The named deputies, with commas between, or "none". Empty unless the holder rides out.
std::string deputies_cell(const core::Record& lease);

/// Adds the fields "deputies" and "long_wait_until" to a Lease's entry.
void add_ride_out(const core::Record& lease, Json& entry);

/// Empty unless the holder is overdue, and its long duration has yet to pass.
std::string describe_long_wait(const core::Record& lease);

/// Returns false if a replica with these flags could not listen. It changes nothing.
bool examine_ride_out(const CommonFlags& common, const DoctorFlags& flags,
                      const std::function<void(const Finding&)>& report);

}  // namespace leasehold::cli
