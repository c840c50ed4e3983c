#pragma once

#include <leasehold/core/record.hpp>

#include "support/json.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail {

// What all Kubernetes objects have in common.
//
// The decoders throw Error with Errc::bad_reply, Errc::limit_exceeded or Errc::unsupported_server. Its message
// completes "the server sent ...".

/// The one object that an answer must be about.
struct Expected {
  std::string kind{};
  std::string name{};
};

using JsonSnapshot = core::BasicSnapshot<Json>;

Json decode_object(std::string_view text, const Expected& expected);

/// Reads a list that was narrowed down to one name.
JsonSnapshot decode_list(std::string_view text, const Expected& expected);

struct WatchEvent {
  /// Empty for a bookmark or an error.
  std::optional<JsonSnapshot> snapshot{};
  /// The server is ending the watch, as it does when the version has expired.
  bool is_error = false;
};

WatchEvent decode_watch_event(std::string_view line, const Expected& expected);

[[noreturn]] void refuse_field(std::string_view field);
std::optional<std::string> string_field(const Json& object, std::string_view key);
std::optional<core::WallTime> time_field(const Json& object, std::string_view key);

/// Fills in the uid, the version and the `rest` of a record.
template <class Object>
void keep_object(Object& record, Json object);

/// The inverse of keep_object(): all that was read goes back as it came.
template <class Object>
Json restore_object(const Object& record, const std::string& api_version, const Expected& expected);

template <class Value, class Encode = std::identity>
void set_or_erase(Json& object, const char* key, const std::optional<Value>& value, Encode encode = {}) {
  if (value) {
    object[key] = encode(*value);
  } else if (object.is_object()) {
    object.erase(key);
  }
}

}  // namespace leasehold::detail
