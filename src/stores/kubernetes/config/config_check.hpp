#pragma once

#include <leasehold/kubernetes/config.hpp>
#include <leasehold/log.hpp>

namespace leasehold::detail {

/// Returns `config` less the credentials that kubectl would not use, and warns of what is risky.
///
/// Throws Error with Errc::invalid_config for what is malformed or contradictory. Reads no file.
Config checked(Config config, const Logger& logger);

}  // namespace leasehold::detail
