#include "stores/kubernetes/config/kubeconfig.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "stores/kubernetes/config/exec_protocol.hpp"
#include "stores/kubernetes/config/yaml_value.hpp"
#include "support/strings.hpp"

#include <map>

namespace leasehold::detail {
namespace {

using Entries = std::map<std::string, YamlValue>;

/// For each name, the first file that has it wins with its whole entry.
struct Merged {
  Entries clusters;
  Entries users;
  Entries contexts;
  std::string current_context;
};

/// Reads a list of `{name, <kind>}`.
Entries named_entries(const YamlValue& list, const std::string& kind) {
  Entries entries;
  for (const auto& item : list.items()) {
    if (!item.is_null() && !entries.emplace(item["name"].text(), item[kind]).second) {
      item.refuse("repeats the name " + quote(item["name"].text()) + ". Rename or remove one of the two.");
    }
  }
  return entries;
}

Merged merge(const std::vector<std::filesystem::path>& files) {
  Merged merged;
  for (const auto& file : files) {
    const auto root = YamlValue::load(file);
    for (const auto& [field, expected] : {std::pair{"apiVersion", "v1"}, std::pair{"kind", "Config"}}) {
      if (const auto value = root[field].text(); !value.empty() && value != expected) {
        root[field].refuse("must be " + std::string{expected} + ". Check that the file is a kubeconfig.");
      }
    }
    merged.clusters.merge(named_entries(root["clusters"], "cluster"));
    merged.users.merge(named_entries(root["users"], "user"));
    merged.contexts.merge(named_entries(root["contexts"], "context"));
    if (merged.current_context.empty()) {
      merged.current_context = root["current-context"].text();
    }
  }
  return merged;
}

/// Absolute, so that the file can be read again after a change of directory.
std::filesystem::path path_of(const YamlValue& value) {
  const auto text = value.text();
  return text.empty() ? std::filesystem::path{}
                      : (std::filesystem::absolute(value.file()).parent_path() / text).lexically_normal();
}

void refuse_if_redacted(const YamlValue& value) {
  if (const auto text = value.text(); text == "DATA+OMITTED" || text == "REDACTED") {
    value.refuse("is a placeholder. Write the file again with `kubectl config view --raw`.");
  }
}

PemSource pem_of(const YamlValue& entry, const std::string& field) {
  const auto data = entry[field + "-data"];
  refuse_if_redacted(data);
  const auto text = decode_base64(data.text());
  if (!text) {
    data.refuse("is not base64, or is cut short. Fill it with the output of `base64 -w0 FILE`.");
  }
  return {path_of(entry[field]), *text};
}

std::vector<std::string> texts_of(const YamlValue& list) {
  std::vector<std::string> texts;
  for (const auto& item : list.items()) {
    texts.push_back(item.text());
  }
  return texts;
}

ExecPlugin::ApiVersion api_version_of(const YamlValue& value) {
  for (const auto version : {ExecPlugin::ApiVersion::v1, ExecPlugin::ApiVersion::v1beta1}) {
    if (value.text() == to_string(version)) {
      return version;
    }
  }
  value.refuse("must be client.authentication.k8s.io/v1 or /v1beta1. Have an up-to-date tool write the file again.");
}

ExecPlugin::Interactive interactive_of(const YamlValue& value, ExecPlugin::ApiVersion version) {
  const auto mode = value.text();
  if (mode == "IfAvailable" || (mode.empty() && version == ExecPlugin::ApiVersion::v1beta1)) {
    return ExecPlugin::Interactive::if_available;
  }
  if (mode != "Never" && mode != "Always") {
    value.refuse("must be set to Never, IfAvailable or Always.");
  }
  return mode == "Never" ? ExecPlugin::Interactive::never : ExecPlugin::Interactive::always;
}

ExecPlugin exec_of(const YamlValue& exec, const YamlValue& cluster) {
  ExecPlugin plugin;
  plugin.api_version = api_version_of(exec["apiVersion"]);
  plugin.command = exec["command"].text();
  if (plugin.command.find('/') != std::string::npos) {
    plugin.command = path_of(exec["command"]).string();
  }
  plugin.arguments = texts_of(exec["args"]);
  for (const auto& variable : exec["env"].items()) {
    if (variable["name"].text().empty()) {
      variable.refuse("has no name. Give it `name` and `value`.");
    }
    plugin.environment.emplace_back(variable["name"].text(), variable["value"].text());
  }
  plugin.install_hint = exec["installHint"].text();
  plugin.interactive = interactive_of(exec["interactiveMode"], plugin.api_version);
  plugin.provide_cluster_info = exec["provideClusterInfo"].flag();
  const auto extensions = named_entries(cluster["extensions"], "extension");
  if (const auto found = extensions.find("client.authentication.k8s.io/exec"); found != extensions.end()) {
    plugin.cluster_config = found->second.to_json();
  }
  return plugin;
}

void read_cluster(const YamlValue& cluster, Config& config) {
  config.server = cluster["server"].text();
  config.proxy_url = cluster["proxy-url"].text();
  config.certificate_authority = pem_of(cluster, "certificate-authority");
  config.tls_server_name = cluster["tls-server-name"].text();
  config.insecure_skip_tls_verify = cluster["insecure-skip-tls-verify"].flag();
}

/// As in kubectl, any other credential for the same header wins over the provider's.
void read_auth_provider(const YamlValue& provider, Config& config) {
  if (provider["name"].text() != "oidc") {
    provider.refuse(
        "is supported only for oidc, as in kubectl. Use an exec plugin: gke-gcloud-auth-plugin for gcp, or kubelogin "
        "for azure.");
  }
  if (config.exec) {
    provider.refuse("is set together with exec. Remove one.");
  }
  if (!config.token.empty() || !config.token_file.empty() || !config.username.empty()) {
    return;
  }
  const auto token = provider["config"]["id-token"];
  refuse_if_redacted(token);
  config.token = trim(token.text());
  if (config.token.empty()) {
    token.refuse(
        "is not set. Make any request with kubectl, which fetches one if there is a refresh-token, or use an exec "
        "plugin such as kubectl oidc-login.");
  }
}

void read_user(const YamlValue& user, const YamlValue& cluster, Config& config) {
  refuse_if_redacted(user["token"]);
  config.token = trim(user["token"].text());
  config.token_file = path_of(user["tokenFile"]);
  config.client_certificate = pem_of(user, "client-certificate");
  config.client_key = pem_of(user, "client-key");
  config.username = user["username"].text();
  config.password = user["password"].text();
  config.impersonate = {user["as"].text(), user["as-uid"].text(), texts_of(user["as-groups"])};
  for (const auto& [key, values] : user["as-user-extra"].members()) {
    config.impersonate.extra[key] = texts_of(values);
  }
  if (!user["exec"].is_null()) {
    config.exec = exec_of(user["exec"], cluster);
  }
  if (!user["auth-provider"].is_null()) {
    read_auth_provider(user["auth-provider"], config);
  }
}

std::string names_in(const Entries& entries) {
  constexpr std::size_t most_named = 8;
  std::string names;
  std::size_t count = 0;
  for (const auto& [name, entry] : entries) {
    if (++count <= most_named) {
      names += (names.empty() ? "" : ", ") + quote(name);
    }
  }
  return entries.empty() ? "none" : names + (count > most_named ? " and more" : "");
}

}  // namespace

std::variant<Config, NoCluster> read_kubeconfigs(const std::vector<std::filesystem::path>& files,
                                                 const std::string& context) {
  const Merged merged = merge(files);
  const auto where = "kubeconfig " + quote(files.front().string()) + (files.size() > 1 ? " (merged with others)" : "");
  const auto name = context.empty() ? merged.current_context : context;
  const auto chosen = merged.contexts.find(name);
  if (chosen == merged.contexts.end() && !name.empty()) {
    throw Error{Errc::invalid_config, where + " has no context " + quote(name) + ". Choose another; it has " +
                                          names_in(merged.contexts) + "."};
  }
  // To kubectl an empty name is a name like any other, and a context that is not there has only empty names.
  const auto field = [&](const char* key) { return chosen == merged.contexts.end() ? "" : chosen->second[key].text(); };
  if (chosen == merged.contexts.end() && !merged.clusters.contains("")) {
    return NoCluster{where + " has no current-context. Set one, or choose a context; it has " +
                     names_in(merged.contexts) + "."};
  }

  Config config;
  config.namespace_name = field("namespace");
  const auto cluster_name = field("cluster");
  const auto cluster = merged.clusters.find(cluster_name);
  if (cluster == merged.clusters.end()) {
    return NoCluster{where + " has no cluster " + quote(cluster_name) + ", which its context " + quote(name) +
                         " names. Add it, or choose another context.",
                     config.namespace_name};
  }
  read_cluster(cluster->second, config);
  config.origin = "kubeconfig " + quote(cluster->second.file().string());
  // As in client-go, a context whose user is missing goes anonymous.
  if (const auto user = merged.users.find(field("user")); user != merged.users.end()) {
    read_user(user->second, cluster->second, config);
    if (user->second.file() != cluster->second.file()) {
      config.origin += " (user from " + quote(user->second.file().string()) + ")";
    }
  }
  config.origin += ", context " + quote(name);
  return config;
}

}  // namespace leasehold::detail
