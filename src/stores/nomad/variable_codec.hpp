#pragma once

#include <leasehold/core/record.hpp>

#include "support/json.hpp"

#include <string>
#include <string_view>

namespace leasehold::detail {

/// Throws Error with Errc::invalid_name. What it returns is safe in a URL.
std::string variable_path(std::string_view prefix, std::string_view name);

/// The inverse of variable_path(). Empty if no name leads to `path`.
std::string lease_name_at(std::string_view prefix, std::string_view path);

/// Throws Error with Errc::bad_reply, whose message completes "the server sent ...", or with Errc::rejected for a
/// Variable that must be left alone.
core::Record decode_variable(const Json& variable, const std::string& path);

/// The body of a PUT.
std::string encode_variable(const core::Record& record);

std::string explain_native_lock(const std::string& path);

}  // namespace leasehold::detail
