#pragma once

#include <leasehold/core/record.hpp>

#include "http/message.hpp"

#include <string>

namespace leasehold::detail {

/// The ACL policy, on one line, that lets an elector use `path`.
std::string nomad_policy(const std::string& namespace_name, const std::string& path, bool destroys = false);

/// Explains a response that is not a success, to a request to `verb` the Variable at `path`.
core::Failure nomad_refusal(const http::Response& response, const std::string& verb, const std::string& namespace_name,
                            const std::string& path);

/// Explains a success whose body a decoder refused. With Errc::rejected, the refusal explains itself.
core::Failure nomad_refusal(const Error& refusal);

}  // namespace leasehold::detail
