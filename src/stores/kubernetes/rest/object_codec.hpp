#pragma once

#include <leasehold/core/record.hpp>

#include "stores/common/record_codec.hpp"
#include "stores/kubernetes/rest/object_parser.hpp"
#include "support/json.hpp"

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::detail {

// What all Kubernetes objects have in common.
//
// The decoders throw Error with Errc::bad_reply, Errc::limit_exceeded or Errc::unsupported_server. Its message
// completes "the server sent ...".

/// What an answer must be about.
struct Expected {
  std::string kind{};
  /// Empty: any.
  std::string name{};
};

using JsonSnapshot = core::BasicSnapshot<SharedObject>;

SharedObject decode_object(std::string_view text, const Expected& expected, ObjectParser& parser);

struct Page {
  std::vector<Json> items{};
  core::Version version = 0;
  /// The token for the next page, if there is one.
  std::string next{};
};

Page decode_list(std::string_view text, const Expected& expected);

std::string name_of(const Json& object);

struct WatchEvent {
  std::string name{};
  /// Empty for a bookmark or an error.
  std::optional<JsonSnapshot> snapshot{};
  /// The server is ending the watch, as it does when the version has expired.
  bool is_error = false;
};

WatchEvent decode_watch_event(std::string_view line, const Expected& expected, ObjectParser& parser);

using Keys = std::initializer_list<std::string_view>;

/// Fills in the uid, the version and the `rest` of a record, which leaves out the `known` fields of the spec.
template <class Object>
void keep_object(Object& record, const Json& object, Keys known = {});

/// The inverse of keep_object(): all that was read goes back as it came.
template <class Object>
Json restore_object(const Object& record, const std::string& api_version, const Expected& expected);

}  // namespace leasehold::detail
