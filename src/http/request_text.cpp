#include "http/request_text.hpp"

#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/http/message.hpp>

namespace leasehold::detail::http {
namespace {

namespace wire = boost::beast::http;
using RequestHead = wire::request_header<>;

wire::verb verb_of(Method method) {
  switch (method) {
    case Method::get: return wire::verb::get;
    case Method::put: return wire::verb::put;
    case Method::erase: return wire::verb::delete_;
    case Method::post: break;
  }
  return wire::verb::post;
}

RequestHead begin_request(wire::verb verb, const std::string& target, const std::string& host,
                          const std::string& proxy_user_info) {
  RequestHead request;
  request.method(verb);
  request.target(target);
  request.set(wire::field::host, host);
  if (!proxy_user_info.empty()) {
    request.set(wire::field::proxy_authorization, basic_authorization(proxy_user_info));
  }
  return request;
}

/// Beast's serializer, which can also send a body in chunks, would add 80 KiB to every program.
std::string bytes_of(const RequestHead& head) {
  return boost::beast::buffers_to_string(wire::fields::writer{head, head.version(), head.method()}.get());
}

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
    message.set(wire::field::content_length, std::to_string(request.body.size()));
  }
  return bytes_of(message) + request.body;
}

std::string connect_text(const std::string& target, const std::string& proxy_user_info) {
  return bytes_of(begin_request(wire::verb::connect, target, target, proxy_user_info));
}

}  // namespace leasehold::detail::http
