#pragma once

// A PeerMessage on the wire. docs/deputies-protocol.md specifies it.

#include "recipes/deputies/peer_link.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_pkey_st;

namespace leasehold::detail {

inline constexpr std::size_t datagram_bytes = 104;

/// What only two instances know.
using PairKey = std::array<unsigned char, 32>;

/// An X25519 key pair.
class PeerKeys {
 public:
  /// Makes a new one. Throws Error with Errc::invalid_config if OpenSSL cannot.
  PeerKeys();

  /// In base64.
  [[nodiscard]] const std::string& public_key() const { return public_key_; }

  /// Empty if `their_key` is no public key.
  [[nodiscard]] std::optional<PairKey> shared_with(std::string_view their_key) const;

 private:
  std::shared_ptr<evp_pkey_st> pair_;
  std::string public_key_;
};

struct Datagram {
  core::detail::PeerMessage message{};
  /// It rises with each datagram from one sender, so that a replay stops at the socket.
  std::uint64_t sequence = 0;
};

std::string seal_datagram(const Datagram& datagram, const PairKey& key);

/// What `bytes` claim to be, if they have the form. That says which key to try in is_sealed_with().
std::optional<Datagram> peek_at_datagram(std::string_view bytes);

bool is_sealed_with(std::string_view bytes, const PairKey& key);

}  // namespace leasehold::detail
