#include "catch.hpp"
#include "fake_server.hpp"
#include "server_scripts.hpp"

#include <thread>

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

TEST_CASE("a watch may be quiet for longer than the time-out") {
  const auto event = http_chunk(R"({"type":"MODIFIED","object":)" + lease_json + "}\n");
  const FakeServer server{watched([&](Peer& peer, const std::string&) {
    peer.write(std::string{chunked_head} + event);
    std::this_thread::sleep_for(2500ms);
    return peer.write(event);
  })};
  Connected client{server.config()};
  client.lease.set_timeout(2s);
  client.lease.watch();
  client.lease.next_event();
  CHECK(record_in(client.lease.next_event()).version == 7);
}

TEST_CASE("a watch event that never ends is dropped") {
  const bool drips = GENERATE(false, true);
  const FakeServer server{
      watched(endlessly(std::string{chunked_head}, http_chunk(std::string(drips ? 1 : 60'000, ' '))))};
  Connected client{server.config()};
  client.lease.set_timeout(drips ? 1s : 30s);
  CHECK(is_missing(client.lease.watch()));
  CHECK_THAT(failure_in(client.lease.next_event()).diagnostic,
             contains(drips ? "did not finish an event within 1s" : "a watch event over the limit of 4 MiB"));
}

}  // namespace
}  // namespace test
