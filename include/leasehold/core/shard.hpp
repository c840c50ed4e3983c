#pragma once

#include <leasehold/core/detail/common/random.hpp>

#include <cstdint>
#include <string_view>

namespace leasehold {

/// One of a group's N shards, from 0 to N - 1.
using Shard = std::uint32_t;

namespace detail {

/// 64-bit FNV-1a, which unlike std::hash is the same in every build.
constexpr std::uint64_t fnv1a(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return hash;
}

}  // namespace detail

/// The shard that `key`, which may be any bytes, belongs to among `count`. A count of 0 is taken as 1.
///
/// The mapping never changes. docs/shards-protocol.md specifies it for other languages.
inline Shard shard_for(std::string_view key, std::uint32_t count) {
  // FNV-1a alone spreads similar keys badly over a power of two.
  return count == 0 ? 0 : static_cast<Shard>(core::detail::Random{detail::fnv1a(key)}.below(count));
}

}  // namespace leasehold
