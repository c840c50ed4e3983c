#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace leasehold::detail {

/// Throws Error with Errc::invalid_name. What passes is safe in a URL, and as the name of a file.
void check_lease_name(std::string_view name);

// These throw Error with Errc::invalid_options. The message calls the key `role`.
void check_label_key(std::string_view key, const std::string& role);
void check_labels(const std::map<std::string, std::string>& labels);

bool is_dns_label(std::string_view label);
bool is_dns_name(std::string_view name);
/// Whether it is 1 to `longest` letters, digits, '-', '_' and '.'.
bool is_key(std::string_view name, std::size_t longest);
bool is_label_key(std::string_view key);
bool is_label_value(std::string_view value);

/// Whether it has the form "example.com/name".
bool is_qualified_name(std::string_view name);

}  // namespace leasehold::detail
