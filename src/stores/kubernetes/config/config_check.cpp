#include "stores/kubernetes/config/config_check.hpp"

#include <leasehold/core/error.hpp>

#include "http/url.hpp"
#include "support/logging.hpp"
#include "support/strings.hpp"

#include <algorithm>

namespace leasehold::detail {
namespace {

void require(const Config& config, bool holds, const std::string& diagnostic) {
  if (!holds) {
    throw Error{Errc::invalid_config, config.origin + ": " + diagnostic};
  }
}

void check_tls(const Config& config) {
  const auto check_one_source = [&](const PemSource& source, const std::string& field) {
    require(config, source.file.empty() || source.text.empty(),
            "both " + field + " and " + field + "-data are set. Remove one.");
  };
  check_one_source(config.certificate_authority, "certificate-authority");
  check_one_source(config.client_certificate, "client-certificate");
  check_one_source(config.client_key, "client-key");
  require(config, config.client_certificate.empty() || !config.client_key.empty(),
          "client-certificate is set without client-key. Add the key.");
  require(config, !config.insecure_skip_tls_verify || config.certificate_authority.empty(),
          "both insecure-skip-tls-verify and certificate-authority are set. Remove insecure-skip-tls-verify.");
  require(config, config.tls_server_name.size() <= 253 && is_free_of_controls(config.tls_server_name),
          "tls-server-name is not a host name. Set it to a name or an address that the server's certificate lists.");
}

void check_user(const Config& config) {
  require(config, is_free_of_controls(trim(config.token)),
          "token holds a line break or another control character. Put it on one line.");
  require(config, config.token.empty() || (config.username.empty() && config.password.empty()),
          "both token and username are set. Remove one.");

  const Impersonation& as = config.impersonate;
  require(config, !as.user.empty() || (as.uid.empty() && as.groups.empty() && as.extra.empty()),
          "as-uid, as-groups and as-user-extra need `as`. Name the user to act as.");
  const auto all_plain = [](const std::vector<std::string>& texts) {
    return std::ranges::all_of(texts, is_free_of_controls);
  };
  require(config,
          all_plain({as.user, as.uid}) && all_plain(as.groups) &&
              std::ranges::all_of(as.extra, [&](const auto& entry) { return all_plain(entry.second); }),
          "as, as-uid, as-groups or as-user-extra holds a control character. Remove it.");

  if (config.exec) {
    require(config, !config.exec->command.empty(), "exec has no command. Name the program to run.");
    require(config, config.exec->timeout.count() > 0, "the exec plugin's timeout must be above zero.");
  }
}

}  // namespace

Config checked(Config config, const Logger& logger) {
  require(config, !config.server.empty(), "server is empty. Set it to the API server's URL.");
  const auto server = http::parse_url(config.server, config.origin + ": server");
  require(config, server.scheme != http::Url::Scheme::socks5, "server must begin with https:// or http://.");
  require(config, server.path.empty() || config.server.find("://") != std::string::npos,
          "server has a path but no scheme. Begin it with https://.");
  require(config, server.user_info.empty(), "server holds a user name. Move it to the user's username and password.");
  if (!config.proxy_url.empty()) {
    http::parse_url(config.proxy_url, config.origin + ": proxy-url");
  }
  check_tls(config);
  check_user(config);

  const bool has_stored = !config.token.empty() || !config.token_file.empty() || !config.username.empty() ||
                          !config.client_certificate.empty();
  if (server.scheme == http::Url::Scheme::http) {
    if (has_stored || config.exec) {
      log(logger, LogLevel::warning,
          "no credential is sent to " + server.host_and_port() + ", which is plain http. Begin server with https://.");
    }
    return {.server = config.server,
            .namespace_name = config.namespace_name,
            .proxy_url = config.proxy_url,
            .impersonate = config.impersonate,
            .origin = config.origin};
  }
  if (config.insecure_skip_tls_verify) {
    log(logger, LogLevel::warning,
        "insecure-skip-tls-verify is set, so anybody on the way to " + server.host_and_port() +
            " can pose as the server and take the credentials. Set certificate-authority instead.");
  }
  if (has_stored) {
    config.exec.reset();
  }
  return config;
}

}  // namespace leasehold::detail
