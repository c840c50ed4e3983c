#pragma once

#include <leasehold/core/record.hpp>

#include "http/message.hpp"

#include <string>

namespace leasehold::detail {

/// What a request asked for, in the words of RBAC.
struct Access {
  std::string verb{};
  /// The plural, such as "leases".
  std::string resource{};
  std::string namespace_name{};
};

/// Whether the API server itself says that the object is missing. A proxy's 404 does not.
bool says_missing(const http::Response& response, const Access& access);

/// Explains a response that is not a success. Only an API server's own Status is quoted, since a gateway's page may
/// echo the request's credentials.
core::Failure failure_of(const http::Response& response, const Access& access);

/// Explains a success whose body a decoder refused. With Errc::rejected, the refusal explains itself.
core::Failure failure_of(const Error& refusal);

}  // namespace leasehold::detail
