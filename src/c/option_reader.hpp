#pragma once

#include <leasehold/core/text.hpp>
#include <leasehold/pem_source.hpp>

#include "c/boundary.hpp"

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace leasehold::c {

// Each reads `text`, or throws Error with a sentence about `name`.
void parse(const std::string& name, const std::string& text, std::string& value);
void parse(const std::string& name, const std::string& text, std::filesystem::path& value);
void parse(const std::string& name, const std::string& text, bool& value);
void parse(const std::string& name, const std::string& text, std::int32_t& value);
void parse(const std::string& name, const std::string& text, std::chrono::nanoseconds& value);
void parse(const std::string& name, const std::string& text, std::chrono::microseconds& value);

/// Returns the place of `text` among `words`.
std::size_t choose(const std::string& name, const std::string& text, const std::vector<std::string>& words);

template <class Enum>
  requires std::is_enum_v<Enum>
void parse(const std::string& name, const std::string& text, Enum& value) {
  std::vector<std::string> words;
  while (to_string(static_cast<Enum>(words.size())) != "unknown") {
    words.emplace_back(to_string(static_cast<Enum>(words.size())));
  }
  value = static_cast<Enum>(choose(name, text, words));
}

template <class Value>
void parse(const std::string& name, const std::string& text, std::optional<Value>& value) {
  parse(name, text, value.emplace());
}

/// Hands out options by name, and refuses those that nobody has asked for.
class OptionReader {
 public:
  /// `subject` is what takes them, such as "an elector".
  OptionReader(leasehold_options options, std::string subject);

  /// Leaves `value` alone, and returns false, if the option is not given.
  template <class Value>
  bool read(const std::string& name, Value& value) {
    const auto texts = read_all(name);
    if (texts.size() > 1) {
      refuse("the option " + name + " is given twice. Keep one.");
    }
    if (!texts.empty()) {
      parse(name, texts.front(), value);
    }
    return !texts.empty();
  }

  /// A file under `name`, or the text itself under `name_data`.
  void read_pem(const std::string& name, PemSource& value);

  /// For an option that may be given many times.
  std::vector<std::string> read_all(const std::string& name);

  /// Call it before anything is done with what was read.
  void refuse_others() const;

 private:
  std::string subject_;
  std::multimap<std::string, std::string> unread_;
  std::vector<std::string> known_;
};

}  // namespace leasehold::c
