#include "http/request_text.hpp"

#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <sstream>

namespace leasehold::detail::http {
namespace {

namespace wire = boost::beast::http;
using WireRequest = wire::request<wire::string_body>;

wire::verb verb_of(Method method) {
  switch (method) {
    case Method::get: return wire::verb::get;
    case Method::put: return wire::verb::put;
    case Method::erase: return wire::verb::delete_;
    case Method::post: break;
  }
  return wire::verb::post;
}

WireRequest begin_request(wire::verb verb, const std::string& target, const std::string& host,
                          const std::string& proxy_user_info) {
  WireRequest request{verb, target, 11};
  request.set(wire::field::host, host);
  if (!proxy_user_info.empty()) {
    request.set(wire::field::proxy_authorization, basic_authorization(proxy_user_info));
  }
  return request;
}

std::string bytes_of(const WireRequest& request) { return (std::ostringstream{} << request).str(); }

}  // namespace

std::string request_text(const Request& request, const Route& route) {
  static const Headers none;
  const auto host = route.server.authority();
  auto message = begin_request(verb_of(request.method),
                               (route.forwards() ? "http://" + host : "") + route.server.path + request.target, host,
                               route.forwards() ? route.first_hop().user_info : "");
  for (const auto& [name, value] : request.headers ? *request.headers : none) {
    message.insert(name, value);
  }
  if (!request.body.empty()) {
    message.set(wire::field::content_type, "application/json");
    message.body() = request.body;
    message.prepare_payload();
  }
  return bytes_of(message);
}

std::string connect_text(const std::string& target, const std::string& proxy_user_info) {
  return bytes_of(begin_request(wire::verb::connect, target, target, proxy_user_info));
}

}  // namespace leasehold::detail::http
