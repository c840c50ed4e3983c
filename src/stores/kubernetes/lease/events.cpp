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

std::string encode_event(const ObjectClient& lease, const std::optional<core::Record>& record,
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
                  {"type", "Normal"},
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

void record_event(const ObjectClient& lease, const std::optional<core::Record>& record, const std::string& message) {
  const auto api = lease.api;
  const auto posting = std::make_shared<Posting>();
  const auto on_end = [api, &lifetime = posting->lifetime, space = lease.namespace_name](const http::Outcome& outcome) {
    // The election's own requests tell of trouble with the network.
    if (const auto* response = std::get_if<http::Response>(&outcome); response != nullptr && response->status != 201) {
      api->warn(response->status == 403
                    ? "no Event is recorded, since permission is missing to create events in namespace " +
                          quote(space) + ". Grant that in the Role, or turn Events off."
                    : "an Event was not recorded, since the server answered " + std::to_string(response->status) + ".");
    }
    const Operation done = std::move(lifetime);
  };
  const http::Request request{.method = http::Method::post,
                              .target = "/api/v1/namespaces/" + lease.namespace_name + "/events",
                              .body = encode_event(lease, record, message),
                              .timeout = event_lifetime,
                              .priority = http::Priority::background};
  posting->lifetime = after(api->executor(), event_lifetime, [posting] {});
  posting->step = after(api->executor(), event_delay,
                        [api, &step = posting->step, request, on_end] { step = api->send(request, {on_end}); });
}

}  // namespace leasehold::detail
