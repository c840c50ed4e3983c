#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/kubernetes/config.hpp>

#include "stores/kubernetes/config/kubeconfig.hpp"
#include "support/strings.hpp"
#include "support/text_file.hpp"

#include <algorithm>

namespace leasehold {
namespace {

namespace fs = std::filesystem;
using detail::environment;

/// A file that cannot even be looked at counts as there, so that reading it reports the cause.
bool may_exist(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored).type() != fs::file_type::not_found;
}

struct Search {
  std::vector<fs::path> files;
  /// What to say if there are none.
  std::string why_none;
};

Search find_kubeconfigs(const ConfigSource& source) {
  const auto given = source.kubeconfig.empty() ? environment("KUBECONFIG") : source.kubeconfig.string();
  if (given.find('\n') != std::string::npos || given.starts_with('{')) {
    // Not quoted, since they hold credentials.
    throw Error{Errc::invalid_config,
                "a kubeconfig's contents were given where its path belongs. Save them, and name that file."};
  }
  if (!source.kubeconfig.empty()) {
    return {{source.kubeconfig}, ""};
  }
  Search search;
  if (given.empty()) {
    const auto home = fs::path{environment("HOME")} / ".kube/config";
    search.why_none = "KUBECONFIG is not set, and there is no " + quote(home.string()) + ". Name a kubeconfig.";
    if (may_exist(home)) {
      search.files.push_back(home);
    }
    return search;
  }
  search.why_none = "no file in KUBECONFIG, " + quote(given) + ", exists. Correct or unset it.";
  for (const fs::path file : detail::split(given, ':')) {
    if (!file.empty() && may_exist(file) && std::ranges::find(search.files, file) == search.files.end()) {
      search.files.push_back(file);
    }
  }
  return search;
}

bool is_in_pod() {
  return !environment("KUBERNETES_SERVICE_HOST").empty() && !environment("KUBERNETES_SERVICE_PORT").empty();
}

Config in_cluster(const fs::path& directory) {
  auto host = environment("KUBERNETES_SERVICE_HOST");
  if (host.find(':') != std::string::npos && !host.starts_with('[')) {
    host = "[" + host + "]";
  }
  return {.server = "https://" + host + ":" + environment("KUBERNETES_SERVICE_PORT"),
          .certificate_authority = {.file = may_exist(directory / "ca.crt") ? directory / "ca.crt" : ""},
          .token_file = directory / "token",
          .origin = "the pod's service account"};
}

std::string pod_namespace(const fs::path& directory) {
  auto name = environment("POD_NAMESPACE");
  if (name.empty() && may_exist(directory / "namespace")) {
    name = detail::trim(detail::read_text_file(directory / "namespace", "the pod's namespace"));
  }
  return name;
}

}  // namespace

Config load_config(const ConfigSource& source) {
  const auto search = find_kubeconfigs(source);
  if (search.files.empty() && !source.context.empty()) {
    throw Error{Errc::invalid_config, "there is no context " + quote(source.context) + ": " + search.why_none};
  }
  auto found = search.files.empty() ? detail::NoCluster{search.why_none}
                                    : detail::read_kubeconfigs(search.files, source.context);
  const auto& directory = source.service_account_directory;
  const bool has_service_account = is_in_pod() && may_exist(directory / "token");
  if (const auto* none = std::get_if<detail::NoCluster>(&found)) {
    if (!has_service_account) {
      throw Error{Errc::invalid_config,
                  "no cluster is configured: " + none->reason +
                      (is_in_pod() ? " In this pod, " + quote((directory / "token").string()) +
                                         " is missing too: set automountServiceAccountToken to true."
                                   : "")};
    }
    Config config = in_cluster(directory);
    config.namespace_name = none->namespace_name;
    found = std::move(config);
  }

  Config config = std::get<Config>(std::move(found));
  if (!source.namespace_name.empty()) {
    config.namespace_name = source.namespace_name;
  }
  if (config.namespace_name.empty() && has_service_account) {
    config.namespace_name = pod_namespace(directory);
  }
  if (config.namespace_name.empty()) {
    config.namespace_name = "default";
  }
  return config;
}

}  // namespace leasehold
