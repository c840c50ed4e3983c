#include "kubernetes/names.hpp"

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

}  // namespace

void check_lease_name(std::string_view name) {
  if (name.size() > 253 || !std::ranges::all_of(split(name, '.'), is_dns_label)) {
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

}  // namespace leasehold::detail
