#include "kubernetes/object_client.hpp"

#include "support/entropy.hpp"
#include "support/strings.hpp"

namespace leasehold::detail {
namespace {

using BodyDecoder = std::function<JsonReply(std::string_view body)>;

Access access_to(const ObjectClient& object, std::string verb) {
  return {std::move(verb), lower_case(object.expected.kind) + "s", object.namespace_name};
}

std::string collection_of(const ObjectClient& object) {
  return "/apis/coordination.k8s.io/" + object.version + "/namespaces/" + object.namespace_name + "/" +
         access_to(object, "").resource;
}

std::string path_to(const ObjectClient& object) { return collection_of(object) + "/" + object.expected.name; }

http::Request request_for(http::Method method, std::string target, const core::Delivery& delivery,
                          std::string body = {}) {
  return {.method = method,
          .target = std::move(target),
          .body = std::move(body),
          .timeout = delivery.timeout,
          .fresh_connection = delivery.fresh_connection};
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
  if (response.status != 200 && response.status != 201) {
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

JsonSnapshot snapshot_of(Json object) {
  JsonSnapshot snapshot;
  snapshot.record.emplace(std::move(object));
  return snapshot;
}

BodyDecoder as_object(const Expected& expected) {
  return [expected](std::string_view body) { return snapshot_of(decode_object(body, expected)); };
}

JsonReply as_deletion(std::string_view body) {
  if (text_of(parse_json(body), "kind").empty()) {
    refuse_field("kind");
  }
  return JsonSnapshot{};
}

/// Lists one object, and then watches it from the list's version.
class ObjectWatch {
 public:
  ObjectWatch(ObjectClient object, core::Delivery delivery, JsonHandler handler)
      : object_{std::move(object)}, delivery_{delivery}, handler_{std::move(handler)} {}

  void start() {
    const auto decode = [this](std::string_view body) { return decode_list(body, object_.expected); };
    const auto on_list = [this](JsonReply reply) {
      if (const auto* snapshot = std::get_if<JsonSnapshot>(&reply)) {
        watch_from(snapshot->missing_at);
      }
      deliver(std::move(reply));
    };
    request_ = exchange(*object_.api, request_for(http::Method::get, target(), delivery_), access_to(object_, "list"),
                        decode, on_list);
  }

 private:
  static core::Failure ended() { return {Errc::watch_ended, "the watch has ended."}; }

  /// The selector is also what lets a Role that is limited by resourceNames list and watch.
  [[nodiscard]] std::string target() const {
    return collection_of(object_) + "?fieldSelector=metadata.name%3D" + object_.expected.name;
  }

  void watch_from(core::Version version) {
    // Spread out, so that replicas which started together do not all list together.
    const std::chrono::seconds lifetime{1800 + (random_seed() % 1800)};
    const auto query =
        "&watch=1&resourceVersion=" + std::to_string(version) + "&timeoutSeconds=" + std::to_string(lifetime.count());
    auto request = request_for(http::Method::get, target() + query, {delivery_.timeout});
    request.stream_lifetime = lifetime + delivery_.timeout;
    const auto on_end = [this](http::Outcome outcome) {
      deliver(reply_to(std::move(outcome), access_to(object_, "watch"), [](std::string_view) { return ended(); }));
    };
    request_ = object_.api->send(std::move(request), {on_end, [this](std::string_view line) { on_line(line); }});
  }

  void on_line(std::string_view line) {
    std::optional<JsonReply> reply;
    try {
      auto event = trim(line).empty() ? WatchEvent{} : decode_watch_event(line, object_.expected);
      if (event.snapshot) {
        reply = std::move(*event.snapshot);
      } else if (event.is_error) {
        reply = ended();
      }
    } catch (const Error& refusal) {
      reply = failure_of(refusal);
    }
    if (reply) {
      deliver(std::move(*reply));
    }
  }

  void deliver(JsonReply reply) {
    const auto handler = handler_;
    if (std::holds_alternative<core::Failure>(reply)) {
      request_ = {};
    }
    handler(std::move(reply));
  }

  ObjectClient object_;
  core::Delivery delivery_;
  JsonHandler handler_;
  Operation request_;
};

}  // namespace

Operation ObjectClient::read(const core::Delivery& delivery, JsonHandler handler) const {
  return exchange(*api, request_for(http::Method::get, path_to(*this), delivery), access_to(*this, "get"),
                  as_object(expected), std::move(handler));
}

Operation ObjectClient::write(std::string body, const core::Delivery& delivery, JsonHandler handler) const {
  return exchange(*api, request_for(http::Method::put, path_to(*this), delivery, std::move(body)),
                  access_to(*this, "update"), as_object(expected), std::move(handler));
}

Operation ObjectClient::rehearse(std::string body, const core::Delivery& delivery, JsonHandler handler) const {
  return exchange(*api, request_for(http::Method::put, path_to(*this) + "?dryRun=All", delivery, std::move(body)),
                  access_to(*this, "update"), as_object(expected), std::move(handler));
}

Operation ObjectClient::erase(const core::Delivery& delivery, JsonHandler handler) const {
  return exchange(*api, request_for(http::Method::erase, path_to(*this), delivery), access_to(*this, "delete"),
                  as_deletion, std::move(handler));
}

Operation ObjectClient::watch(const core::Delivery& delivery, JsonHandler handler) const {
  return start_job<ObjectWatch>(*this, delivery, std::move(handler));
}

Operation ObjectClient::list_all(const core::Delivery& delivery, JsonHandler handler) const {
  return get_json(*api, collection_of(*this), access_to(*this, "list"), delivery, std::move(handler));
}

Operation get_json(Api& api, std::string target, Access access, const core::Delivery& delivery, JsonHandler handler) {
  return exchange(
      api, request_for(http::Method::get, std::move(target), delivery), std::move(access),
      [](std::string_view body) { return snapshot_of(parse_json(body)); }, std::move(handler));
}

}  // namespace leasehold::detail
