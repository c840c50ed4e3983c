#pragma once

#include <leasehold/core/record.hpp>

#include "support/json.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail {

/// An object from the server, which all who hear of it share, and so must not change.
struct ParsedObject {
  Json json;
  /// Kept by the first who decodes it as a Lease.
  std::optional<core::Record> lease{};
};

using SharedObject = std::shared_ptr<ParsedObject>;

inline SharedObject share_object(Json json) { return std::make_shared<ParsedObject>(ParsedObject{std::move(json)}); }

/// The reply to a write and its watch event bring the same text, one soon after the other. This parses it once.
class ObjectParser {
 public:
  /// Throws as parse_json() does.
  SharedObject parse(std::string_view text) {
    if (!last_ || text != last_text_) {
      last_ = share_object(parse_json(text));
      last_text_ = text;
    }
    return last_;
  }

 private:
  std::string last_text_;
  SharedObject last_;
};

}  // namespace leasehold::detail
