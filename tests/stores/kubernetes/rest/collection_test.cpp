#include <leasehold/core/text.hpp>

#include "catch.hpp"
#include "fake_server.hpp"
#include "server_scripts.hpp"

#include <atomic>
#include <stdexcept>

namespace test {
namespace {

using leasehold::Errc;

/// Lists an empty collection, and leaves the watch to `script`.
FakeServer::Script watched(const FakeServer::Script& script) {
  return [script](Peer& peer, const std::string& request) {
    return request.find("watch=1") == std::string::npos ? peer.write(http_response(200, empty_list_json))
                                                        : script(peer, request);
  };
}

TEST_CASE("a watch's events may be cut anywhere") {
  const auto event = R"({"type":"MODIFIED","object":)" + lease_json + "}\n";
  const FakeServer server{watched([&](Peer& peer, const std::string&) {
    peer.write(chunked_head);
    for (const char letter : event) {
      peer.write(http_chunk({letter}));
    }
    peer.write(http_chunk("\n" + event + event.substr(0, 20)));
    return false;
  })};
  Connected client{server.config()};
  CHECK(is_missing(client.lease.watch()));
  CHECK(record_in(client.lease.next_event()).version == 7);
  CHECK(record_in(client.lease.next_event()).version == 7);
  CHECK(failure_in(client.lease.next_event()).code == Errc::watch_ended);
  CHECK_THAT(server.requests().at(1), contains("fieldSelector=metadata.name%3Dx&watch=1&resourceVersion=5&"));
}

/// Watches with the shortest time-out, of 200 ms, 400 ms and so on, within which this machine brings the first event.
std::chrono::milliseconds watch_with_short_timeout(LockDriver& lease) {
  const auto worked = [](const core::Reply& reply) { return std::holds_alternative<core::Snapshot>(reply); };
  for (auto timeout = 200ms; timeout < 1min; timeout *= 2) {
    lease.set_timeout(timeout);
    if (worked(lease.watch()) && worked(lease.next_event())) {
      return timeout;
    }
  }
  throw std::runtime_error{"the watch brings no event"};
}

std::string event_chunk() { return http_chunk(R"({"type":"MODIFIED","object":)" + lease_json + "}\n"); }

TEST_CASE("a watch may be quiet for longer than the time-out") {
  std::atomic<bool> quiet = true;
  const FakeServer server{watched([&](Peer& peer, const std::string&) {
    peer.write(std::string{chunked_head} + event_chunk());
    return eventually([&] { return !quiet; }) && peer.write(event_chunk());
  })};
  Connected client{server.config()};
  client.io.run_for(2 * watch_with_short_timeout(client.lease));
  quiet = false;
  CHECK(record_in(client.lease.next_event()).version == 7);
}

TEST_CASE("a watch event that drips for ever is dropped") {
  const FakeServer server{watched(endlessly(std::string{chunked_head} + event_chunk(), http_chunk(" ")))};
  Connected client{server.config()};
  const auto timeout = watch_with_short_timeout(client.lease);
  CHECK_THAT(failure_in(client.lease.next_event()).diagnostic,
             contains("did not finish an event within " + leasehold::format_duration(timeout)));
}

TEST_CASE("a watch event that grows for ever is dropped") {
  const FakeServer server{watched(endlessly(std::string{chunked_head}, http_chunk(std::string(60'000, ' '))))};
  Connected client{server.config()};
  CHECK(is_missing(client.lease.watch()));
  CHECK_THAT(failure_in(client.lease.next_event()).diagnostic, contains("a watch event over the limit of 4 MiB"));
}

}  // namespace
}  // namespace test
