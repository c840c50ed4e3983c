#include "stores/kubernetes/lease/lease_codec.hpp"

namespace leasehold::detail {
namespace {

void add_metadata(const Metadata& wanted, Overwrite overwrite, Json& metadata) {
  const auto add = [&](const char* field, const std::map<std::string, std::string>& entries) {
    for (const auto& [key, value] : entries) {
      if (overwrite == Overwrite::yes || !member(metadata, field).contains(key)) {
        metadata[field][key] = value;
      }
    }
  };
  add("labels", wanted.labels);
  add("annotations", wanted.annotations);
  // An owner would expose a Lease that has none to the garbage collector, which is not for a later holder to decide.
  if (overwrite == Overwrite::no && member(metadata, "ownerReferences").empty()) {
    return;
  }
  for (const OwnerReference& owner : wanted.owners) {
    if (!has_item(member(metadata, "ownerReferences"), "uid", owner.uid)) {
      metadata["ownerReferences"].push_back(
          {{"apiVersion", owner.api_version}, {"kind", owner.kind}, {"name", owner.name}, {"uid", owner.uid}});
    }
  }
}

/// Our claim takes these fields over, so another manager that has one has changed it since.
std::string foreign_manager_in(const Json& metadata) {
  for (const char* field : {"f:holderIdentity", "f:renewTime", "f:acquireTime"}) {
    for (const Json& entry : member(metadata, "managedFields")) {
      if (member(entry, "manager") != "leasehold" && member(member(entry, "fieldsV1"), "f:spec").contains(field)) {
        return text_of(entry, "manager");
      }
    }
  }
  return {};
}

}  // namespace

core::Record decode_lease(const Json& lease) {
  const Json& metadata = member(lease, "metadata");
  if (const Json &labels = member(metadata, "labels"), &owners = member(metadata, "ownerReferences");
      (!labels.is_null() && !labels.is_object()) || (!owners.is_null() && !owners.is_array())) {
    refuse_field("labels or ownerReferences");
  }
  core::Record record = decode_record(member(lease, "spec"), member(metadata, "annotations"));
  record.writer = foreign_manager_in(metadata);
  keep_object(record, lease,
              {"holderIdentity", "leaseDurationSeconds", "acquireTime", "renewTime", "leaseTransitions"});
  return record;
}

std::string encode_lease(const core::Record& record, const std::string& name, const Metadata& metadata,
                         Overwrite overwrite) {
  Json lease = restore_object(record, "v1", {"Lease", name});
  add_metadata(metadata, overwrite, lease["metadata"]);
  encode_record(record, lease["spec"], lease["metadata"]["annotations"]);
  return to_text(lease);
}

}  // namespace leasehold::detail
