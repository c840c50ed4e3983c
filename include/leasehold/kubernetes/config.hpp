#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/pem_source.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace leasehold {

/// A program that prints credentials, as a kubeconfig's `exec` describes it.
struct ExecPlugin {
  enum class ApiVersion : std::uint8_t { v1, v1beta1 };
  /// Whether it is given the terminal's standard input.
  enum class Interactive : std::uint8_t { never, if_available, always };

  ApiVersion api_version = ApiVersion::v1;
  /// A path, or a name to look up in PATH. No shell is involved.
  std::string command{};
  std::vector<std::string> arguments{};
  /// Added to this process's environment.
  std::vector<std::pair<std::string, std::string>> environment{};
  /// Shown if the command is not found.
  std::string install_hint{};
  Interactive interactive = Interactive::never;
  bool provide_cluster_info = false;
  /// JSON that is passed as `spec.cluster.config`, or empty.
  std::string cluster_config{};
  /// It is killed after this long.
  std::chrono::nanoseconds timeout = std::chrono::minutes{1};
};

/// Whom to act as. The other fields need `user`.
struct Impersonation {
  std::string user{};
  std::string uid{};
  std::vector<std::string> groups{};
  std::map<std::string, std::vector<std::string>> extra{};
};

/// How to reach a cluster. Get one from load_config(), or fill one in. A Client checks it.
struct Config {
  /// Such as `https://10.0.0.1:6443`, perhaps with a path prefix. Over plain http no credential is sent.
  std::string server{};
  /// The namespace of a Lease that names none.
  std::string namespace_name = "default";
  /// An `http`, `https` or `socks5` URL. If empty, HTTPS_PROXY, HTTP_PROXY and NO_PROXY decide.
  std::string proxy_url{};

  /// If empty, the system's roots are trusted.
  PemSource certificate_authority{};
  /// The name that the server's certificate must bear, if not the host's.
  std::string tls_server_name{};
  /// Lets anybody on the path pose as the server. It earns a warning.
  bool insecure_skip_tls_verify = false;

  std::string token{};
  /// Read again as it rotates. It wins over `token`, which covers for it while it is unreadable.
  std::filesystem::path token_file{};
  PemSource client_certificate{};
  PemSource client_key{};
  std::string username{};
  std::string password{};
  /// Run only if no other credential is set.
  std::optional<ExecPlugin> exec{};
  Impersonation impersonate{};

  /// Where these settings came from, for messages.
  std::string origin = "the configuration";
};

/// What kubectl takes as flags. Each may be left empty.
struct ConfigSource {
  std::filesystem::path kubeconfig{};
  std::string context{};
  std::string namespace_name{};
  /// Where a pod's service account is mounted.
  std::filesystem::path service_account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
};

/// Finds the cluster as kubectl does: in the given file, KUBECONFIG or ~/.kube/config, and failing those, the pod's.
///
/// Reads files and the environment, and sends nothing. Throws Error with Errc::invalid_config.
LEASEHOLD_API Config load_config(const ConfigSource& source = {});

}  // namespace leasehold
