#include "kubernetes/api.hpp"

#include <leasehold/version.hpp>

#include "http/proxy_choice.hpp"
#include "kubernetes/config_check.hpp"
#include "support/logging.hpp"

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

http::Headers common_headers_of(const Config& config) {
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
      headers.emplace_back("Impersonate-Extra-" + http::percent_encode(key), value);
    }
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

/// A request that has to wait for a plugin's credential.
class Api::Call {
 public:
  Call(Api& api, http::Request request, http::Handlers handlers)
      : api_{api}, request_{std::move(request)}, handlers_{std::move(handlers)} {}

  void start() {
    step_ = api_.plugin_->await(request_.timeout, [this](std::optional<core::Failure> failure) {
      if (failure) {
        std::exchange(handlers_.on_end, nullptr)(std::move(*failure));
      } else {
        step_ = api_.send_now(std::move(request_), std::move(handlers_));
      }
    });
  }

 private:
  Api& api_;
  http::Request request_;
  http::Handlers handlers_;
  Operation step_;
};

Api::Api(Executor strand, Config config, Logger logger)
    : executor_{std::move(strand)},
      config_{checked(std::move(config), logger)},
      logger_{std::move(logger)},
      stored_{sources_of(config_), logger_},
      plugin_{config_.exec ? std::make_unique<PluginCredentials>(executor_, config_, *config_.exec, stored_, logger_)
                           : nullptr},
      tls_{stored_.current(
          {.verify = !config_.insecure_skip_tls_verify, .names = {"certificate-authority", "tls-server-name"}})},
      transport_{executor_, route_of(config_), tls_} {}

Operation Api::send(http::Request request, http::Handlers handlers) {
  return holding(shared_from_this(), plugin_ && !plugin_->is_usable()
                                         ? start_job<Call>(*this, std::move(request), std::move(handlers))
                                         : send_now(std::move(request), std::move(handlers)));
}

Operation Api::send_now(http::Request request, http::Handlers handlers) {
  request.headers = current_headers();
  auto on_end = [this, headers = request.headers, plugin_run = plugin_ ? plugin_->runs() : 0,
                 handler = std::move(handlers.on_end)](http::Outcome outcome) {
    auto* response = std::get_if<http::Response>(&outcome);
    const bool refused =
        response != nullptr ? response->status == 401 : std::get<core::Failure>(outcome).code == Errc::tls_failed;
    if (refused) {
      stored_.doubt();
    }
    if (plugin_ && (refused || response != nullptr)) {
      plugin_->judged(plugin_run, !refused);
    }
    if (response != nullptr && response->status / 100 != 2 && headers->back().first == "Authorization") {
      redact(response->body, headers->back().second);
    }
    handler(std::move(outcome));
  };
  return transport_.send(std::move(request), {std::move(on_end), std::move(handlers.on_line)});
}

Operation Api::keep_ready() {
  auto shared = readiness_.lock();
  if (!shared) {
    const auto connections = std::make_shared<Operation>(holding(shared_from_this(), transport_.keep_ready()));
    readiness_ = shared =
        std::make_shared<Operation>(holding(connections, plugin_ ? plugin_->keep_fresh() : Operation{}));
  }
  return Operation{[shared] {}};
}

void Api::warn(const std::string& message) {
  if (std::exchange(last_warning_, message) != message) {
    log(logger_, LogLevel::warning, message);
  }
}

std::shared_ptr<const http::Headers> Api::current_headers() {
  stored_.refresh();
  const Credential& credential = plugin_ ? plugin_->credential() : stored_.credential();
  if (tls_.roots != stored_.roots() || tls_.certificate != credential.certificate || tls_.key != credential.key) {
    tls_ = {stored_.roots(), credential.certificate, credential.key, tls_.verify, tls_.names};
    transport_.set_tls(tls_);
  }
  if (!headers_ || authorization_ != credential.authorization) {
    authorization_ = credential.authorization;
    auto headers = common_headers_of(config_);
    if (!authorization_.empty()) {
      headers.emplace_back("Authorization", authorization_);
    }
    headers_ = std::make_shared<const http::Headers>(std::move(headers));
  }
  return headers_;
}

}  // namespace leasehold::detail
