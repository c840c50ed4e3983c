#include "stores/kubernetes/rest/object_codec.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "support/strings.hpp"

namespace leasehold::detail {
namespace {

core::Version resource_version(const Json& object) {
  const auto text = text_of(member(object, "metadata"), "resourceVersion");
  if (text.empty()) {
    refuse_field("resourceVersion");
  }
  const auto version = parse_integer<core::Version>(text).value_or(0);
  if (version == 0) {
    throw Error{Errc::unsupported_server, "the resourceVersion " + quote(text) +
                                              ", which is not a 64-bit number and so cannot be a fencing token"};
  }
  return version;
}

void expect_kind(const Json& object, const std::string& kind) {
  if (text_of(object, "kind") != kind) {
    throw Error{Errc::bad_reply, "JSON that is not a " + kind};
  }
}

/// The items of a list have no kind, so that is checked apart.
void check_object(const Json& object, const Expected& expected) {
  const Json& metadata = member(object, "metadata");
  if (const auto name = name_of(object); name.empty() || (!expected.name.empty() && name != expected.name)) {
    refuse_field("name");
  }
  if (text_of(metadata, "uid").empty()) {
    refuse_field("uid");
  }
  for (const Json* part : {&member(object, "spec"), &member(metadata, "annotations")}) {
    if (!part->is_object() && !part->is_null()) {
      refuse_field("spec or annotations");
    }
  }
}

}  // namespace

Json decode_object(std::string_view text, const Expected& expected) {
  Json object = parse_json(text);
  expect_kind(object, expected.kind);
  check_object(object, expected);
  return object;
}

Page decode_list(std::string_view text, const Expected& expected) {
  Json list = parse_json(text);
  expect_kind(list, expected.kind + "List");
  Page page{.version = resource_version(list), .next = text_of(member(list, "metadata"), "continue")};
  Json& items = list["items"];
  if (!items.is_null() && (!items.is_array() || (!expected.name.empty() && items.size() > 1))) {
    throw Error{Errc::bad_reply, "a list that ignores the field selector"};
  }
  for (Json& item : items) {
    check_object(item, expected);
    page.items.push_back(std::move(item));
  }
  return page;
}

std::string name_of(const Json& object) { return text_of(member(object, "metadata"), "name"); }

WatchEvent decode_watch_event(std::string_view line, const Expected& expected) {
  Json event = parse_json(line);
  const auto type = text_of(event, "type");
  if (type == "BOOKMARK" || type == "ERROR") {
    return {.is_error = type == "ERROR"};
  }
  if (type != "ADDED" && type != "MODIFIED" && type != "DELETED") {
    throw Error{Errc::bad_reply, "JSON that is not a watch event"};
  }
  Json& object = event["object"];
  expect_kind(object, expected.kind);
  check_object(object, expected);
  JsonSnapshot snapshot{.missing_at = resource_version(object), .consecutive = true};
  auto name = name_of(object);
  if (type != "DELETED") {
    snapshot.record.emplace(std::move(object));
  }
  return {std::move(name), std::move(snapshot)};
}

template <class Object>
void keep_object(Object& record, Json object) {
  record.uid = text_of(member(object, "metadata"), "uid");
  record.version = resource_version(object);
  // The server keeps the first three for a write that leaves them out, and restore_object() puts the others back.
  for (const char* key : {"managedFields", "creationTimestamp", "namespace", "name", "uid", "resourceVersion"}) {
    object["metadata"].erase(key);
  }
  object.erase("apiVersion");
  object.erase("kind");
  record.rest = to_text(object);
}

template <class Object>
Json restore_object(const Object& record, const std::string& api_version, const Expected& expected) {
  Json object = record.rest.empty() ? Json::object() : parse_json(record.rest);
  object["apiVersion"] = "coordination.k8s.io/" + api_version;
  object["kind"] = expected.kind;
  Json& metadata = object["metadata"];
  metadata["name"] = expected.name;
  set_or_erase(metadata, "uid", record.uid.empty() ? std::nullopt : std::optional{record.uid});
  set_or_erase(metadata, "resourceVersion",
               record.version == 0 ? std::nullopt : std::optional{std::to_string(record.version)});
  return object;
}

template void keep_object(core::Record&, Json);
template void keep_object(core::CandidateRecord&, Json);
template Json restore_object(const core::Record&, const std::string&, const Expected&);
template Json restore_object(const core::CandidateRecord&, const std::string&, const Expected&);

}  // namespace leasehold::detail
