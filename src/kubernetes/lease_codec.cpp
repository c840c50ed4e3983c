#include "kubernetes/lease_codec.hpp"

#include <utility>

namespace leasehold::detail {
namespace {

void add_metadata(const Metadata& wanted, Json& metadata) {
  for (const auto& [key, value] : wanted.labels) {
    metadata["labels"][key] = value;
  }
  for (const auto& [key, value] : wanted.annotations) {
    metadata["annotations"][key] = value;
  }
  for (const OwnerReference& owner : wanted.owners) {
    if (!has_item(member(metadata, "ownerReferences"), "uid", owner.uid)) {
      metadata["ownerReferences"].push_back(
          {{"apiVersion", owner.api_version}, {"kind", owner.kind}, {"name", owner.name}, {"uid", owner.uid}});
    }
  }
}

}  // namespace

core::Record decode_lease(Json lease) {
  const Json& metadata = member(lease, "metadata");
  if (const Json &labels = member(metadata, "labels"), &owners = member(metadata, "ownerReferences");
      (!labels.is_null() && !labels.is_object()) || (!owners.is_null() && !owners.is_array())) {
    refuse_field("labels or ownerReferences");
  }
  core::Record record = decode_record(member(lease, "spec"), member(metadata, "annotations"));
  if (Json& spec = lease["spec"]; spec.is_object()) {
    for (const char* known :
         {"holderIdentity", "leaseDurationSeconds", "acquireTime", "renewTime", "leaseTransitions"}) {
      spec.erase(known);
    }
  }
  keep_object(record, std::move(lease));
  return record;
}

std::string encode_lease(const core::Record& record, const std::string& name, const Metadata& metadata) {
  Json lease = restore_object(record, "v1", {"Lease", name});
  add_metadata(metadata, lease["metadata"]);
  encode_record(record, lease["spec"], lease["metadata"]["annotations"]);
  return to_text(lease);
}

}  // namespace leasehold::detail
