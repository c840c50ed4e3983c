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
  /// A version of client.authentication.k8s.io.
  enum class ApiVersion : std::uint8_t {
    v1,      ///< The stable one.
    v1beta1  ///< For older plugins.
  };
  /// Whether it is given the terminal's standard input.
  enum class Interactive : std::uint8_t {
    never,         ///< It gets no input.
    if_available,  ///< It does if there is a terminal.
    always         ///< It does, and is not run without a terminal.
  };

  ApiVersion api_version = ApiVersion::v1;  ///< The one that the program speaks.
  /// A path, or a name to look up in PATH. No shell is involved.
  std::string command{};
  std::vector<std::string> arguments{};  ///< Passed as they are, after the command.
  /// Added to this process's environment.
  std::vector<std::pair<std::string, std::string>> environment{};
  /// Shown if the command is not found.
  std::string install_hint{};
  Interactive interactive = Interactive::never;  ///< For a program that may prompt.
  bool provide_cluster_info = false;             ///< Describe the cluster to it in KUBERNETES_EXEC_INFO.
  /// JSON that is passed as `spec.cluster.config`, or empty.
  std::string cluster_config{};
  /// It is killed after this long.
  std::chrono::nanoseconds timeout = std::chrono::minutes{1};
};

/// Whom to act as. The other fields need `user`.
struct Impersonation {
  std::string user{};                                       ///< If empty, nobody is impersonated.
  std::string uid{};                                        ///< Sent as Impersonate-Uid.
  std::vector<std::string> groups{};                        ///< Each is sent as Impersonate-Group.
  std::map<std::string, std::vector<std::string>> extra{};  ///< Sent as Impersonate-Extra-KEY.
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

  std::string token{};  ///< A bearer token.
  /// Read again as it rotates. It wins over `token`, which covers for it while it is unreadable.
  std::filesystem::path token_file{};
  PemSource client_certificate{};  ///< For mutual TLS, with `client_key`.
  PemSource client_key{};          ///< The private key of `client_certificate`.
  std::string username{};          ///< For HTTP basic authentication.
  std::string password{};          ///< Goes with `username`.
  /// Run only if no other credential is set.
  std::optional<ExecPlugin> exec{};
  Impersonation impersonate{};  ///< Needs the permission to impersonate.

  /// Where these settings came from, for messages.
  std::string origin = "the configuration";
};

/// What kubectl takes as flags. Each may be left empty.
struct ConfigSource {
  std::filesystem::path kubeconfig{};  ///< Read in place of KUBECONFIG and ~/.kube/config.
  std::string context{};               ///< Used in place of the current context.
  std::string namespace_name{};        ///< Wins over the context's or the pod's.
  /// Where a pod's service account is mounted.
  std::filesystem::path service_account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
};

/// Finds the cluster as kubectl does: in the given file, KUBECONFIG or ~/.kube/config, and failing those, the pod's.
///
/// Reads files and the environment, and sends nothing. Throws Error with Errc::invalid_config.
LEASEHOLD_API Config load_config(const ConfigSource& source = {});

}  // namespace leasehold
