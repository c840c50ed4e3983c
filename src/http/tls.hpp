#pragma once

#include <memory>
#include <string>
#include <string_view>

struct ssl_ctx_st;
struct ssl_st;

namespace leasehold::detail::http {

/// What the user knows the settings as, for the cures in messages.
struct TlsSettingNames {
  std::string_view roots{};
  std::string_view server_name{};

  bool operator==(const TlsSettingNames&) const = default;
};

/// Whom to trust and who to be, in PEM.
struct TlsMaterial {
  /// If empty, the system's roots.
  std::string roots{};
  std::string certificate{};
  std::string key{};
  bool verify = true;
  TlsSettingNames names{};

  bool operator==(const TlsMaterial&) const = default;
};

// These throw Error with Errc::invalid_config, in which the material is called `role`.
void check_roots(std::string_view pem, std::string_view role);
void check_key_pair(std::string_view certificate, std::string_view key, std::string_view role);

/// In PEM, from the file and the folders in which OpenSSL would look.
std::string read_system_roots();

/// TLS 1.2 or later, verified as Go verifies it.
class TlsContext {
 public:
  /// `material` has passed the checks above. `more_roots` are trusted too. It reads no file, now or in a handshake.
  /// Throws Error with Errc::invalid_config if OpenSSL's configuration allows no TLS.
  TlsContext(const TlsMaterial& material, std::string_view more_roots);

  /// A session that accepts only a certificate for `name`, which may be an IP address. The caller owns it.
  [[nodiscard]] ssl_st* new_session(const std::string& name) const;

  /// Why `session` refused its peer's certificate, and the cure; empty if it did not.
  [[nodiscard]] std::string explain_refusal(const ssl_st* session, const std::string& name) const;

 private:
  TlsSettingNames names_;
  bool has_own_roots_;
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace leasehold::detail::http
