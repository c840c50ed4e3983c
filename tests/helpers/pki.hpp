#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace test {

/// A certificate and its key, in PEM.
struct KeyPair {
  std::string certificate;
  std::string key;
};

struct Subject {
  enum class Key : std::uint8_t { ec, rsa, weak_rsa, ed25519 };

  std::string name{};
  std::string group{};
  /// As OpenSSL writes them: "DNS:localhost,IP:127.0.0.1".
  std::string alternative_names{};
  Key key = Key::ec;
  bool is_authority = false;
  /// From now. Validity begins a day ago.
  std::chrono::seconds lifetime = std::chrono::hours{24};
  /// Such as "client".
  std::string netscape_type{};
};

KeyPair make_authority(const std::string& name);
KeyPair issue(const KeyPair& authority, const Subject& subject);

}  // namespace test
