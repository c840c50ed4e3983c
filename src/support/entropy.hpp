#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

namespace leasehold::detail {

/// From the kernel: std::random_device may use a CPU instruction that is broken on some processors.
inline std::uint64_t random_seed() {
  std::uint64_t seed = 0;
  if (::getentropy(&seed, sizeof seed) != 0) {
    throw std::system_error{errno, std::generic_category(), "getentropy"};
  }
  return seed;
}

}  // namespace leasehold::detail
