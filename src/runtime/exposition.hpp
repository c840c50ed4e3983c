#pragma once

// Prometheus' text format.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace leasehold::detail::prometheus {

inline std::string label(std::string_view key, std::string_view value) {
  std::string text = std::string{key} + "=\"";
  for (const char letter : value) {
    if (letter == '"' || letter == '\\') {
      text += '\\';
    }
    text += letter >= ' ' && letter <= '~' ? letter : '?';
  }
  return text + '"';
}

/// Writes one family of metrics at a time, as the format demands.
template <class Subject>
class Exposition {
 public:
  /// `names` has the labels that tell each of `subjects` from the others.
  Exposition(std::span<const Subject> subjects, std::vector<std::string> names)
      : subjects_{subjects}, names_{std::move(names)} {}

  /// `write` calls sample() for one subject.
  void family(std::string_view name, std::string_view type, std::string_view help,
              const std::function<void(const Subject&)>& write) {
    family_ = name;
    text_.append("# HELP ").append(name).append(" ").append(help).append("\n");
    text_.append("# TYPE ").append(name).append(" ").append(type).append("\n");
    for (index_ = 0; index_ < subjects_.size(); ++index_) {
      write(subjects_[index_]);
    }
  }

  void sample(const std::string& value, const std::string& more_labels = {}, std::string_view suffix = {}) {
    text_.append(family_).append(suffix).append("{").append(names_[index_]).append(more_labels.empty() ? "" : ",");
    text_.append(more_labels).append("} ").append(value).append("\n");
  }

  std::string take() { return std::move(text_); }

 private:
  std::span<const Subject> subjects_;
  std::vector<std::string> names_;
  std::string_view family_;
  std::size_t index_ = 0;
  std::string text_;
};

/// Every reason is there from the start, or a rate would miss the first of each.
template <class Subject, class Enum>
void write_ends(Exposition<Subject>& out, std::string_view key, std::map<Enum, std::uint64_t> ends) {
  for (auto number = std::uint8_t{0}; to_string(Enum{number}) != "unknown"; ++number) {
    out.sample(std::to_string(ends[Enum{number}]), label(key, to_string(Enum{number})));
  }
}

}  // namespace leasehold::detail::prometheus
