#include "stores/kubernetes/rest/object_codec.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "support/strings.hpp"

#include <algorithm>
#include <utility>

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

SharedObject checked(SharedObject object, const Expected& expected) {
  expect_kind(object->json, expected.kind);
  check_object(object->json, expected);
  return object;
}

/// The type and the object of a watch event.
std::pair<std::string, SharedObject> split_event(std::string_view line, ObjectParser& parser) {
  // In the server's own layout the object can be cut out, and may then be known to the parser.
  constexpr std::string_view opening = R"({"type":"MODIFIED","object":)";
  if (line.starts_with(opening) && line.ends_with("}}")) {
    try {
      return {"MODIFIED", parser.parse(line.substr(opening.size(), line.size() - opening.size() - 1))};
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): more than the object follows, or it fails again below.
    }
  }
  Json event = parse_json(line);
  auto type = text_of(event, "type");
  return {std::move(type), share_object(event.is_object() ? std::move(event["object"]) : Json{})};
}

/// What is no object stays as it is.
Json without(const Json& object, Keys keys) {
  if (!object.is_object()) {
    return object;
  }
  Json rest = Json::object();
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    if (std::ranges::find(keys, key) == keys.end()) {
      rest.emplace(key, value);
    }
  }
  return rest;
}

}  // namespace

SharedObject decode_object(std::string_view text, const Expected& expected, ObjectParser& parser) {
  return checked(parser.parse(trim(text)), expected);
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

WatchEvent decode_watch_event(std::string_view line, const Expected& expected, ObjectParser& parser) {
  const auto [type, parsed] = split_event(line, parser);
  if (type == "BOOKMARK" || type == "ERROR") {
    return {.is_error = type == "ERROR"};
  }
  if (type != "ADDED" && type != "MODIFIED" && type != "DELETED") {
    throw Error{Errc::bad_reply, "JSON that is not a watch event"};
  }
  const Json& object = checked(parsed, expected)->json;
  JsonSnapshot snapshot{.missing_at = resource_version(object), .consecutive = true};
  auto name = name_of(object);
  if (type != "DELETED") {
    snapshot.record = parsed;
  }
  return {std::move(name), std::move(snapshot)};
}

template <class Object>
void keep_object(Object& record, const Json& object, Keys known) {
  record.uid = text_of(member(object, "metadata"), "uid");
  record.version = resource_version(object);
  Json rest = without(object, {"apiVersion", "kind", "metadata", "spec"});
  // The server keeps the first three for a write that leaves them out, and restore_object() puts the others back.
  rest["metadata"] = without(member(object, "metadata"),
                             {"managedFields", "creationTimestamp", "namespace", "name", "uid", "resourceVersion"});
  rest["spec"] = without(member(object, "spec"), known);
  record.rest = to_text(rest);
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

template void keep_object(core::Record&, const Json&, Keys);
template void keep_object(core::CandidateRecord&, const Json&, Keys);
template Json restore_object(const core::Record&, const std::string&, const Expected&);
template Json restore_object(const core::CandidateRecord&, const std::string&, const Expected&);

}  // namespace leasehold::detail
