#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/kubernetes/config.hpp>
#include <leasehold/kubernetes/lease.hpp>
#include <leasehold/store_source.hpp>

namespace leasehold {

/// The Leases of one namespace. `options` hold for each Lock that it makes, though a labelled one stands as no
/// candidate, records no Events and always creates its Lease.
[[nodiscard]] LEASEHOLD_API StoreSource kubernetes_store(Config config = load_config(), LeaseOptions options = {});

}  // namespace leasehold
