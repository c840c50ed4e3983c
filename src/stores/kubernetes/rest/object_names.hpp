#pragma once

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "stores/common/names.hpp"

#include <string_view>

namespace leasehold::detail {

// These throw Error with Errc::invalid_name for what the API server would refuse. What passes is safe in a URL.

inline void check_namespace_name(std::string_view name) {
  if (name.size() > 63 || !is_dns_label(name)) {
    throw Error{Errc::invalid_name, quote(name) +
                                        " is not a valid namespace. Use 1 to 63 of a-z, 0-9 and '-', with a letter or "
                                        "digit at both ends, such as \"default\"."};
  }
}

inline void check_candidate_name(std::string_view name) {
  if (!is_key(name, 253) || name == "." || name.starts_with("..")) {
    throw Error{Errc::invalid_name,
                "the identity " + quote(name) +
                    " cannot name a LeaseCandidate. Use 1 to 253 of A-Z, a-z, 0-9, '-', '_' and '.', "
                    "such as the pod's name."};
  }
}

}  // namespace leasehold::detail
