#pragma once

#include <leasehold/detail/export.hpp>

#include <map>
#include <string>
#include <vector>

namespace leasehold {

/// An object in the Lease's namespace, or of the whole cluster. Kubernetes deletes the Lease when its owners are gone.
struct OwnerReference {
  /// Such as "v1".
  std::string api_version{};
  /// Such as "Pod".
  std::string kind{};
  std::string name{};  ///< The owner's `metadata.name`.
  std::string uid{};   ///< The owner's `metadata.uid`, which must be that of the live object.

  /// Compares every field.
  bool operator==(const OwnerReference&) const = default;
};

/// What to put on a Lease beside its spec.
struct Metadata {
  std::map<std::string, std::string> labels{};  ///< What a selector can find the Lease by.
  /// Keys under `leasehold/` are reserved.
  std::map<std::string, std::string> annotations{};
  std::vector<OwnerReference> owners{};  ///< They should outlive every replica.

  /// Compares every field.
  bool operator==(const Metadata&) const = default;
};

/// Throws Error with Errc::invalid_options for what the server would refuse.
LEASEHOLD_API void validate(const Metadata& metadata);

}  // namespace leasehold
