#include "stores/common/record_codec.hpp"

#include <leasehold/core/error.hpp>

#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <limits>

namespace leasehold::detail {
namespace {

// docs/protocol.md describes these.
constexpr const char* mark_key = "leasehold/holder";
constexpr const char* successor_key = "leasehold/successor";
constexpr const char* step_down_key = "leasehold/step-down";

constexpr std::string_view note_prefix = "leasehold/";

/// All other keys under the prefix are notes. The last two are for a store that keeps the spec among them.
bool is_note(std::string_view key) {
  return key.starts_with(note_prefix) && key != mark_key && key != successor_key && key != step_down_key &&
         key != "leasehold/spec" && key != "leasehold/format";
}

std::map<std::string, std::string> notes_in(const Json& annotations) {
  std::map<std::string, std::string> notes;
  for (const auto& [key, value] : annotations.items()) {
    if (is_note(key) && value.is_string()) {
      notes.emplace(key.substr(note_prefix.size()), value.get<std::string>());
    }
  }
  return notes;
}

std::optional<std::int32_t> count_in(const Json& value) {
  const bool fits =
      value.is_number_unsigned() && value.get<std::uint64_t>() <= std::numeric_limits<std::int32_t>::max();
  return fits ? std::optional{value.get<std::int32_t>()} : std::nullopt;
}

std::optional<std::int32_t> count_field(const Json& spec, std::string_view key) {
  const Json& value = member(spec, key);
  if (!value.is_null() && !count_in(value)) {
    refuse_field(key);
  }
  return count_in(value);
}

/// Null if the annotation is missing or is not JSON.
Json annotation(const Json& annotations, const char* key) {
  try {
    return annotations.contains(key) ? parse_json(text_of(annotations, key)) : Json{};
  } catch (const Error&) {
    return {};
  }
}

/// It is text, since many JSON readers round 64-bit numbers.
std::optional<std::uint64_t> instance_in(const Json& object) {
  return parse_integer<std::uint64_t>(text_of(object, "instance"), 16);
}

/// One that cannot be read counts as absent, which leaves the long duration to be waited out.
std::optional<core::RideOutMark> ride_out_in(const Json& stated) {
  const auto milliseconds = count_in(member(stated, "leaseDurationMilliseconds")).value_or(0);
  if (milliseconds == 0 || !member(stated, "deputies").is_array()) {
    return std::nullopt;
  }
  core::RideOutMark ride_out{std::chrono::milliseconds{milliseconds}, text_of(stated, "key")};
  for (const Json& deputy : member(stated, "deputies")) {
    const auto instance = instance_in(deputy);
    if (!instance) {
      return std::nullopt;
    }
    ride_out.deputies.push_back(*instance);
  }
  return ride_out;
}

/// A mark that cannot be read is there, but is nobody's.
std::optional<core::Mark> mark_in(const Json& annotations) {
  const Json mark = annotation(annotations, mark_key);
  const auto instance = instance_in(mark);
  const auto acquire_time = parse_time(text_of(mark, "acquireTime"));
  const auto seconds = count_in(member(mark, "leaseDurationSeconds"));
  if (instance && acquire_time && seconds) {
    return core::Mark{*instance,
                      std::chrono::seconds{*seconds},
                      *acquire_time,
                      count_in(member(mark, "priority")).value_or(0),
                      member(mark, "coordinated") == true,
                      text_of(mark, "value"),
                      ride_out_in(member(mark, "rideOut"))};
  }
  return annotations.contains(mark_key) ? std::optional{core::Mark{}} : std::nullopt;
}

std::string encode_mark(const core::Mark& mark) {
  Json fields{{"instance", to_hex(mark.instance)},
              {"leaseDurationSeconds", mark.duration.count()},
              {"acquireTime", format_time(mark.acquire_time)},
              {"priority", mark.priority},
              {"coordinated", mark.coordinated}};
  if (!mark.value.empty()) {
    fields["value"] = mark.value;
  }
  if (mark.ride_out) {
    Json& stated = fields["rideOut"];
    stated["leaseDurationMilliseconds"] = mark.ride_out->lease_duration.count();
    stated["key"] = mark.ride_out->key;
    Json& deputies = stated["deputies"] = Json::array();
    for (const std::uint64_t instance : mark.ride_out->deputies) {
      deputies.emplace_back()["instance"] = to_hex(instance);
    }
  }
  return to_text(fields);
}

std::optional<core::Successor> successor_in(const Json& annotations) {
  const Json entry = annotation(annotations, successor_key);
  core::Successor successor{text_of(entry, "identity"), count_in(member(entry, "priority")).value_or(0),
                            instance_in(entry).value_or(0), count_in(member(entry, "passedOver")).value_or(0)};
  return successor.identity.empty() ? std::nullopt : std::optional{std::move(successor)};
}

std::string encode_successor(const core::Successor& successor) {
  Json fields{
      {"identity", successor.identity}, {"priority", successor.priority}, {"instance", to_hex(successor.instance)}};
  if (successor.passed_over > 0) {
    fields["passedOver"] = successor.passed_over;
  }
  return to_text(fields);
}

std::optional<core::WallTime> step_down_in(const Json& annotations) {
  return parse_time(text_of(annotation(annotations, step_down_key), "acquireTime"));
}

std::string encode_step_down(core::WallTime time) { return to_text({{"acquireTime", format_time(time)}}); }

/// One that we do not change keeps its text, and with it the fields that a later release has added.
template <class Value, class Decode, class Encode>
void update_annotation(Json& annotations, const char* key, const std::optional<Value>& value, Decode decode,
                       Encode encode) {
  if (decode(annotations) != value) {
    set_or_erase(annotations, key, value, encode);
  }
}

}  // namespace

void refuse_field(std::string_view field) {
  throw Error{Errc::bad_reply, "an object with a malformed " + std::string{field}};
}

std::optional<std::string> string_field(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  if (!value.is_null() && !value.is_string()) {
    refuse_field(key);
  }
  return value.is_null() ? std::nullopt : std::optional{value.get<std::string>()};
}

std::optional<core::WallTime> time_field(const Json& object, std::string_view key) {
  const auto text = string_field(object, key);
  const auto time = text ? parse_time(*text) : std::nullopt;
  if (text && !time) {
    refuse_field(key);
  }
  return time;
}

core::Record decode_record(const Json& spec, const Json& annotations) {
  const auto holder = string_field(spec, "holderIdentity");
  core::Record record{.spec = {.holder = holder.value_or(""),
                               .acquire_time = time_field(spec, "acquireTime"),
                               .renew_time = time_field(spec, "renewTime"),
                               .transitions = count_field(spec, "leaseTransitions"),
                               .strategy = string_field(spec, "strategy"),
                               .preferred_holder = string_field(spec, "preferredHolder")},
                      .mark = mark_in(annotations),
                      .successor = successor_in(annotations),
                      .step_down = step_down_in(annotations),
                      .lacks_holder_field = !holder,
                      .notes = notes_in(annotations)};
  if (const auto seconds = count_field(spec, "leaseDurationSeconds").value_or(0); seconds > 0) {
    record.spec.duration = std::chrono::seconds{seconds};
  }
  return record;
}

void encode_record(const core::Record& record, Json& spec, Json& annotations) {
  update_annotation(annotations, mark_key, record.mark, mark_in, encode_mark);
  update_annotation(annotations, successor_key, record.successor, successor_in, encode_successor);
  update_annotation(annotations, step_down_key, record.step_down, step_down_in, encode_step_down);

  for (const auto& [key, value] : notes_in(annotations)) {
    annotations.erase(std::string{note_prefix} + key);
  }
  for (const auto& [key, value] : record.notes) {
    annotations[std::string{note_prefix} + key] = value;
  }
  // Present even when empty: the server's election controller crashes on a Lease without it.
  spec["holderIdentity"] = record.spec.holder;
  set_or_erase(spec, "leaseDurationSeconds", record.spec.duration, [](auto duration) { return duration.count(); });
  set_or_erase(spec, "acquireTime", record.spec.acquire_time, format_time);
  set_or_erase(spec, "renewTime", record.spec.renew_time, format_time);
  set_or_erase(spec, "leaseTransitions", record.spec.transitions);
  set_or_erase(spec, "strategy", record.spec.strategy);
  set_or_erase(spec, "preferredHolder", record.spec.preferred_holder);
}

}  // namespace leasehold::detail
