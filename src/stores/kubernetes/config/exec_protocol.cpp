#include "stores/kubernetes/config/exec_protocol.hpp"

#include <leasehold/core/error.hpp>

#include "http/tls.hpp"
#include "support/json.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"
#include "support/text_file.hpp"

namespace leasehold::detail {
namespace {

[[noreturn]] void refuse(const std::string& what) { throw Error{Errc::credentials_unavailable, "printed " + what}; }

Json cluster_info(const Config& config, const ExecPlugin& plugin, std::string_view roots) {
  Json cluster = {
      {"server", config.server},
      {"config", plugin.cluster_config.empty() ? Json{} : Json::parse(plugin.cluster_config, nullptr, false)}};
  if (cluster["config"].is_discarded()) {
    cluster["config"] = nullptr;
  }
  const auto set_unless_empty = [&](const char* key, const std::string& value) {
    if (!value.empty()) {
      cluster[key] = value;
    }
  };
  set_unless_empty("tls-server-name", config.tls_server_name);
  set_unless_empty("certificate-authority-data", encode_base64(roots));
  set_unless_empty("proxy-url", config.proxy_url);
  if (config.insecure_skip_tls_verify) {
    cluster["insecure-skip-tls-verify"] = true;
  }
  return cluster;
}

}  // namespace

std::string_view to_string(ExecPlugin::ApiVersion version) {
  return version == ExecPlugin::ApiVersion::v1 ? "client.authentication.k8s.io/v1"
                                               : "client.authentication.k8s.io/v1beta1";
}

std::string encode_exec_info(const Config& config, const ExecPlugin& plugin, std::string_view roots, bool interactive) {
  Json spec = {{"interactive", interactive}};
  if (plugin.provide_cluster_info) {
    spec["cluster"] = cluster_info(config, plugin, roots);
  }
  return to_text({{"kind", "ExecCredential"}, {"apiVersion", to_string(plugin.api_version)}, {"spec", spec}});
}

ExecCredential decode_exec_credential(std::string_view output, ExecPlugin::ApiVersion version) {
  Json json;
  try {
    json = parse_json(decode_text(std::string{output}));
  } catch (const Error& error) {
    refuse(std::string{error.what()} + ". It must print one ExecCredential in JSON, and all else to standard error.");
  }
  if (const auto kind = text_of(json, "kind"); !kind.empty() && kind != "ExecCredential") {
    refuse("something that is not an ExecCredential. Check its arguments.");
  }
  if (text_of(json, "apiVersion") != to_string(version)) {
    refuse("another apiVersion than the " + std::string{to_string(version)} +
           " that the kubeconfig asks for. Upgrade the plugin, or change exec.apiVersion.");
  }

  const Json& status = member(json, "status");
  const std::string token{trim(text_of(status, "token"))};
  ExecCredential result{{token.empty() ? "" : "Bearer " + token, text_of(status, "clientCertificateData"),
                         text_of(status, "clientKeyData")}};
  if (!is_free_of_controls(token)) {
    refuse("a token with a control character in it.");
  }
  if (!result.credential.certificate.empty() || !result.credential.key.empty()) {
    try {
      http::check_key_pair(result.credential.certificate, result.credential.key, "a clientCertificateData that");
    } catch (const Error& error) {
      refuse(error.what());
    }
  } else if (token.empty()) {
    refuse("neither status.token nor status.clientCertificateData. Check that you are logged in.");
  }
  if (!member(status, "expirationTimestamp").is_null()) {
    result.expires = parse_time(text_of(status, "expirationTimestamp"));
    if (!result.expires) {
      refuse("an expirationTimestamp that is not an RFC 3339 time, such as 2030-01-31T12:00:00Z.");
    }
  }
  return result;
}

}  // namespace leasehold::detail
