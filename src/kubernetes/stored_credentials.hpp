#pragma once

#include <leasehold/kubernetes/config.hpp>
#include <leasehold/log.hpp>

#include "kubernetes/credential.hpp"

#include <chrono>
#include <string>

namespace leasehold::detail {

/// The CA, token and certificate that a Config holds or names, kept up to date with their files.
class StoredCredentials {
 public:
  /// Throws Error with Errc::invalid_config if any is unusable. Both arguments must outlive this.
  StoredCredentials(const Config& config, const Logger& logger);

  /// Reads the files again if that is due. One that is unreadable, empty or half replaced keeps its last good value.
  void refresh();

  /// The server has refused us, or we it: makes refresh() due.
  void doubt() { next_refresh_ = {}; }

  [[nodiscard]] const std::string& roots() const { return roots_; }
  [[nodiscard]] const Credential& credential() const { return credential_; }

 private:
  void load_roots();
  void load_key_pair();
  void load_token_file();
  [[nodiscard]] std::string role(const std::string& field, const PemSource& source) const;
  [[nodiscard]] std::string read(const std::string& field, const PemSource& source) const;

  const Config& config_;
  const Logger& logger_;
  std::string roots_;
  Credential credential_;
  std::chrono::steady_clock::time_point next_refresh_;
  std::string last_complaint_;
};

}  // namespace leasehold::detail
