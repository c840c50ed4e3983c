#pragma once

// What `doctor` says of the recipe that --name names, beyond its store.

#include <leasehold/diagnosis.hpp>
#include <leasehold/report.hpp>

#include "common/flags.hpp"

#include <optional>
#include <vector>

namespace leasehold::cli {

/// What is there under --name. It is empty too if the store does not tell, which the diagnosis then explains.
struct NamedRecipe {
  NamedRecipe(const CommonFlags& common, const DoctorFlags& flags);

  Leases leases;
  std::optional<RecipeReport> report;
};

/// Those that fail mean that a replica with these flags could not run. It changes nothing.
std::vector<Finding> examine_recipe(const CommonFlags& common, const DoctorFlags& flags, const NamedRecipe& recipe);

}  // namespace leasehold::cli
