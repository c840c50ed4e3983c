#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace leasehold::detail {

/// yaml-cpp's own nodes take some 500 bytes each, seven times as much.
struct YamlNode {
  /// A plain scalar has no quotes and no tag, so it may stand for a number or a boolean.
  enum class Kind : std::uint8_t { null, plain, text, list, mapping };

  Kind kind = Kind::null;
  std::string scalar{};
  /// For a mapping, each key and then its value. Aliases share nodes.
  std::vector<const YamlNode*> children{};
};

/// The nodes of the first document, its root first. Throws Error, whose message completes "the file ...".
std::deque<YamlNode> parse_yaml(const std::string& text);

}  // namespace leasehold::detail
