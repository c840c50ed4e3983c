#include "http/proxy_choice.hpp"

#include "support/strings.hpp"

#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>

#include <algorithm>

namespace leasehold::detail::http {
namespace {

bool is_in_block(std::string_view host, std::string_view network, std::string_view prefix_length) {
  const auto address = parse_ip(host);
  const auto base = parse_ip(network);
  const auto bits = parse_integer<std::uint8_t>(prefix_length);
  if (!address || !base || !bits || address->is_v4() != base->is_v4() || *bits > (base->is_v4() ? 32 : 128)) {
    return false;
  }
  return base->is_v4()
             ? make_network_v4(address->to_v4(), *bits).network() == make_network_v4(base->to_v4(), *bits).network()
             : make_network_v6(address->to_v6(), *bits).network() == make_network_v6(base->to_v6(), *bits).network();
}

bool matches(const Url& server, std::string_view entry) {
  if (entry == "*") {
    return true;
  }
  if (const auto slash = entry.find('/'); slash != std::string_view::npos) {
    return is_in_block(server.host, entry.substr(0, slash), entry.substr(slash + 1));
  }
  if (const auto colon = entry.rfind(':'); colon != std::string_view::npos && !parse_ip(entry)) {
    if (colon + 1 < entry.size() && parse_integer<std::uint16_t>(entry.substr(colon + 1)) != server.port) {
      return false;
    }
    entry = entry.substr(0, colon);
    if (entry.starts_with('[') && entry.ends_with(']')) {
      entry = entry.substr(1, entry.size() - 2);
    }
  }
  if (const auto address = parse_ip(server.host)) {
    return address == parse_ip(entry);
  }
  if (entry.starts_with("*.")) {
    entry.remove_prefix(1);
  }
  if (entry.starts_with('.')) {
    return server.host.ends_with(entry);
  }
  return !entry.empty() && (server.host == entry || server.host.ends_with("." + std::string{entry}));
}

/// The variable's name as it is set, and its value. Upper case wins.
std::pair<std::string, std::string> either_case(const std::string& name) {
  const auto set_name = environment(name.c_str()).empty() ? lower_case(name) : name;
  return {set_name, environment(set_name.c_str())};
}

}  // namespace

bool is_exempt_from_proxy(const Url& server, std::string_view no_proxy) {
  const auto list = "127.0.0.0/8,::1," + lower_case(no_proxy);
  return server.host == "localhost" ||
         std::ranges::any_of(split(list, ','), [&](std::string_view entry) { return matches(server, trim(entry)); });
}

std::optional<Url> proxy_from_environment(const Url& server) {
  const auto [name, value] = either_case(server.scheme == Url::Scheme::https ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (value.empty() || is_exempt_from_proxy(server, either_case("NO_PROXY").second)) {
    return std::nullopt;
  }
  return parse_url(value, name);
}

}  // namespace leasehold::detail::http
