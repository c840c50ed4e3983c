#include "stores/common/label_selector.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "stores/common/names.hpp"
#include "support/strings.hpp"

#include <algorithm>

namespace leasehold::detail {

LabelSelector::LabelSelector(std::string_view text) {
  constexpr std::size_t longest = 4096;
  bool valid = text.size() <= longest && is_free_of_controls(text);
  bool in_set = false;
  for (std::size_t at = 0, start = 0; valid && !text.empty() && at <= text.size(); ++at) {
    if (at == text.size() || (text[at] == ',' && !in_set)) {
      valid = add(trim(text.substr(start, at - start)));
      start = at + 1;
    } else {
      in_set = text[at] == '(' || (in_set && text[at] != ')');
    }
  }
  if (!valid) {
    throw Error{Errc::invalid_options,
                quote(text) + " is not a label selector. Write it like app=billing,tier!=test, in up to 4096 bytes."};
  }
}

bool LabelSelector::add(std::string_view text) {
  const auto take = [&](std::string_view word) {
    const bool there = text.starts_with(word);
    text = there ? trim(text.substr(word.size())) : text;
    return there;
  };
  Condition& condition = conditions_.emplace_back();
  const bool negated = take("!");
  condition.key = text.substr(0, text.find_first_of(" \t=!<>("));
  take(condition.key);
  if (negated || text.empty()) {
    condition.test = negated ? Test::absent : Test::present;
    return text.empty() && is_label_key(condition.key);
  }
  const bool set = text.starts_with("in") || text.starts_with("notin");
  if (take("==") || take("=") || take("in")) {
    condition.test = Test::among;
  } else if (take("!=") || take("notin")) {
    condition.test = Test::not_among;
  } else if (take(">")) {
    condition.test = Test::above;
  } else if (take("<")) {
    condition.test = Test::below;
  }
  if (condition.test == Test::present || (set && !(take("(") && text.ends_with(')')))) {
    return false;
  }
  for (const auto value : set ? split(text.substr(0, text.size() - 1), ',') : std::vector{text}) {
    condition.values.emplace_back(trim(value));
  }
  return is_label_key(condition.key) && std::ranges::all_of(condition.values, is_label_value);
}

bool LabelSelector::matches(const std::map<std::string, std::string>& labels) const {
  return std::ranges::all_of(conditions_, [&](const Condition& condition) {
    const auto label = labels.find(condition.key);
    if (label == labels.end()) {
      return condition.test == Test::absent || condition.test == Test::not_among;
    }
    if (condition.test == Test::above || condition.test == Test::below) {
      const auto value = parse_integer<std::int64_t>(label->second);
      const auto bound = parse_integer<std::int64_t>(condition.values.front());
      return value && bound && (condition.test == Test::above ? *value > *bound : *value < *bound);
    }
    const bool listed = std::ranges::count(condition.values, label->second) > 0;
    return condition.test == Test::present || condition.test == (listed ? Test::among : Test::not_among);
  });
}

}  // namespace leasehold::detail
