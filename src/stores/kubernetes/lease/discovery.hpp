#pragma once

#include "stores/kubernetes/rest/object_client.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <variant>

namespace leasehold::detail {

using DiscoveryHandler = std::function<void(std::variant<std::string, core::Failure>)>;

enum class Discovery : std::uint8_t { version_alone, with_gate };

/// Finds the newest version in which the server offers LeaseCandidates.
///
/// Fails with Errc::coordination_unavailable if there is none, or `with_gate`, if a dry run on `lease` shows that the
/// feature gate is off.
Operation discover_coordination(const ObjectClient& lease, Discovery extent, const core::Delivery& delivery,
                                DiscoveryHandler handler);

}  // namespace leasehold::detail
