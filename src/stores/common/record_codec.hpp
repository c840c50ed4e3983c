#pragma once

#include <leasehold/core/record.hpp>

#include "support/json.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail {

// A record as every store keeps it: a spec, and a map of texts beside it.
//
// The decoders throw Error with Errc::bad_reply, whose message completes "the server sent ...".

core::Record decode_record(const Json& spec, const Json& annotations);

/// Changes what `record` differs in, and leaves the fields that it does not know.
void encode_record(const core::Record& record, Json& spec, Json& annotations);

[[noreturn]] void refuse_field(std::string_view field);
std::optional<std::string> string_field(const Json& object, std::string_view key);
std::optional<core::WallTime> time_field(const Json& object, std::string_view key);

template <class Value, class Encode = std::identity>
void set_or_erase(Json& object, const char* key, const std::optional<Value>& value, Encode encode = {}) {
  if (value) {
    object[key] = encode(*value);
  } else if (object.is_object()) {
    object.erase(key);
  }
}

}  // namespace leasehold::detail
