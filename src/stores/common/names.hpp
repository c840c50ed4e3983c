#pragma once

#include <string_view>

namespace leasehold::detail {

// These throw Error with Errc::invalid_name for what the API server would refuse. What passes is safe in a URL.
void check_lease_name(std::string_view name);
void check_namespace_name(std::string_view name);
void check_candidate_name(std::string_view name);

bool is_dns_name(std::string_view name);
bool is_label_key(std::string_view key);
bool is_label_value(std::string_view value);

/// Whether it has the form "example.com/name".
bool is_qualified_name(std::string_view name);

}  // namespace leasehold::detail
