#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/pem_source.hpp>

#include <filesystem>
#include <string>

/// Leases that are kept in Nomad Variables.
namespace leasehold::nomad {

/// How to reach Nomad. Get one from load_config(), or fill one in. A Client checks it.
struct Config {
  /// An `http://` or `https://` URL, or `unix://` and the absolute path of a socket.
  std::string address = "http://127.0.0.1:4646";
  std::string namespace_name = "default";  ///< The namespace that holds the Variables.
  /// If empty, the agent's own. Each region has its own Variables, and so its own leader.
  std::string region{};

  std::string token{};  ///< An ACL token's secret, or a workload identity.
  /// Read again as it rotates. It wins over `token`, which covers for it while it is unreadable.
  std::filesystem::path token_file{};

  /// If empty, the system's roots are trusted.
  PemSource certificate_authority{};
  PemSource client_certificate{};  ///< For mutual TLS, with `client_key`.
  PemSource client_key{};          ///< The private key of `client_certificate`.
  /// The name that the server's certificate must bear, if not the host's, such as `server.global.nomad`.
  std::string tls_server_name{};
  /// Lets anybody on the path pose as the server. It earns a warning.
  bool insecure_skip_tls_verify = false;
  /// `user` or `user:password`, for a proxy before Nomad that asks for HTTP basic authentication.
  std::string http_auth{};
};

/// What the `nomad` command takes as flags, over its environment. Each may be left empty.
struct ConfigSource {
  std::string namespace_name{};  ///< Wins over NOMAD_NAMESPACE.
};

/// Reads the NOMAD_ variables that the `nomad` command reads. Inside a task with no NOMAD_ADDR, it finds the Task
/// API's socket and the workload's token.
///
/// Sends nothing. Throws Error with Errc::invalid_config.
LEASEHOLD_API Config load_config(const ConfigSource& source = {});

}  // namespace leasehold::nomad
