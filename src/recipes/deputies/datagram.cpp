#include "recipes/deputies/datagram.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/settings.hpp>

#include "support/strings.hpp"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>

#include <algorithm>
#include <bit>

namespace leasehold::detail {
namespace {

using Seal = std::array<unsigned char, 32>;
constexpr std::size_t sealed_bytes = datagram_bytes - std::tuple_size_v<Seal>;
using SealedWords = std::array<std::uint64_t, sealed_bytes / 8>;

/// "leasehd" and then the kind, which a later format must not begin with.
constexpr std::uint64_t datagram_magic = 0x6c65617365686400;

const unsigned char* as_unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());  // NOLINT(*-reinterpret-cast): as OpenSSL takes them.
}

std::optional<Seal> seal_of(std::string_view bytes, const PairKey& key) {
  Seal seal{};
  const bool made = EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(), as_unsigned(bytes),
                              sealed_bytes, seal.data(), seal.size(), nullptr) != nullptr;
  return made ? std::optional{seal} : std::nullopt;
}

}  // namespace

PeerKeys::PeerKeys() : pair_{EVP_PKEY_Q_keygen(nullptr, nullptr, "X25519"), EVP_PKEY_free} {
  PairKey raw{};
  if (std::size_t size = raw.size(); !pair_ || EVP_PKEY_get_raw_public_key(pair_.get(), raw.data(), &size) != 1) {
    ERR_clear_error();
    throw Error{Errc::invalid_config,
                "OpenSSL cannot make an X25519 key, which a ride-out needs. Enable its default provider."};
  }
  public_key_ = encode_base64(std::string{raw.begin(), raw.end()});
}

std::optional<PairKey> PeerKeys::shared_with(std::string_view their_key) const {
  const std::string raw = decode_base64(their_key).value_or("");
  const std::shared_ptr<EVP_PKEY> theirs{
      EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, as_unsigned(raw), raw.size()), EVP_PKEY_free};
  const std::shared_ptr<EVP_PKEY_CTX> context{EVP_PKEY_CTX_new(pair_.get(), nullptr), EVP_PKEY_CTX_free};
  PairKey key{};
  if (std::size_t size = key.size(); theirs && context && EVP_PKEY_derive_init(context.get()) == 1 &&
                                     EVP_PKEY_derive_set_peer(context.get(), theirs.get()) == 1 &&
                                     EVP_PKEY_derive(context.get(), key.data(), &size) == 1) {
    return key;
  }
  ERR_clear_error();  // Or TLS on this thread would take it for its own.
  return std::nullopt;
}

std::string seal_datagram(const Datagram& datagram, const PairKey& key) {
  const core::detail::PeerMessage& message = datagram.message;
  const SealedWords words{datagram_magic | static_cast<std::uint64_t>(message.kind),
                          message.holder,
                          message.deputy,
                          message.term.lease,
                          static_cast<std::uint64_t>(message.term.acquired.time_since_epoch().count()),
                          message.number,
                          static_cast<std::uint64_t>(message.lease_duration.count()),
                          static_cast<std::uint64_t>(message.seen.time_since_epoch().count()),
                          datagram.sequence};
  std::string bytes;
  for (std::size_t at = 0; at < sealed_bytes; ++at) {
    bytes += static_cast<char>(words.at(at / 8) >> (56 - at % 8 * 8));
  }
  const Seal seal = seal_of(bytes, key).value_or(Seal{});
  return bytes.append(seal.begin(), seal.end());
}

std::optional<Datagram> peek_at_datagram(std::string_view bytes) {
  using Kind = core::detail::PeerMessage::Kind;
  if (bytes.size() != datagram_bytes) {
    return std::nullopt;
  }
  SealedWords words{};
  for (std::size_t at = 0; at < sealed_bytes; ++at) {
    words.at(at / 8) = words.at(at / 8) << 8U | static_cast<unsigned char>(bytes[at]);
  }
  const auto [head, holder, deputy, lease, acquired, number, nanoseconds, seen, sequence] = words;
  const auto time = [](std::uint64_t word) { return core::WallTime{core::WallTime::duration{word}}; };
  if (head - datagram_magic > static_cast<std::uint64_t>(Kind::goodbye) ||
      nanoseconds > static_cast<std::uint64_t>(core::Duration{core::longest_wait}.count())) {
    return std::nullopt;
  }
  return Datagram{{static_cast<Kind>(head - datagram_magic),
                   holder,
                   deputy,
                   {lease, time(acquired)},
                   number,
                   core::Duration{nanoseconds},
                   time(seen)},
                  sequence};
}

bool is_sealed_with(std::string_view bytes, const PairKey& key) {
  const auto seal = bytes.size() == datagram_bytes ? seal_of(bytes, key) : std::nullopt;
  return seal && CRYPTO_memcmp(seal->data(), bytes.substr(sealed_bytes).data(), seal->size()) == 0;
}

}  // namespace leasehold::detail
