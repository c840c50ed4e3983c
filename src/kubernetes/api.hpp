#pragma once

#include <leasehold/kubernetes/client.hpp>

#include "http/transport.hpp"
#include "kubernetes/plugin_credentials.hpp"
#include "kubernetes/stored_credentials.hpp"
#include "support/async.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace leasehold::detail {

/// What a Client and its Locks share: a transport that signs each request with the credentials of the moment.
///
/// Use it on its executor. Its operations keep it alive.
class Api : public std::enable_shared_from_this<Api> {
 public:
  Api(Executor strand, Config config, Logger logger);

  static const std::shared_ptr<Api>& of(const Client& client) { return client.api_; }

  // Safe from any thread.
  [[nodiscard]] const Executor& executor() const { return executor_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const http::Route& route() const { return transport_.route(); }

  /// As Transport::send().
  Operation send(http::Request request, http::Handlers handlers);

  /// As Lock::keep_ready().
  Operation keep_ready();

 private:
  class Call;

  /// Brings the transport's certificates up to date, and returns the credential to send.
  const Credential& current_credential();

  const Executor executor_;
  const Config config_;
  const Logger logger_;
  const http::Headers common_headers_;
  StoredCredentials stored_;
  std::unique_ptr<PluginCredentials> plugin_;
  http::TlsMaterial tls_;
  http::Transport transport_;
};

}  // namespace leasehold::detail
