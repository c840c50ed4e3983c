#include <leasehold/kubernetes/lease_lock.hpp>

#include "kubernetes/api.hpp"
#include "kubernetes/lease_codec.hpp"
#include "kubernetes/names.hpp"
#include "kubernetes/status.hpp"
#include "support/entropy.hpp"
#include "support/strings.hpp"

#include <utility>

namespace leasehold {
namespace {

using detail::Access;
using detail::Api;
namespace http = detail::http;

http::Request request_for(std::string target, const core::Delivery& delivery) {
  return {.target = std::move(target), .timeout = delivery.timeout, .fresh_connection = delivery.fresh_connection};
}

/// Turns an outcome into a reply, with `decode` for the body of a success.
template <class Decode>
core::Reply reply_to(http::Outcome outcome, const Access& access, const Decode& decode) {
  if (auto* failure = std::get_if<core::Failure>(&outcome)) {
    return std::move(*failure);
  }
  const auto& response = std::get<http::Response>(outcome);
  if (detail::says_missing(response, access) && access.verb == "get") {
    return core::Snapshot{};
  }
  if (detail::says_missing(response, access) && access.verb == "update") {
    return core::Failure{Errc::conflict, "the Lease was deleted while it was being written."};
  }
  if (response.status != 200 && response.status != 201) {
    return detail::failure_of(response, access);
  }
  try {
    return decode(response.body);
  } catch (const Error& refusal) {
    return detail::failure_of(refusal);
  }
}

Operation exchange_lease(Api& api, http::Request request, Access access, std::string name, Lock::Handler handler) {
  return api.send(
      std::move(request),
      {[access = std::move(access), name = std::move(name), handler = std::move(handler)](http::Outcome outcome) {
        handler(reply_to(std::move(outcome), access,
                         [&](std::string_view body) { return core::Snapshot{detail::decode_lease(body, name)}; }));
      }});
}

/// Lists one Lease, and then watches it from the list's version.
class LeaseWatch {
 public:
  LeaseWatch(std::shared_ptr<Api> api, std::string namespace_name, std::string name, core::Delivery delivery,
             Lock::Handler handler)
      : api_{std::move(api)},
        namespace_name_{std::move(namespace_name)},
        name_{std::move(name)},
        delivery_{delivery},
        handler_{std::move(handler)} {}

  void start() {
    request_ = api_->send(request_for(target(), delivery_), {[this](http::Outcome outcome) {
                            auto reply = reply_to(std::move(outcome), access("list"), [&](std::string_view body) {
                              return detail::decode_lease_list(body, name_);
                            });
                            if (const auto* snapshot = std::get_if<core::Snapshot>(&reply)) {
                              watch_from(snapshot->missing_at);
                            }
                            deliver(std::move(reply));
                          }});
  }

 private:
  /// The selector is also what lets a Role that is limited by resourceNames list and watch.
  [[nodiscard]] std::string target() const {
    return detail::lease_collection(namespace_name_) + "?fieldSelector=metadata.name%3D" + name_;
  }

  [[nodiscard]] Access access(std::string verb) const { return {std::move(verb), "leases", namespace_name_}; }

  void watch_from(core::Version version) {
    // Spread out, so that replicas which started together do not all list together.
    const std::chrono::seconds lifetime{1800 + (detail::random_seed() % 1800)};
    auto request = request_for(target() + "&watch=1&resourceVersion=" + std::to_string(version) +
                                   "&timeoutSeconds=" + std::to_string(lifetime.count()),
                               {delivery_.timeout});
    request.stream_lifetime = lifetime + delivery_.timeout;
    request_ = api_->send(std::move(request), {[this](http::Outcome outcome) {
                                                 deliver(reply_to(std::move(outcome), access("watch"),
                                                                  [](std::string_view) { return ended(); }));
                                               },
                                               [this](std::string_view line) { on_line(line); }});
  }

  static core::Failure ended() { return {Errc::watch_ended, "the watch has ended."}; }

  void on_line(std::string_view line) {
    std::optional<core::Reply> reply;
    try {
      auto event = detail::trim(line).empty() ? detail::WatchEvent{} : detail::decode_watch_event(line, name_);
      if (event.snapshot) {
        reply = std::move(*event.snapshot);
      } else if (event.is_error) {
        reply = ended();
      }
    } catch (const Error& refusal) {
      reply = detail::failure_of(refusal);
    }
    if (reply) {
      deliver(std::move(*reply));
    }
  }

  void deliver(core::Reply reply) {
    if (std::holds_alternative<core::Failure>(reply)) {
      request_ = {};
    }
    const auto handler = handler_;
    handler(std::move(reply));
  }

  std::shared_ptr<Api> api_;
  std::string namespace_name_;
  std::string name_;
  core::Delivery delivery_;
  Lock::Handler handler_;
  Operation request_;
};

}  // namespace

LeaseLock::LeaseLock(const Client& client, std::string name, LeaseOptions options)
    : api_{Api::of(client)}, name_{std::move(name)}, options_{std::move(options)} {
  if (options_.namespace_name.empty()) {
    options_.namespace_name = client.namespace_name();
  }
  validate_name(name_);
  detail::check_namespace_name(options_.namespace_name);
}

void LeaseLock::validate_name(std::string_view name) { detail::check_lease_name(name); }

boost::asio::any_io_executor LeaseLock::get_executor() const { return api_->executor(); }

std::string LeaseLock::name() const { return options_.namespace_name + "/" + name_; }

Operation LeaseLock::read(const core::Delivery& delivery, Handler handler) {
  return exchange_lease(*api_, request_for(detail::lease_collection(options_.namespace_name) + "/" + name_, delivery),
                        {"get", "leases", options_.namespace_name}, name_, std::move(handler));
}

// Creating by PUT, not POST, is what a Role that is limited by resourceNames allows.
Operation LeaseLock::write(const core::Record& record, const core::Delivery& delivery, Handler handler) {
  auto request = request_for(detail::lease_collection(options_.namespace_name) + "/" + name_, delivery);
  request.method = http::Method::put;
  request.body = detail::encode_lease(record, name_);
  return exchange_lease(*api_, std::move(request), {"update", "leases", options_.namespace_name}, name_,
                        std::move(handler));
}

Operation LeaseLock::watch(const core::Delivery& delivery, Handler handler) {
  return detail::start_job<LeaseWatch>(api_, options_.namespace_name, name_, delivery, std::move(handler));
}

Operation LeaseLock::keep_ready() { return api_->keep_ready(); }

}  // namespace leasehold
