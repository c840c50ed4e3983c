#include "stores/common/names.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "support/strings.hpp"

#include <algorithm>

namespace leasehold::detail {
namespace {

bool is_dns_label(std::string_view label) {
  return !label.empty() && !label.starts_with('-') && !label.ends_with('-') &&
         label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

bool is_key(std::string_view name, std::size_t longest) {
  return !name.empty() && name.size() <= longest &&
         lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
}

}  // namespace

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

void check_namespace_name(std::string_view name) {
  if (name.size() > 63 || !is_dns_label(name)) {
    throw Error{Errc::invalid_name, quote(name) +
                                        " is not a valid namespace. Use 1 to 63 of a-z, 0-9 and '-', with a letter or "
                                        "digit at both ends, such as \"default\"."};
  }
}

void check_candidate_name(std::string_view name) {
  if (!is_key(name, 253) || name == "." || name.starts_with("..")) {
    throw Error{Errc::invalid_name,
                "the identity " + quote(name) +
                    " cannot name a LeaseCandidate. Use 1 to 253 of A-Z, a-z, 0-9, '-', '_' and '.', "
                    "such as the pod's name."};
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
