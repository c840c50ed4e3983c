#pragma once

#include "stores/kubernetes/rest/object_client.hpp"

#include <optional>
#include <string>

namespace leasehold::detail {

/// Posts an Event about `lease` in the background, as client-go words it. A failure is logged, and not retried.
void record_event(const ObjectClient& lease, const std::optional<core::Record>& record, const std::string& message);

}  // namespace leasehold::detail
