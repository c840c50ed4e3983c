#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/nomad/variable_directory.hpp>

#include <functional>
#include <string>
#include <vector>

namespace leasehold::detail {

/// For `leasehold status`.
struct RegionFinder {
  /// Answers once, with the region that holds these Leases. If the Config names none and there are several, it is the
  /// agent's own, and the answer has them all. It is empty if Nomad does not say.
  LEASEHOLD_API static Operation find(nomad::VariableDirectory& directory, const core::Delivery& delivery,
                                      std::function<void(std::vector<std::string>)> handler);
};

}  // namespace leasehold::detail
