#pragma once

#include "stores/kubernetes/config/yaml_tree.hpp"

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace leasehold::detail {

/// A place in a YAML or JSON file, read as kubectl reads it: null is absent, types are strict, the last of two equal
/// keys wins, and `<<` merges.
///
/// Every member may throw Error with Errc::invalid_config. That names the file and the field, and never a value.
class YamlValue {
 public:
  static YamlValue load(const std::filesystem::path& file);

  [[nodiscard]] bool is_null() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::vector<YamlValue> items() const;
  [[nodiscard]] std::map<std::string, YamlValue> members() const;
  [[nodiscard]] YamlValue operator[](const std::string& key) const;
  [[nodiscard]] std::string to_json() const;

  [[nodiscard]] const std::filesystem::path& file() const;

  /// `problem` completes a sentence that begins with the field's name.
  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  struct Document;

  YamlValue(std::shared_ptr<Document> document, const YamlNode& node, std::string field, int depth);

  [[nodiscard]] YamlValue child(const YamlNode& node, std::string field) const;

  std::shared_ptr<Document> document_;
  const YamlNode* node_;
  std::string field_;
  int depth_;
};

}  // namespace leasehold::detail
