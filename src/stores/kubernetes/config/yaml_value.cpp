#include "stores/kubernetes/config/yaml_value.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "support/json.hpp"
#include "support/strings.hpp"
#include "support/text_file.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

namespace leasehold::detail {
namespace {

constexpr int deepest_nesting = 64;
/// Aliases share nodes, so a small file can stand for a huge tree.
constexpr std::size_t most_visits = 500'000;
constexpr std::size_t most_text_bytes = 4 * largest_file_bytes;

bool is_plain(const YamlNode& node) { return node.kind == YamlNode::Kind::plain; }

/// By YAML 1.1, which kubectl follows.
std::optional<bool> as_boolean(const YamlNode& node) {
  using Words = std::array<std::string_view, 11>;
  constexpr Words yes{"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"};
  constexpr Words no{"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"};
  const auto is_among = [&](const Words& words) { return std::ranges::find(words, node.scalar) != words.end(); };
  return is_plain(node) && (is_among(yes) || is_among(no)) ? std::optional{is_among(yes)} : std::nullopt;
}

std::optional<double> as_number(const YamlNode& node) {
  if (!is_plain(node) || node.scalar.find_first_not_of("0123456789+-.eE") != std::string::npos) {
    return std::nullopt;
  }
  const std::string_view text = std::string_view{node.scalar}.substr(node.scalar.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

}  // namespace

struct YamlValue::Document {
  std::filesystem::path file;
  std::deque<YamlNode> nodes{};
  YamlNode absent{};
  std::size_t visits = 0;
  std::size_t text_bytes = 0;
};

YamlValue::YamlValue(std::shared_ptr<Document> document, const YamlNode& node, std::string field, int depth)
    : document_{std::move(document)}, node_{&node}, field_{std::move(field)}, depth_{depth} {}

YamlValue YamlValue::load(const std::filesystem::path& file) {
  const auto text = read_text_file(file, "kubeconfig");
  const auto document = std::make_shared<Document>(Document{file});
  const YamlValue whole{document, document->absent, "", 0};
  try {
    document->nodes = parse_yaml(text);
  } catch (const Error& error) {
    whole.refuse(error.what());
  }
  return whole.child(document->nodes.front(), "");
}

YamlValue YamlValue::child(const YamlNode& node, std::string field) const {
  document_->text_bytes += field.size();
  if (depth_ >= deepest_nesting) {
    refuse("is nested past the limit of 64 levels, or holds an alias of itself. Flatten it.");
  }
  if (++document_->visits > most_visits || document_->text_bytes > most_text_bytes) {
    refuse("expands past the limit of 500000 values or 16 MiB. Use fewer aliases.");
  }
  return {document_, node, std::move(field), depth_ + 1};
}

bool YamlValue::is_null() const { return node_->kind == YamlNode::Kind::null; }

std::string YamlValue::text() const {
  if (is_null()) {
    return {};
  }
  if (!is_plain(*node_) && node_->kind != YamlNode::Kind::text) {
    refuse("must be text, not a list or a mapping.");
  }
  if (as_boolean(*node_).has_value() || as_number(*node_)) {
    refuse("reads as a number or a boolean. Put it in quotes.");
  }
  document_->text_bytes += node_->scalar.size();
  if (document_->text_bytes > most_text_bytes) {
    refuse("expands past the limit of 16 MiB. Use fewer aliases.");
  }
  return node_->scalar;
}

bool YamlValue::flag() const {
  const auto value = is_null() ? false : as_boolean(*node_);
  if (!value.has_value()) {
    refuse("must be true or false, without quotes.");
  }
  return *value;
}

std::vector<YamlValue> YamlValue::items() const {
  if (!is_null() && node_->kind != YamlNode::Kind::list) {
    refuse("must be a list, with a dash before each item.");
  }
  std::vector<YamlValue> items;
  items.reserve(node_->children.size());
  for (const auto* item : node_->children) {
    items.push_back(child(*item, field_ + "[" + std::to_string(items.size()) + "]"));
  }
  return items;
}

// NOLINTNEXTLINE(misc-no-recursion): child() bounds the depth.
std::map<std::string, YamlValue> YamlValue::members() const {
  if (!is_null() && node_->kind != YamlNode::Kind::mapping) {
    refuse("must be a mapping, with `key: value` lines.");
  }
  std::map<std::string, YamlValue> members;
  for (std::size_t at = 0; at + 1 < node_->children.size(); at += 2) {
    const YamlNode& name = *node_->children[at];
    const YamlNode& value = *node_->children[at + 1];
    const std::string& key = name.scalar;
    if (key != "<<" || !is_plain(name)) {
      members.insert_or_assign(key, child(value, field_.empty() ? key : field_ + "." + key));
      continue;
    }
    const YamlValue merged = child(value, field_);
    auto sources = value.kind == YamlNode::Kind::list ? merged.items() : std::vector{merged};
    std::ranges::reverse(sources);  // Of several, the first wins.
    for (const auto& source : sources) {
      auto inherited = source.members();
      inherited.merge(members);
      members.swap(inherited);
    }
  }
  return members;
}

YamlValue YamlValue::operator[](const std::string& key) const {
  const auto all = members();
  const auto found = all.find(key);
  return found != all.end() ? found->second : child(document_->absent, field_.empty() ? key : field_ + "." + key);
}

// NOLINTNEXTLINE(misc-no-recursion): child() bounds the depth.
std::string YamlValue::to_json() const {
  std::string inner;
  if (node_->kind == YamlNode::Kind::mapping) {
    for (const auto& [key, value] : members()) {
      inner += (inner.empty() ? "" : ",") + to_text(key) + ":" + value.to_json();
    }
    return "{" + inner + "}";
  }
  if (node_->kind == YamlNode::Kind::list) {
    for (const auto& item : items()) {
      inner += (inner.empty() ? "" : ",") + item.to_json();
    }
    return "[" + inner + "]";
  }
  if (const auto boolean = as_boolean(*node_); boolean.has_value()) {
    return to_text(*boolean);
  }
  if (const auto number = as_number(*node_)) {
    const auto whole = parse_integer<std::int64_t>(node_->scalar);
    return whole ? to_text(*whole) : to_text(*number);
  }
  return is_null() ? "null" : to_text(text());
}

const std::filesystem::path& YamlValue::file() const { return document_->file; }

void YamlValue::refuse(const std::string& problem) const {
  const std::string field = field_.empty() ? "" : ": " + quote(field_, 120);
  throw Error{Errc::invalid_config, "kubeconfig " + quote(file().string()) + field + " " + problem};
}

}  // namespace leasehold::detail
