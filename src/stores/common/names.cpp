#include "stores/common/names.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "support/strings.hpp"

#include <algorithm>

namespace leasehold::detail {
namespace {

constexpr const char* label_form = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at both ends";

}  // namespace

bool is_dns_label(std::string_view label) {
  return !label.empty() && !label.starts_with('-') && !label.ends_with('-') &&
         label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

bool is_key(std::string_view name, std::size_t longest) {
  return !name.empty() && name.size() <= longest &&
         lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
}

bool is_dns_name(std::string_view name) {
  return name.size() <= 253 && std::ranges::all_of(split(name, '.'), is_dns_label);
}

void check_lease_name(std::string_view name) {
  if (!is_dns_name(name)) {
    throw Error{Errc::invalid_name,
                quote(name) +
                    " is not a valid Lease name. Use 1 to 253 of a-z, 0-9, '-' and '.', with a "
                    "letter or digit at both ends of each dotted part, such as \"billing-worker\"."};
  }
}

void check_label_key(std::string_view key, const std::string& role) {
  if (!is_label_key(key)) {
    throw Error{Errc::invalid_options,
                role + " is not a valid key. Use " + label_form + ", perhaps after a prefix like \"example.com/\"."};
  }
}

void check_labels(const std::map<std::string, std::string>& labels) {
  for (const auto& [key, value] : labels) {
    check_label_key(key, "the label " + quote(key));
    if (!is_label_value(value)) {
      throw Error{Errc::invalid_options, quote(value) + " is not a valid label value. Use " + label_form + "."};
    }
  }
}

bool is_label_value(std::string_view value) {
  constexpr std::string_view punctuation = "-_.";
  return value.empty() || (is_key(value, 63) && punctuation.find(value.front()) == std::string_view::npos &&
                           punctuation.find(value.back()) == std::string_view::npos);
}

bool is_label_key(std::string_view key) { return (!key.empty() && is_label_value(key)) || is_qualified_name(key); }

bool is_qualified_name(std::string_view name) {
  const auto parts = split(name, '/');
  return parts.size() == 2 && is_dns_name(parts[0]) && !parts[1].empty() && is_label_value(parts[1]);
}

}  // namespace leasehold::detail
