#pragma once

#include <leasehold/store.hpp>

#include "common/flags.hpp"

namespace leasehold::cli {

// These throw Error.

/// The store that --backend names. `options` are for Kubernetes.
StoreSource chosen_store(const CommonFlags& common, const LeaseOptions& options = {});

/// The same, for a command that only looks at Leases which are there, and so must create no directory.
StoreSource existing_store(const CommonFlags& common);

inline std::unique_ptr<Directory> chosen_leases(const Store& store, const Choice& choice) {
  return choice.selector.empty() ? store.directory(choice.name) : store.select(choice.selector);
}

}  // namespace leasehold::cli
