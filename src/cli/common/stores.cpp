#include "common/stores.hpp"

#include <leasehold/core/text.hpp>
#include <leasehold/features.hpp>
#include <leasehold/file/store.hpp>
#include <leasehold/kubernetes/store.hpp>

#if LEASEHOLD_HAS_NOMAD
#include <leasehold/nomad/store.hpp>
#endif

namespace leasehold::cli {

StoreSource chosen_store(const CommonFlags& common, const LeaseOptions& options) {
#if LEASEHOLD_HAS_NOMAD
  if (common.backend == Backend::nomad) {
    return nomad_store(nomad::load_config({common.source.namespace_name}));
  }
#endif
  return common.directory ? file_store(*common.directory) : kubernetes_store(load_config(common.source), options);
}

StoreSource existing_store(const CommonFlags& common) {
  if (common.directory && !std::filesystem::exists(*common.directory)) {
    throw Error{Errc::invalid_config,
                "there is no directory " + quote(*common.directory) + ". Give the replicas' own."};
  }
  return chosen_store(common);
}

}  // namespace leasehold::cli
