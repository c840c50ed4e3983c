#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

namespace leasehold::detail {

using Json = nlohmann::json;

/// A Lease with its managedFields is about 10 deep.
inline constexpr int deepest_json = 64;

/// Throws Error with Errc::bad_reply or Errc::limit_exceeded. The message never repeats the text.
Json parse_json(std::string_view text);

/// Null if `object` is no object, or lacks the key.
const Json& member(const Json& object, std::string_view key);

/// Empty unless the member is a string.
std::string text_of(const Json& object, std::string_view key);

/// Whether `items` holds an object whose `key` is `value`.
bool has_item(const Json& items, std::string_view key, std::string_view value);

/// Bytes that are not UTF-8 are replaced.
std::string to_text(const Json& json);

}  // namespace leasehold::detail
