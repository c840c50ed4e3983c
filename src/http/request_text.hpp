#pragma once

#include "http/message.hpp"
#include "http/route.hpp"

#include <string>

namespace leasehold::detail::http {

/// The bytes of `request`, for the first hop of `route`.
std::string request_text(const Request& request, const Route& route);

/// The bytes that ask a proxy for a tunnel to `target`.
std::string connect_text(const std::string& target, const std::string& proxy_user_info);

}  // namespace leasehold::detail::http
