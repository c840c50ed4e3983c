#include "stores/nomad/api.hpp"

#include <leasehold/version.hpp>

#include "http/proxy_choice.hpp"
#include "support/json.hpp"
#include "support/logging.hpp"
#include "support/strings.hpp"

#include <boost/asio/strand.hpp>

#include <utility>

namespace leasehold {
namespace detail {
namespace {

constexpr std::string_view unix_scheme = "unix://";

void require_of_nomad(bool holds, const std::string& diagnostic) {
  if (!holds) {
    throw Error{Errc::invalid_config, diagnostic};
  }
}

nomad::Config checked(nomad::Config config, const Logger& logger) {
  const auto& space = config.namespace_name;
  require_of_nomad(
      !space.empty() && space.size() <= 128 &&
          lower_case(space).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos,
      quote(space) + " is not a Nomad namespace. Name one, in 1 to 128 letters, digits and '-'.");
  config.token = trim(config.token);
  require_of_nomad(is_free_of_controls(config.token), "NOMAD_TOKEN holds a control character. Put it on one line.");
  require_of_nomad(config.client_certificate.empty() == config.client_key.empty(),
                   "only one of NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY is set. Set both.");
  require_of_nomad(config.tls_server_name.size() <= 253 && is_free_of_controls(config.tls_server_name),
                   "NOMAD_TLS_SERVER_NAME is not a host name. Set it to one like server.global.nomad.");
  if (config.insecure_skip_tls_verify && config.address.starts_with("https://")) {
    log(logger, LogLevel::warning,
        "NOMAD_SKIP_VERIFY is set, so anybody on the way can pose as Nomad and take the token. Set NOMAD_CACERT "
        "instead.");
  }
  return config;
}

http::Route route_of(const nomad::Config& config) {
  if (config.address.starts_with(unix_scheme)) {
    const auto path = config.address.substr(unix_scheme.size());
    constexpr std::size_t longest_socket_path = 107;
    require_of_nomad(path.starts_with('/') && path.size() <= longest_socket_path,
                     "the socket " + quote(path) + " is not an absolute path of up to 107 bytes. Write unix:///PATH.");
    return {.server = http::parse_url("http://localhost", ""), .socket_path = path};
  }
  http::Route route{.server = http::parse_url(config.address, "NOMAD_ADDR")};
  require_of_nomad(config.address.find("://") != std::string::npos && route.server.scheme != http::Url::Scheme::socks5,
                   "NOMAD_ADDR must begin with http://, https:// or unix://.");
  require_of_nomad(route.server.user_info.empty(), "NOMAD_ADDR holds a user name. Move it to NOMAD_HTTP_AUTH.");
  route.proxy = http::proxy_from_environment(route.server);
  route.tls_name = config.tls_server_name.empty() ? route.server.host : config.tls_server_name;
  return route;
}

constexpr std::string_view bearer = "Bearer ";

CredentialSources sources_of(const nomad::Config& config) {
  return {"Nomad",
          {config.certificate_authority, config.certificate_authority.file.empty() ? "NOMAD_CAPATH" : "NOMAD_CACERT"},
          {config.client_certificate, "NOMAD_CLIENT_CERT"},
          {config.client_key, "NOMAD_CLIENT_KEY"},
          {{.file = config.token_file}, "the token file", "NOMAD_TOKEN"},
          config.token.empty() ? "" : std::string{bearer} + config.token};
}

http::Headers nomad_headers(const std::string& http_auth, const std::string& authorization) {
  http::Headers headers{{"User-Agent", "leasehold/" LEASEHOLD_VERSION}};
  if (!authorization.empty()) {
    headers.emplace_back("X-Nomad-Token", authorization.substr(bearer.size()));
  }
  if (!http_auth.empty()) {
    headers.emplace_back("Authorization", http::basic_authorization(http_auth));
  }
  return headers;
}

/// A token that has expired gets 403 from a server, and 500 from the Task API.
bool doubts_token(const http::Response& response) {
  return response.status == 401 || response.status == 403 || response.status == 500;
}

}  // namespace

NomadApi::NomadApi(Executor strand, nomad::Config config, Logger logger)
    : executor_{std::move(strand)},
      logger_{std::move(logger)},
      config_{checked(std::move(config), logger_)},
      transport_{executor_,
                 route_of(config_),
                 sources_of(config_),
                 {.verify = !config_.insecure_skip_tls_verify, .names = {"NOMAD_CACERT", "NOMAD_TLS_SERVER_NAME"}},
                 {std::bind_front(nomad_headers, config_.http_auth), doubts_token},
                 logger_} {}

std::string NomadApi::target(const std::string& path, const std::string& in) const {
  return path + "?namespace=" + (in.empty() ? config_.namespace_name : in) +
         (config_.region.empty() ? "" : "&region=" + percent_encode(config_.region));
}

Operation NomadApi::send(http::Request request, Handler handler) {
  auto on_end = [this, handler = std::move(handler)](http::Outcome outcome) {
    auto* response = std::get_if<http::Response>(&outcome);
    if (response != nullptr && response->status / 100 != 2 && !config_.http_auth.empty()) {
      redact(response->body, http::basic_authorization(config_.http_auth));
    }
    handler(std::move(outcome));
  };
  return holding(shared_from_this(), transport_.send(std::move(request), {std::move(on_end)}));
}

Operation NomadApi::await_change(const std::string& target, core::Version index, const core::Delivery& delivery,
                                 Handler handler) {
  // A server takes 100 connections from one address, and counts an abandoned query until its wait ends.
  constexpr std::size_t most_queries = 32;
  constexpr std::chrono::seconds wait{5};
  constexpr auto longest_wait = wait + std::chrono::seconds{1};
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(queries_, [&](const auto& end) { return *end <= now; });
  if (queries_.size() >= most_queries) {
    return after(executor_, {}, [handler = std::move(handler)] {
      handler(core::Failure{Errc::watch_unavailable,
                            "this client has 32 blocking queries open already, and Nomad takes only "
                            "100 connections from one address."});
    });
  }
  const auto end = queries_.emplace_back(std::make_shared<std::chrono::steady_clock::time_point>(now + longest_wait));
  const auto query = "&index=" + std::to_string(std::max<core::Version>(index, 1)) + "&wait=" + format_duration(wait);
  auto request = http::request_for(http::Method::get, target + query, {delivery.timeout + longest_wait});
  request.long_poll = true;
  return send(std::move(request), [end, handler = std::move(handler)](http::Outcome outcome) {
    if (std::holds_alternative<http::Response>(outcome)) {
      *end = {};
    }
    handler(std::move(outcome));
  });
}

Operation NomadApi::find_regions(const core::Delivery& delivery,
                                 std::function<void(std::vector<std::string>)> handler) {
  if (!config_.region.empty()) {
    return after(executor_, {}, [region = config_.region, handler = std::move(handler)] { handler({region}); });
  }
  // Asking the agent for its own takes a permission that an elector lacks.
  return send(http::request_for(http::Method::get, "/v1/regions", delivery),
              [handler = std::move(handler)](const http::Outcome& outcome) {
                const auto* response = std::get_if<http::Response>(&outcome);
                const bool answered = response != nullptr && response->status == 200;
                std::vector<std::string> regions;
                for (const Json& region : Json::parse(answered ? response->body : "[]", nullptr, false)) {
                  if (region.is_string()) {
                    regions.push_back(region.get<std::string>());
                  }
                }
                handler(std::move(regions));
              });
}

Operation NomadApi::keep_ready() { return holding(shared_from_this(), transport_.keep_ready()); }

std::optional<core::Version> index_of(const http::Response& response) {
  return parse_integer<core::Version>(response.extension("x-nomad-index"));
}

}  // namespace detail

nomad::Client::Client(const boost::asio::any_io_executor& executor, Config config, Logger logger)
    : api_{std::make_shared<detail::NomadApi>(boost::asio::make_strand(executor), std::move(config),
                                              std::move(logger))} {}

boost::asio::any_io_executor nomad::Client::get_executor() const { return api_->executor(); }

}  // namespace leasehold
