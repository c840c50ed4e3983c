#pragma once

#include <leasehold/log.hpp>
#include <leasehold/pem_source.hpp>

#include "http/credential.hpp"
#include "http/tls.hpp"
#include "support/async.hpp"

#include <chrono>
#include <functional>
#include <memory>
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
  /// Reads the files on this thread. Throws Error with Errc::invalid_config if any is unusable. `logger` must outlive
  /// this, and this its operations.
  StoredCredentials(Executor executor, CredentialSources sources, const Logger& logger);

  /// False if a request should await_refresh().
  [[nodiscard]] bool is_fresh() const;

  /// Reads the files again on another thread, and calls `handler`, never inline. It does not wait long for a file
  /// system that hangs.
  Operation await_refresh(std::function<void()> handler);

  /// Takes in what has been read. A file that is unreadable, empty or half replaced keeps its last good value.
  void adopt_refresh();

  /// The server has refused us, or we it: makes a refresh due.
  void doubt() { next_refresh_ = {}; }

  [[nodiscard]] const std::string& roots() const { return roots_; }
  [[nodiscard]] const Credential& credential() const { return credential_; }

 private:
  struct Texts;
  struct Reader;
  struct Wait;

  void load_roots(const Texts& texts);
  void load_key_pair(const Texts& texts);
  void load_token_file(const Texts& texts);
  [[nodiscard]] const CredentialSources& sources() const;
  [[nodiscard]] std::string role(const NamedSource& setting) const;

  Executor executor_;
  std::shared_ptr<Reader> reader_;
  std::weak_ptr<Wait> wait_;
  const Logger& logger_;
  std::string roots_;
  Credential credential_;
  std::chrono::steady_clock::time_point next_refresh_;
  std::string last_complaint_;
};

}  // namespace leasehold::detail
