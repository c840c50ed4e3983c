#include "c/option_reader.hpp"

#include "support/strings.hpp"

#include <algorithm>
#include <utility>

namespace leasehold::c {
namespace {

std::string listed(const std::vector<std::string>& words) {
  std::string list;
  for (const std::string& word : words) {
    list += (list.empty() ? "" : ", ") + word;
  }
  return list.empty() ? "none" : list;
}

/// In a list that is out of step, a credential can stand where a name should.
std::string shown_name(const std::string& name) {
  constexpr std::size_t longest = 30;
  const bool looks_like_one = name.size() <= longest && name.find_first_of("0123456789=") == std::string::npos;
  return looks_like_one ? quote(name) : "of " + std::to_string(name.size()) + " characters";
}

}  // namespace

void parse(const std::string& /*name*/, const std::string& text, std::string& value) { value = text; }

void parse(const std::string& /*name*/, const std::string& text, std::filesystem::path& value) { value = text; }

void parse(const std::string& name, const std::string& text, bool& value) {
  value = choose(name, text, {"false", "true"}) == 1;
}

void parse(const std::string& name, const std::string& text, std::int32_t& value) {
  const auto number = detail::parse_integer<std::int32_t>(text);
  if (!number) {
    refuse(name + " is " + quote(text) + ", which is not a decimal number from 0 to " + std::to_string(INT32_MAX) +
           ".");
  }
  value = *number;
}

void parse(const std::string& name, const std::string& text, std::chrono::nanoseconds& value) {
  const auto duration = parse_duration(text);
  if (!duration) {
    refuse(name + " is " + quote(text) + ", which is not a duration. Give it a unit, as in 500ms, 15s, 1m30s or 24h.");
  }
  value = *duration;
}

void parse(const std::string& name, const std::string& text, std::chrono::microseconds& value) {
  std::chrono::nanoseconds exact{};
  parse(name, text, exact);
  value = std::chrono::round<std::chrono::microseconds>(exact);
}

std::size_t choose(const std::string& name, const std::string& text, const std::vector<std::string>& words) {
  const auto found = std::ranges::find(words, text);
  if (found == words.end()) {
    refuse(name + " is " + quote(text) + ". Choose from: " + listed(words) + ".");
  }
  return static_cast<std::size_t>(found - words.begin());
}

OptionReader::OptionReader(leasehold_options options, std::string subject) : subject_{std::move(subject)} {
  for (; options != nullptr && options[0] != nullptr; options += 2) {
    if (options[1] == nullptr) {
      refuse("the option " + shown_name(options[0]) + " has no value. Give names and values in turn, and then NULL.");
    }
    unread_.emplace(options[0], options[1]);
  }
}

void OptionReader::read_pem(const std::string& name, PemSource& value) {
  PemSource source;
  read(name, source.file);
  read(name + "_data", source.text);
  value = source.empty() ? value : source;
}

std::vector<std::string> OptionReader::read_all(const std::string& name) {
  known_.push_back(name);
  std::vector<std::string> texts;
  for (auto [next, end] = unread_.equal_range(name); next != end; next = unread_.erase(next)) {
    texts.push_back(next->second);
  }
  return texts;
}

void OptionReader::refuse_others() const {
  if (!unread_.empty()) {
    refuse(subject_ + " has no option " + shown_name(unread_.begin()->first) + ". It takes: " + listed(known_) + ".");
  }
}

}  // namespace leasehold::c
