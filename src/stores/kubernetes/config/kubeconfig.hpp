#pragma once

#include <leasehold/kubernetes/config.hpp>

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace leasehold::detail {

/// Why a set of kubeconfigs, though well formed, leads to no cluster.
struct NoCluster {
  std::string reason{};
  /// The namespace of the chosen context, if there is one.
  std::string namespace_name{};
};

/// Merges existing files as kubectl does, and reads `context`, or the current one if that is empty.
///
/// The namespace is left empty if the context names none. Throws Error with Errc::invalid_config.
std::variant<Config, NoCluster> read_kubeconfigs(const std::vector<std::filesystem::path>& files,
                                                 const std::string& context);

}  // namespace leasehold::detail
