#include "kubernetes/yaml_value.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "support/json.hpp"
#include "support/strings.hpp"
#include "support/text_file.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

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

bool is_plain(const YAML::Node& node) { return node.IsScalar() && node.Tag() == "?"; }

/// By YAML 1.1, which kubectl follows.
std::optional<bool> as_boolean(const YAML::Node& node) {
  using Words = std::array<std::string_view, 11>;
  constexpr Words yes{"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"};
  constexpr Words no{"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"};
  const auto is_among = [&](const Words& words) { return std::ranges::find(words, node.Scalar()) != words.end(); };
  return is_plain(node) && (is_among(yes) || is_among(no)) ? std::optional{is_among(yes)} : std::nullopt;
}

std::optional<double> as_number(const YAML::Node& node) {
  if (!is_plain(node) || node.Scalar().find_first_not_of("0123456789+-.eE") != std::string::npos) {
    return std::nullopt;
  }
  const std::string_view text = std::string_view{node.Scalar()}.substr(node.Scalar().starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

/// yaml-cpp scans far ahead before it notices deep nesting, which takes seconds and gigabytes.
bool opens_too_many_brackets(std::string_view text) {
  constexpr int most_unclosed = 1000;  // Generous, since brackets in strings and comments count too.
  int unclosed = 0;
  return std::ranges::any_of(text, [&](char letter) {
    unclosed += letter == '[' || letter == '{' ? 1 : 0;
    unclosed -= (letter == ']' || letter == '}') && unclosed > 0 ? 1 : 0;
    return unclosed > most_unclosed;
  });
}

}  // namespace

struct YamlValue::Document {
  std::filesystem::path file;
  std::size_t visits = 0;
  std::size_t text_bytes = 0;
};

YamlValue::YamlValue(std::shared_ptr<Document> document, std::shared_ptr<const YAML::Node> node, std::string field,
                     int depth)
    : document_{std::move(document)}, node_{std::move(node)}, field_{std::move(field)}, depth_{depth} {}

YamlValue YamlValue::load(const std::filesystem::path& file) {
  const auto text = read_text_file(file, "kubeconfig");
  const YamlValue empty{std::make_shared<Document>(Document{file}), std::make_shared<YAML::Node>(), "", 0};
  const std::string too_deep = "is nested hundreds of levels deep. Check that it is a kubeconfig.";
  if (opens_too_many_brackets(text)) {
    empty.refuse(too_deep);
  }
  try {
    // The end marker makes an error of a quote that is left open. LoadAll is avoided: a lone comma hangs it.
    return empty.child(YAML::Load(text + "\n...\n"), "");
  } catch (const YAML::DeepRecursion&) {
    empty.refuse(too_deep);
  } catch (const YAML::Exception& error) {
    empty.refuse("is not valid YAML at line " + std::to_string(error.mark.line + 1) + " (" +
                 error.msg.substr(0, error.msg.find(':')) + "). Check its quotes, and indent with spaces.");
  }
}

YamlValue YamlValue::child(const YAML::Node& node, std::string field) const {
  document_->text_bytes += field.size();
  if (depth_ >= deepest_nesting) {
    refuse("is nested past the limit of 64 levels, or holds an alias of itself. Flatten it.");
  }
  if (++document_->visits > most_visits || document_->text_bytes > most_text_bytes) {
    refuse("expands past the limit of 500000 values or 16 MiB. Use fewer aliases.");
  }
  return {document_, std::make_shared<YAML::Node>(node), std::move(field), depth_ + 1};
}

bool YamlValue::is_null() const { return node_->IsNull(); }

std::string YamlValue::text() const {
  if (is_null()) {
    return {};
  }
  if (!node_->IsScalar()) {
    refuse("must be text, not a list or a mapping.");
  }
  if (as_boolean(*node_).has_value() || as_number(*node_)) {
    refuse("reads as a number or a boolean. Put it in quotes.");
  }
  document_->text_bytes += node_->Scalar().size();
  if (document_->text_bytes > most_text_bytes) {
    refuse("expands past the limit of 16 MiB. Use fewer aliases.");
  }
  return node_->Scalar();
}

bool YamlValue::flag() const {
  const auto value = is_null() ? false : as_boolean(*node_);
  if (!value.has_value()) {
    refuse("must be true or false, without quotes.");
  }
  return *value;
}

std::vector<YamlValue> YamlValue::items() const {
  if (!is_null() && !node_->IsSequence()) {
    refuse("must be a list, with a dash before each item.");
  }
  std::vector<YamlValue> items;
  for (const auto& item : *node_) {
    items.push_back(child(item, field_ + "[" + std::to_string(items.size()) + "]"));
  }
  return items;
}

// NOLINTNEXTLINE(misc-no-recursion): child() bounds the depth.
std::map<std::string, YamlValue> YamlValue::members() const {
  if (!is_null() && !node_->IsMap()) {
    refuse("must be a mapping, with `key: value` lines.");
  }
  std::map<std::string, YamlValue> members;
  for (const auto& entry : *node_) {
    const std::string& key = entry.first.Scalar();
    if (key != "<<" || !is_plain(entry.first)) {
      members.insert_or_assign(key, child(entry.second, field_.empty() ? key : field_ + "." + key));
      continue;
    }
    const YamlValue merged = child(entry.second, field_);
    auto sources = entry.second.IsSequence() ? merged.items() : std::vector{merged};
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
  return found != all.end() ? found->second : child(YAML::Node{}, field_.empty() ? key : field_ + "." + key);
}

// NOLINTNEXTLINE(misc-no-recursion): child() bounds the depth.
std::string YamlValue::to_json() const {
  std::string inner;
  if (node_->IsMap()) {
    for (const auto& [key, value] : members()) {
      inner += (inner.empty() ? "" : ",") + to_text(key) + ":" + value.to_json();
    }
    return "{" + inner + "}";
  }
  if (node_->IsSequence()) {
    for (const auto& item : items()) {
      inner += (inner.empty() ? "" : ",") + item.to_json();
    }
    return "[" + inner + "]";
  }
  if (const auto boolean = as_boolean(*node_); boolean.has_value()) {
    return to_text(*boolean);
  }
  if (const auto number = as_number(*node_)) {
    const auto whole = parse_integer<std::int64_t>(node_->Scalar());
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
