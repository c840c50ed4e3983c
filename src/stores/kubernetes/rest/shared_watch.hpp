#pragma once

#include "stores/kubernetes/rest/object_client.hpp"

namespace leasehold::detail {

/// Follows `object` as Lock::watch() does, on a stream that others of its Api share: one for each name while they
/// are few, and beyond that one for the whole namespace, if the Role allows it.
Operation join_watch(const ObjectClient& object, const core::Delivery& delivery, JsonHandler handler);

}  // namespace leasehold::detail
