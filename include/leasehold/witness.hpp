#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/log.hpp>
#include <leasehold/runnable.hpp>
#include <leasehold/store.hpp>
#include <leasehold/witness_directory.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

/// Each takes the name of a Lease, and the identity of an elector.
struct WitnessCallbacks {
  /// Its file has been found, and it is alive.
  std::function<void(const std::string& lease, const std::string& identity)> on_watching{};
  /// It has died as the holder, and this witness has released the Lease.
  std::function<void(const std::string& lease, const std::string& identity)> on_released{};
};

/// The settings of a Witness.
struct WitnessOptions {
  Logger logger{};  ///< By default, warnings go to standard error.
};

/// Waits for the electors of a WitnessDirectory to die, and releases their Leases. Run it in another process than
/// theirs, on the same store. It reads and writes those Leases, and sends nothing while it waits.
///
/// async_run() completes with Errc::invalid_config if the directory cannot be watched.
class LEASEHOLD_API Witness : public Runnable<> {
 public:
  /// Sends nothing yet. Throws Error with Errc::invalid_options.
  Witness(std::shared_ptr<Store> store, const WitnessDirectory& directory, WitnessCallbacks callbacks = {},
          const WitnessOptions& options = {});
};

}  // namespace leasehold
