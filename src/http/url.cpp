#include "http/url.hpp"

#include <leasehold/core/error.hpp>

#include "support/strings.hpp"

#include <algorithm>

namespace leasehold::detail::http {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t longest_url = 4096;
constexpr std::size_t longest_host = 254;

[[noreturn]] void refuse(std::string_view role, std::string_view cause) {
  throw Error{Errc::invalid_config, std::string{role} + " is not a usable URL: " + std::string{cause}};
}

std::uint16_t default_port(Url::Scheme scheme) {
  switch (scheme) {
    case Url::Scheme::http: return 80;
    case Url::Scheme::https: return 443;
    case Url::Scheme::socks5: break;
  }
  return 1080;
}

std::string percent_decode(std::string_view text, std::string_view role) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at];
      continue;
    }
    const auto byte = at + 2 < text.size() ? parse_integer<std::uint8_t>(text.substr(at + 1, 2), 16) : std::nullopt;
    if (!byte) {
      refuse(role, "a % is not followed by two hexadecimal digits. Write a literal one as %25.");
    }
    decoded += static_cast<char>(*byte);
    at += 2;
  }
  return decoded;
}

Url::Scheme take_scheme(std::string_view& text, std::string_view role) {
  const auto end = text.find("://");
  if (end == npos) {
    return Url::Scheme::http;
  }
  const auto name = lower_case(text.substr(0, end));
  text.remove_prefix(end + 3);
  if (name == "http") {
    return Url::Scheme::http;
  }
  if (name == "https") {
    return Url::Scheme::https;
  }
  // Names are always left to a SOCKS proxy to resolve, which is all that the h asks for.
  if (name != "socks5" && name != "socks5h") {
    refuse(role, "its scheme is unknown. Use https:// or http://, or for a proxy also socks5://.");
  }
  return Url::Scheme::socks5;
}

void read_host_and_port(std::string_view text, Url& url, std::string_view role) {
  if (text.starts_with('[')) {
    const auto end = text.find(']');
    url.host = lower_case(text.substr(1, end == npos ? 0 : end - 1));
    if (url.host.find(':') == npos || !parse_ip(url.host)) {
      refuse(role, "the brackets do not hold an IPv6 address. Write it like https://[fd00::1]:6443.");
    }
    text.remove_prefix(end + 1);
  } else {
    if (std::ranges::count(text, ':') > 1) {
      refuse(role, "an IPv6 address needs brackets, as in https://[fd00::1]:6443.");
    }
    url.host = lower_case(text.substr(0, text.find(':')));
    if (url.host.empty() || url.host.size() > longest_host ||
        url.host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._") != npos) {
      refuse(role, "it has no valid host name. Write it like https://example.com:6443.");
    }
    text.remove_prefix(url.host.size());
  }
  url.port = default_port(url.scheme);
  if (!text.empty() && text != ":") {
    url.port = text.starts_with(':') ? parse_integer<std::uint16_t>(text.substr(1)).value_or(0) : 0;
  }
  if (url.port == 0) {
    refuse(role, "its port is not a number from 1 to 65535. In a password, write / ? # as %2F %3F %23.");
  }
}

}  // namespace

std::string Url::host_and_port() const {
  return (host.find(':') == npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

std::string Url::authority() const {
  const auto both = host_and_port();
  return port == default_port(scheme) ? both.substr(0, both.rfind(':')) : both;
}

// Boost.URL would add 45 kB to a stripped program of about 700 kB, and with later releases of Boost a compiled library
// that every user would have to link.
Url parse_url(std::string_view text, std::string_view role) {
  text = trim(text);
  if (text.size() > longest_url || !is_free_of_controls(text)) {
    refuse(role, "it holds a control character or is over 4096 bytes long.");
  }
  Url url;
  url.scheme = take_scheme(text, role);
  text = text.substr(0, text.find_first_of("?#"));
  auto authority = text.substr(0, text.find('/'));
  const auto path = text.substr(authority.size());
  if (const auto at = authority.rfind('@'); at != npos) {
    url.user_info = percent_decode(authority.substr(0, at), role);
    authority.remove_prefix(at + 1);
  }
  read_host_and_port(authority, url, role);
  percent_decode(path, role);  // Only checked: an escaped slash must stay escaped.
  url.path = percent_encode(path.substr(0, path.find_last_not_of('/') + 1), "-._~/%:@!$&'()*+,;=");
  return url;
}

std::optional<boost::asio::ip::address> parse_ip(std::string_view text) {
  boost::system::error_code error;
  const auto address = boost::asio::ip::make_address(std::string{text}, error);
  return error || !is_free_of_controls(text) || text.find('%') != npos ? std::nullopt : std::optional{address};
}

}  // namespace leasehold::detail::http
