#pragma once

#include <leasehold/log.hpp>
#include <leasehold/pem_source.hpp>

#include "http/credential.hpp"
#include "http/tls.hpp"

#include <chrono>
#include <string>

namespace leasehold::detail {

/// A PEM or a token, and what the user knows that setting as.
struct NamedSource {
  PemSource source{};
  std::string name{};
  /// The setting that takes the text itself, if there is one.
  std::string inline_name{};
};

struct CredentialSources {
  /// Where the settings came from.
  std::string origin{};
  NamedSource roots{};
  NamedSource certificate{};
  NamedSource key{};
  /// A file, which wins over `authorization`.
  NamedSource token{};
  std::string authorization{};
};

/// The CA, token and certificate that a configuration holds or names, kept up to date with their files.
class StoredCredentials {
 public:
  /// Throws Error with Errc::invalid_config if any is unusable. `logger` must outlive this.
  StoredCredentials(CredentialSources sources, const Logger& logger);

  /// Reads the files again if that is due. One that is unreadable, empty or half replaced keeps its last good value.
  void refresh();

  /// The server has refused us, or we it: makes refresh() due.
  void doubt() { next_refresh_ = {}; }

  [[nodiscard]] const std::string& roots() const { return roots_; }
  [[nodiscard]] const Credential& credential() const { return credential_; }

  /// `tls`, with the CA, the certificate and the key of the moment.
  [[nodiscard]] http::TlsMaterial current(const http::TlsMaterial& tls) const {
    return {roots_, credential_.certificate, credential_.key, tls.verify, tls.names};
  }

 private:
  void load_roots();
  void load_key_pair();
  void load_token_file();
  [[nodiscard]] std::string role(const NamedSource& setting) const;
  [[nodiscard]] std::string read(const NamedSource& setting) const;

  const CredentialSources sources_;
  const Logger& logger_;
  std::string roots_;
  Credential credential_;
  std::chrono::steady_clock::time_point next_refresh_;
  std::string last_complaint_;
};

}  // namespace leasehold::detail
