#pragma once

#include <leasehold/core/settings.hpp>
#include <leasehold/options.hpp>

#include "support/entropy.hpp"

namespace leasehold::detail {

inline core::Settings settings_from(const Options& options, bool coordinated = false, bool spreads_load = false) {
  return {.identity = options.identity,
          .timings = options.timings,
          .drain_timeout = options.drain_timeout,
          .after_loss = options.after_loss,
          .priority = options.priority,
          .coordinated = coordinated,
          .without_coordination = options.without_coordination,
          .seed = random_seed(),
          .value = options.value,
          .spreads_load = spreads_load};
}

}  // namespace leasehold::detail
