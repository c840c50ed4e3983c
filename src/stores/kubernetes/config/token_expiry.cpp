#include "stores/kubernetes/config/token_expiry.hpp"

#include <leasehold/clock.hpp>
#include <leasehold/core/error.hpp>

#include "support/json.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <algorithm>

namespace leasehold::detail {
namespace {

/// Null unless it is a JSON Web Token. Its signature is for the server to check.
Json claims_in(std::string_view token) try {
  const auto parts = split(token, '.');
  if (parts.size() != 3) {
    return {};
  }
  std::string base64{parts[1]};
  std::ranges::replace(base64, '-', '+');
  std::ranges::replace(base64, '_', '/');
  base64.resize((base64.size() + 3) / 4 * 4, '=');
  return parse_json(decode_base64(base64).value_or(""));
} catch (const Error&) {
  return {};
}

}  // namespace

std::string explain_expired_token(const Config& config) {
  const Json claims = config.token_file.empty() ? claims_in(trim(config.token)) : Json{};
  const Json& expiry = member(claims, "exp");
  const auto now = std::chrono::floor<std::chrono::seconds>(Clock::system()->wall().time_since_epoch());
  if (!expiry.is_number() || expiry < 0 || expiry > now.count()) {
    return {};
  }
  return config.origin + ": the token expired at " +
         format_time(core::WallTime{std::chrono::seconds{expiry.get<std::int64_t>()}}) +
         ". Replace it, and start again. If it is an oidc id-token with a refresh-token, any kubectl request replaces "
         "it. To run for longer than a token lasts, use tokenFile, or an exec plugin such as kubectl oidc-login.";
}

}  // namespace leasehold::detail
