#pragma once

#include <leasehold/kubernetes/config.hpp>

#include <string>

namespace leasehold::detail {

/// What to do, if `config` has a fixed token that says it has expired. Otherwise empty. Only a JSON Web Token says
/// that, such as OpenID Connect's or a service account's.
std::string explain_expired_token(const Config& config);

}  // namespace leasehold::detail
