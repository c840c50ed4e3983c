#include "support/json.hpp"

#include <leasehold/core/error.hpp>

#include <algorithm>

namespace leasehold::detail {
namespace {

/// The parser does not recurse, but copying and printing its result do. Its callback could count the depth, but is
/// quadratic in the objects of one array: 60 kB of `{},` take 900 ms with it, and 2 ms with this.
bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= deepest_json; ++at) {
    const char letter = text[at];
    if (in_string) {
      at += letter == '\\' ? 1 : 0;
      in_string = letter != '"';
    } else if (letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else {
      in_string = letter == '"';
    }
  }
  return depth > deepest_json;
}

}  // namespace

Json parse_json(std::string_view text) {
  if (nests_too_deeply(text)) {
    throw Error{Errc::limit_exceeded, "JSON nested past the limit of " + std::to_string(deepest_json) + " levels"};
  }
  Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) {
    throw Error{Errc::bad_reply, "something that is not JSON, or is cut short"};
  }
  return json;
}

const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string text_of(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : std::string{};
}

bool has_item(const Json& items, std::string_view key, std::string_view value) {
  return items.is_array() && std::ranges::any_of(items.get_ref<const Json::array_t&>(),
                                                 [&](const Json& item) { return text_of(item, key) == value; });
}

std::string to_text(const Json& json) {
  auto text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  text.shrink_to_fit();  // Thousands may be kept.
  return text;
}

}  // namespace leasehold::detail
