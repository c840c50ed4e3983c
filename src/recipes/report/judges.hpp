#pragma once

// Each is given a report with its kind, its name and its Leases, and fills in the rest.

#include <leasehold/report.hpp>

#include "support/rfc3339.hpp"

#include <cstddef>
#include <string>

namespace leasehold::detail {

void judge_one_lease(RecipeReport& report, const core::Record& lease, core::WallTime now);
void judge_semaphore(RecipeReport& report, const Leases& all, core::WallTime now);
void judge_group(RecipeReport& report, const Leases& all, core::WallTime now);

/// Adds what is amiss with the holder of `lease`, whose name `subject` is in a sentence.
void note_holder(RecipeReport& report, const std::string& subject, const core::Record& lease, core::WallTime now);

/// For a recipe that is down, and has no note that says what to do.
void advise_if_down(RecipeReport& report);

/// A state only ever gets worse.
void worsen(RecipeReport& report, RecipeReport::State state, std::string note);

/// "1 member", "2 members".
std::string counted(std::size_t count, const std::string& noun);

}  // namespace leasehold::detail
