#include "stores/kubernetes/rest/object_client.hpp"

#include "http/url.hpp"
#include "stores/kubernetes/rest/shared_watch.hpp"
#include "support/strings.hpp"

namespace leasehold::detail {
namespace {

using BodyDecoder = std::function<JsonReply(std::string_view body)>;

http::Request request_about(const ObjectClient& object, http::Method method, const core::Delivery& delivery,
                            std::string body = {}) {
  auto request =
      http::request_for(method, object.collection_path() + "/" + percent_encode(object.expected.name), delivery);
  request.body = std::move(body);
  request.sender = object.sender;
  return request;
}

JsonReply reply_to(http::Outcome outcome, const Access& access, const BodyDecoder& decode) {
  if (auto* failure = std::get_if<core::Failure>(&outcome)) {
    return std::move(*failure);
  }
  const auto& response = std::get<http::Response>(outcome);
  if (says_missing(response, access) && (access.verb == "get" || access.verb == "delete")) {
    return JsonSnapshot{};
  }
  if (says_missing(response, access) && access.verb == "update") {
    return core::Failure{Errc::conflict, "the object was deleted while it was being written."};
  }
  if (response.status < 200 || response.status > 202) {
    return failure_of(response, access);
  }
  try {
    return decode(response.body);
  } catch (const Error& refusal) {
    return failure_of(refusal);
  }
}

Operation exchange(Api& api, http::Request request, Access access, BodyDecoder decode, JsonHandler handler) {
  auto on_end = [access = std::move(access), decode = std::move(decode), handler = std::move(handler)](
                    http::Outcome outcome) { handler(reply_to(std::move(outcome), access, decode)); };
  return api.send(std::move(request), {std::move(on_end)});
}

BodyDecoder as_object(const ObjectClient& object) {
  return [expected = object.expected, &parser = object.api->parser()](std::string_view body) {
    return JsonSnapshot{decode_object(body, expected, parser)};
  };
}

JsonReply as_deletion(std::string_view body) {
  if (text_of(parse_json(body), "kind").empty()) {
    refuse_field("kind");
  }
  return JsonSnapshot{};
}

}  // namespace

std::string ObjectClient::collection_path() const {
  return "/apis/coordination.k8s.io/" + version + (namespace_name.empty() ? "" : "/namespaces/" + namespace_name) +
         "/" + access("").resource;
}

Access ObjectClient::access(std::string verb) const {
  return {std::move(verb), lower_case(expected.kind) + "s", namespace_name};
}

Operation ObjectClient::read(const core::Delivery& delivery, JsonHandler handler) const {
  return exchange(*api, request_about(*this, http::Method::get, delivery), access("get"), as_object(*this),
                  std::move(handler));
}

Operation ObjectClient::write(std::string body, const core::Delivery& delivery, JsonHandler handler) const {
  return exchange(*api, request_about(*this, http::Method::put, delivery, std::move(body)), access("update"),
                  as_object(*this), std::move(handler));
}

Operation ObjectClient::rehearse(std::string body, const core::Delivery& delivery, JsonHandler handler) const {
  auto request = request_about(*this, http::Method::put, delivery, std::move(body));
  request.target += "?dryRun=All";
  request.sender = 0;
  return exchange(*api, std::move(request), access("update"), as_object(*this), std::move(handler));
}

Operation ObjectClient::erase(const core::Delivery& delivery, JsonHandler handler) const {
  return exchange(*api, request_about(*this, http::Method::erase, delivery), access("delete"), as_deletion,
                  std::move(handler));
}

Operation ObjectClient::erase(const core::Record& record, const core::Delivery& delivery, JsonHandler handler) const {
  const Json options{{"preconditions", {{"uid", record.uid}, {"resourceVersion", std::to_string(record.version)}}}};
  return exchange(*api, request_about(*this, http::Method::erase, delivery, to_text(options)), access("delete"),
                  as_deletion, std::move(handler));
}

Operation ObjectClient::watch(const core::Delivery& delivery, JsonHandler handler) const {
  return join_watch(*this, delivery, std::move(handler));
}

Operation get_json(Api& api, std::string target, Access access, const core::Delivery& delivery, JsonHandler handler) {
  return exchange(
      api, http::request_for(http::Method::get, std::move(target), delivery), std::move(access),
      [](std::string_view body) { return JsonSnapshot{share_object(parse_json(body))}; }, std::move(handler));
}

}  // namespace leasehold::detail
