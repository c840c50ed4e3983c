// Takes the place of kubeconfig.cpp in a build without yaml-cpp.

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "stores/kubernetes/config/kubeconfig.hpp"

namespace leasehold::detail {

// Passing over a file that kubectl would use could elect on another cluster than was meant.
std::variant<Config, NoCluster> read_kubeconfigs(const std::vector<std::filesystem::path>& files,
                                                 const std::string& /*context*/) {
  throw Error{Errc::invalid_config, "kubeconfig " + quote(files.front().string()) +
                                        " cannot be read, since leasehold was built with LEASEHOLD_KUBECONFIG=OFF. "
                                        "Rebuild with that option on, or run in a pod without the file."};
}

}  // namespace leasehold::detail
