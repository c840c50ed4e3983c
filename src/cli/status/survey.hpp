#pragma once

#include <leasehold/report.hpp>

#include "common/flags.hpp"
#include "status/lease_output.hpp"

#include <optional>
#include <string>
#include <vector>

namespace leasehold::cli {

/// What `status` has found. With -A, each name is `namespace/name`.
struct Survey {
  Leases leases{};
  /// Those that the flags choose. Each is judged by all its Leases, even if only one of them was chosen.
  std::vector<RecipeReport> recipes{};
  /// The Leases that the flags choose.
  std::vector<std::string> chosen{};
  Candidates candidates{};
  /// Empty unless the store has regions.
  std::optional<std::string> region{};
  /// What messages call the place that was searched.
  std::string place{};
};

/// Throws Error.
Survey survey(const CommonFlags& common, const StatusFlags& flags);

}  // namespace leasehold::cli
