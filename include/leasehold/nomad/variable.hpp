#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/lock_source.hpp>
#include <leasehold/nomad/config.hpp>

#include <string>

namespace leasehold::nomad {

/// Where in a namespace the Leases are kept.
struct VariableOptions {
  /// What the Variable's path has before the name. A dot in the name becomes `~`, since a path allows none.
  std::string prefix = "leasehold/";
};

/// A Variable in the Nomad that load_config() finds, for a BackgroundElector or a BackgroundObserver.
///
/// Sends nothing. Throws Error with Errc::invalid_name or Errc::invalid_config.
LEASEHOLD_API LockSource variable(std::string name, VariableOptions options = {});

/// The same in a given Nomad. The arguments are checked when the result is used.
LEASEHOLD_API LockSource variable(Config config, std::string name, VariableOptions options = {});

}  // namespace leasehold::nomad
