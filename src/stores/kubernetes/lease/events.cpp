#include "stores/kubernetes/lease/events.hpp"

#include <leasehold/clock.hpp>

#include "support/entropy.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

namespace leasehold::detail {
namespace {

/// Lets the release go first, since a TLS handshake would share its thread.
constexpr std::chrono::milliseconds event_delay{25};
/// This is also how long an Event can keep a program from exiting.
constexpr std::chrono::seconds event_lifetime{2};

constexpr std::chrono::seconds event_retry_period{2};
constexpr std::size_t most_unsent_events = 32;

std::string encode_event(const ObjectClient& lease, const std::optional<core::Record>& record, EventType type,
                         const std::string& message) {
  const auto& name = lease.expected.name;
  Json subject{
      {"kind", "Lease"}, {"apiVersion", "coordination.k8s.io/v1"}, {"namespace", lease.namespace_name}, {"name", name}};
  if (record) {
    subject["uid"] = record->uid;
    subject["resourceVersion"] = std::to_string(record->version);
  }
  constexpr std::size_t longest_stem = 253 - 17;
  const auto stem = name.substr(0, name.find_last_not_of("-.", longest_stem - 1) + 1);
  const auto time = format_time(Clock::system()->wall());
  return to_text({{"apiVersion", "v1"},
                  {"kind", "Event"},
                  {"metadata", {{"name", stem + "." + to_hex(random_seed())}}},
                  {"involvedObject", subject},
                  {"type", type == EventType::normal ? "Normal" : "Warning"},
                  {"reason", "LeaderElection"},
                  {"message", message},
                  {"source", {{"component", "leasehold"}}},
                  {"firstTimestamp", time},
                  {"lastTimestamp", time},
                  {"count", 1}});
}

/// Owned by its own time-out, so that it outlives the elector but not the execution context.
struct Posting {
  Operation step;
  Operation lifetime;
};

}  // namespace

void EventRecorder::record(const std::optional<core::Record>& record, EventType type, const std::string& message) {
  post(encode_event(lease_, record, type, message));
}

void EventRecorder::post(const std::string& event) {
  const auto api = lease_.api;
  const auto posting = std::make_shared<Posting>();
  const auto try_later = [weak = weak_from_this(), event] {
    if (const auto self = weak.lock()) {
      self->post_later(event);
    }
  };
  const auto on_end = [api, try_later, &lifetime = posting->lifetime,
                       space = lease_.namespace_name](const http::Outcome& outcome) {
    const auto* response = std::get_if<http::Response>(&outcome);
    // The election's own requests tell of an outage. A 409 says that an earlier attempt has landed.
    if (response == nullptr || response->status >= 500 || response->status == 429 || response->status == 401) {
      try_later();
    } else if (response->status != 201 && response->status != 409) {
      api->warn(response->status == 403 && response->body.find(" cannot create ") != std::string::npos
                    ? "no Event is recorded, since permission is missing to create events in namespace " +
                          quote(space) + ". Grant that in the Role, or turn Events off."
                    : "an Event was not recorded, since the server answered " + std::to_string(response->status) + ".");
    }
    const Operation done = std::move(lifetime);
  };
  const http::Request request{.method = http::Method::post,
                              .target = "/api/v1/namespaces/" + lease_.namespace_name + "/events",
                              .body = event,
                              .timeout = event_lifetime,
                              .priority = http::Priority::background};
  posting->lifetime = after(api->executor(), event_lifetime, [posting, try_later] { try_later(); });
  posting->step = after(api->executor(), event_delay,
                        [api, &step = posting->step, request, on_end] { step = api->send(request, {on_end}); });
}

void EventRecorder::post_later(const std::string& event) {
  unsent_.push_back(event);
  if (unsent_.size() > most_unsent_events) {
    unsent_.pop_front();
  }
  retry_ = after(lease_.api->executor(), event_retry_period, [this] {
    for (const auto& each : std::exchange(unsent_, {})) {
      post(each);
    }
  });
}

}  // namespace leasehold::detail
