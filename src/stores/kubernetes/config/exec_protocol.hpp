#pragma once

#include <leasehold/core/time.hpp>
#include <leasehold/kubernetes/config.hpp>

#include "http/credential.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail {

std::string_view to_string(ExecPlugin::ApiVersion version);

/// The value of KUBERNETES_EXEC_INFO. `roots` is the cluster's CA in PEM.
std::string encode_exec_info(const Config& config, const ExecPlugin& plugin, std::string_view roots, bool interactive);

struct ExecCredential {
  Credential credential{};
  /// If empty, it is good until the server refuses it.
  std::optional<core::WallTime> expires{};
};

/// Throws Error with Errc::credentials_unavailable, whose message completes "the plugin ..." and never repeats
/// the output.
ExecCredential decode_exec_credential(std::string_view output, ExecPlugin::ApiVersion version);

}  // namespace leasehold::detail
