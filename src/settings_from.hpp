#pragma once

#include <leasehold/core/settings.hpp>
#include <leasehold/options.hpp>

#include <cstdint>

namespace leasehold::detail {

inline core::Settings settings_from(const Options& options, bool coordinated, std::uint64_t seed) {
  return {.identity = options.identity,
          .timings = options.timings,
          .drain_timeout = options.drain_timeout,
          .after_loss = options.after_loss,
          .priority = options.priority,
          .coordinated = coordinated,
          .without_coordination = options.without_coordination,
          .seed = seed,
          .value = options.value};
}

}  // namespace leasehold::detail
