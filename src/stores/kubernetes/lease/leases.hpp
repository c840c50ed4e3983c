#pragma once

#include <leasehold/lock.hpp>

#include "stores/kubernetes/lease/lease_codec.hpp"
#include "stores/kubernetes/rest/object_client.hpp"
#include "stores/kubernetes/rest/object_names.hpp"

#include <string>
#include <utility>

namespace leasehold::detail {

/// The Lease `name`, or with none, all Leases. An empty namespace is the client's. Throws Error for a bad namespace.
inline ObjectClient leases_of(const Client& client, const std::string& namespace_name, std::string name) {
  const auto& chosen = namespace_name.empty() ? client.namespace_name() : namespace_name;
  check_namespace_name(chosen);
  return {Api::of(client), "v1", chosen, {"Lease", std::move(name)}};
}

inline JsonHandler as_lease(Lock::Handler handler) {
  const auto decode = [](ParsedObject& object) {
    return object.lease ? *object.lease : object.lease.emplace(decode_lease(object.json));
  };
  return decoding<core::Record>(decode, std::move(handler));
}

}  // namespace leasehold::detail
