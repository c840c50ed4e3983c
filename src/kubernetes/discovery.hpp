#pragma once

#include "kubernetes/object_client.hpp"

#include <functional>
#include <string>
#include <variant>

namespace leasehold::detail {

using DiscoveryHandler = std::function<void(std::variant<std::string, core::Failure>)>;

/// Finds the newest version in which the server offers LeaseCandidates.
///
/// Fails with Errc::coordination_unavailable if there is none, or if a dry run on `lease` shows that the feature gate
/// is off.
Operation discover_coordination(const ObjectClient& lease, const core::Delivery& delivery, DiscoveryHandler handler);

}  // namespace leasehold::detail
