#include "kubernetes/lease_codec.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "support/json.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <array>
#include <limits>

namespace leasehold::detail {
namespace {

constexpr const char* mark_key = "leasehold/holder";

[[noreturn]] void refuse_field(std::string_view field) {
  throw Error{Errc::bad_reply, "a Lease with a malformed " + std::string{field}};
}

bool is_int32(const Json& value) {
  return value.is_number_unsigned() && value.get<std::uint64_t>() <= std::numeric_limits<std::int32_t>::max();
}

std::optional<std::string> string_field(const Json& spec, std::string_view key) {
  const Json& value = member(spec, key);
  if (!value.is_null() && !value.is_string()) {
    refuse_field(key);
  }
  return value.is_null() ? std::nullopt : std::optional{value.get<std::string>()};
}

std::optional<std::int32_t> count_field(const Json& spec, std::string_view key) {
  const Json& value = member(spec, key);
  if (!value.is_null() && !is_int32(value)) {
    refuse_field(key);
  }
  return value.is_null() ? std::nullopt : std::optional{value.get<std::int32_t>()};
}

std::optional<core::WallTime> time_field(const Json& spec, std::string_view key) {
  const auto text = string_field(spec, key);
  const auto time = text ? parse_time(*text) : std::nullopt;
  if (text && !time) {
    refuse_field(key);
  }
  return time;
}

core::Version version_of(const Json& object) {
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

/// A mark that cannot be read is there, but is nobody's.
core::Mark decode_mark(const std::string& text) {
  try {
    const Json mark = parse_json(text);
    const auto instance = parse_integer<std::uint64_t>(text_of(mark, "instance"), 16);
    const auto acquire_time = parse_time(text_of(mark, "acquireTime"));
    const Json& duration = member(mark, "leaseDurationSeconds");
    if (instance && acquire_time && is_int32(duration)) {
      return {*instance, std::chrono::seconds{duration.get<std::int32_t>()}, *acquire_time};
    }
    return {};
  } catch (const Error&) {
    return {};
  }
}

std::string encode_mark(const core::Mark& mark) {
  // As text, since many JSON readers round 64-bit numbers.
  std::array<char, 16> instance{};
  auto* const end = std::to_chars(instance.data(), instance.data() + instance.size(), mark.instance, 16).ptr;
  return to_text({{"instance", std::string{instance.data(), end}},
                  {"leaseDurationSeconds", mark.duration.count()},
                  {"acquireTime", format_time(mark.acquire_time)}});
}

void expect_kind(const Json& object, const std::string& kind) {
  if (text_of(object, "kind") != kind) {
    throw Error{Errc::bad_reply, "JSON that is not a " + kind};
  }
}

core::Record record_of(Json lease, std::string_view name) {
  const Json& metadata = member(lease, "metadata");
  const Json& annotations = member(metadata, "annotations");
  const Json& spec = member(lease, "spec");
  if (text_of(metadata, "name") != name) {
    refuse_field("name");
  }
  if (text_of(metadata, "uid").empty()) {
    refuse_field("uid");
  }
  if (!(spec.is_object() || spec.is_null()) || !(annotations.is_object() || annotations.is_null())) {
    refuse_field("spec or annotations");
  }

  core::Record record{.uid = text_of(metadata, "uid"), .version = version_of(lease)};
  record.spec = {.holder = string_field(spec, "holderIdentity").value_or(""),
                 .acquire_time = time_field(spec, "acquireTime"),
                 .renew_time = time_field(spec, "renewTime"),
                 .transitions = count_field(spec, "leaseTransitions"),
                 .strategy = string_field(spec, "strategy"),
                 .preferred_holder = string_field(spec, "preferredHolder")};
  if (const auto seconds = count_field(spec, "leaseDurationSeconds").value_or(0); seconds > 0) {
    record.spec.duration = std::chrono::seconds{seconds};
  }
  if (annotations.contains(mark_key)) {
    record.mark = decode_mark(text_of(annotations, mark_key));
  }
  // The server keeps these for a write that leaves them out, and they are most of the object.
  lease["metadata"].erase("managedFields");
  record.rest = to_text(lease);
  return record;
}

template <class Value, class Encode = std::identity>
void set_or_erase(Json& object, const char* key, const std::optional<Value>& value, Encode encode = {}) {
  if (value) {
    object[key] = encode(*value);
  } else if (object.is_object()) {
    object.erase(key);
  }
}

}  // namespace

core::Record decode_lease(std::string_view text, std::string_view name) {
  Json lease = parse_json(text);
  expect_kind(lease, "Lease");
  return record_of(std::move(lease), name);
}

core::Snapshot decode_lease_list(std::string_view text, std::string_view name) {
  const Json list = parse_json(text);
  expect_kind(list, "LeaseList");
  core::Snapshot snapshot{.missing_at = version_of(list)};
  const Json& items = member(list, "items");
  if (!items.is_null() && (!items.is_array() || items.size() > 1)) {
    throw Error{Errc::bad_reply, "a list that ignores the field selector"};
  }
  for (const Json& item : items) {
    snapshot.record = record_of(item, name);
  }
  return snapshot;
}

WatchEvent decode_watch_event(std::string_view line, std::string_view name) {
  const Json event = parse_json(line);
  const auto type = text_of(event, "type");
  if (type == "BOOKMARK" || type == "ERROR") {
    return {.is_error = type == "ERROR"};
  }
  if (type != "ADDED" && type != "MODIFIED" && type != "DELETED") {
    throw Error{Errc::bad_reply, "JSON that is not a watch event"};
  }
  expect_kind(member(event, "object"), "Lease");
  auto record = record_of(member(event, "object"), name);
  return {type == "DELETED" ? core::Snapshot{.missing_at = record.version} : core::Snapshot{std::move(record)}};
}

std::string encode_lease(const core::Record& record, std::string_view name) {
  Json lease = record.rest.empty() ? Json::object() : parse_json(record.rest);
  lease["apiVersion"] = "coordination.k8s.io/v1";
  lease["kind"] = "Lease";

  Json& metadata = lease["metadata"];
  metadata["name"] = name;
  set_or_erase(metadata, "uid", record.uid.empty() ? std::nullopt : std::optional{record.uid});
  set_or_erase(metadata, "resourceVersion",
               record.version == 0 ? std::nullopt : std::optional{std::to_string(record.version)});
  set_or_erase(metadata["annotations"], mark_key, record.mark, encode_mark);

  Json& spec = lease["spec"];
  // Present even when empty: the server's election controller crashes on a Lease without it.
  spec["holderIdentity"] = record.spec.holder;
  set_or_erase(spec, "leaseDurationSeconds", record.spec.duration, [](auto duration) { return duration.count(); });
  set_or_erase(spec, "acquireTime", record.spec.acquire_time, format_time);
  set_or_erase(spec, "renewTime", record.spec.renew_time, format_time);
  set_or_erase(spec, "leaseTransitions", record.spec.transitions);
  set_or_erase(spec, "strategy", record.spec.strategy);
  set_or_erase(spec, "preferredHolder", record.spec.preferred_holder);
  return to_text(lease);
}

}  // namespace leasehold::detail
