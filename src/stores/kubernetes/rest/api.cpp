#include "stores/kubernetes/rest/api.hpp"

#include <leasehold/version.hpp>

#include "http/proxy_choice.hpp"
#include "stores/kubernetes/config/config_check.hpp"
#include "stores/kubernetes/config/plugin_credentials.hpp"
#include "stores/kubernetes/config/token_expiry.hpp"
#include "support/logging.hpp"
#include "support/strand_clock.hpp"
#include "support/strings.hpp"

#include <functional>
#include <utility>

namespace leasehold::detail {
namespace {

http::Route route_of(const Config& config) {
  http::Route route{.server = http::parse_url(config.server, "server")};
  route.proxy = config.proxy_url.empty() ? http::proxy_from_environment(route.server)
                                         : http::parse_url(config.proxy_url, "proxy-url");
  route.tls_name = config.tls_server_name.empty() ? route.server.host : config.tls_server_name;
  return route;
}

http::Headers headers_of(const Config& config, const std::string& authorization) {
  // The server names the field manager after the agent, and Flux undoes the fields of managers called kubectl.
  http::Headers headers{{"User-Agent", "leasehold/" LEASEHOLD_VERSION}, {"Accept", "application/json"}};
  const Impersonation& as = config.impersonate;
  if (!as.user.empty()) {
    headers.emplace_back("Impersonate-User", as.user);
  }
  if (!as.uid.empty()) {
    headers.emplace_back("Impersonate-Uid", as.uid);
  }
  for (const auto& group : as.groups) {
    headers.emplace_back("Impersonate-Group", group);
  }
  for (const auto& [key, values] : as.extra) {
    for (const auto& value : values) {
      headers.emplace_back("Impersonate-Extra-" + percent_encode(key), value);
    }
  }
  if (!authorization.empty()) {
    headers.emplace_back("Authorization", authorization);
  }
  return headers;
}

CredentialSources sources_of(const Config& config) {
  CredentialSources sources{config.origin,
                            {config.certificate_authority, "certificate-authority", "certificate-authority-data"},
                            {config.client_certificate, "client-certificate", "client-certificate-data"},
                            {config.client_key, "client-key", "client-key-data"},
                            {{.file = config.token_file}, "tokenFile", "token"}};
  if (!trim(config.token).empty()) {
    sources.authorization = "Bearer " + std::string{trim(config.token)};
  } else if (!config.username.empty()) {
    sources.authorization = http::basic_authorization(config.username + ":" + config.password);
  }
  return sources;
}

}  // namespace

Api::Api(Executor strand, Config config, Logger logger)
    : executor_{std::make_shared<const Executor>(std::move(strand))},
      clock_{make_strand_clock(executor_)},
      config_{checked(std::move(config), logger)},
      logger_{std::move(logger)},
      transport_{*executor_,
                 route_of(config_),
                 sources_of(config_),
                 {.verify = !config_.insecure_skip_tls_verify, .names = {"certificate-authority", "tls-server-name"}},
                 {[this](const std::string& authorization) { return headers_of(config_, authorization); },
                  std::bind_front(&Api::doubts_credential, this)},
                 logger_} {
  if (config_.exec) {
    transport_.supply_from(
        std::make_unique<PluginCredentials>(*executor_, config_, *config_.exec, transport_.stored(), logger_));
  }
}

Operation Api::send(http::Request request, http::Handlers handlers) {
  return holding(shared_from_this(), transport_.send(std::move(request), std::move(handlers)));
}

Operation Api::keep_ready() {
  auto shared = readiness_.lock();
  if (!shared) {
    readiness_ = shared = std::make_shared<Operation>(holding(shared_from_this(), transport_.keep_ready()));
  }
  return Operation{[shared] {}};
}

bool Api::doubts_credential(const http::Response& response) {
  const bool refused = response.status == 401;
  // Only once the server has refused it, since this machine's clock may be wrong.
  if (const auto advice = refused && !told_of_expiry_ ? explain_expired_token(config_) : ""; !advice.empty()) {
    told_of_expiry_ = true;
    log(logger_, LogLevel::warning, advice);
  }
  return refused;
}

void Api::warn(const std::string& message) {
  if (std::exchange(last_warning_, message) != message) {
    log(logger_, LogLevel::warning, message);
  }
}

}  // namespace leasehold::detail
