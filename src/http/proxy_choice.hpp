#pragma once

#include "http/url.hpp"

#include <optional>
#include <string_view>

namespace leasehold::detail::http {

/// Whether `no_proxy`, a list as NO_PROXY holds it, exempts `server`. Nonsense in the list is skipped.
bool is_exempt_from_proxy(const Url& server, std::string_view no_proxy);

/// The proxy that Go programs would choose. Throws Error with Errc::invalid_config if its URL is malformed.
std::optional<Url> proxy_from_environment(const Url& server);

}  // namespace leasehold::detail::http
