#include "catch.hpp"
#include "fake_server.hpp"
#include "server_scripts.hpp"

#include <fcntl.h>

#include <filesystem>
#include <set>

namespace test {
namespace {

using leasehold::Errc;

TEST_CASE("requests share a connection, and go below the server's path") {
  FakeServer server;
  auto config = server.config();
  config.server += "/k8s/c-1/";
  Connected client{config};
  for (int count = 0; count < 3; ++count) {
    CHECK(record_in(client.lease.read()).version == 7);
  }
  CHECK(server.listener().accepted() == 1);
  CHECK_THAT(
      server.requests().at(0),
      contains("GET /k8s/c-1/apis/coordination.k8s.io/v1/namespaces/default/leases/x HTTP/1.1\r\nHost: 127.0.0.1:") &&
          contains("User-Agent: leasehold/"));
}

TEST_CASE("the spare connection is dialled again when the server closes it") {
  FakeServer server;
  Connected client{server.config()};
  client.lease.read();
  client.io.run_for(1100ms);  // A connection that is closed sooner is not worth dialling again.
  server.listener().close_connections();
  run_until(client.io, [&] { return server.listener().accepted() == 2; });
  CHECK(client.try_read() == "no error");
}

TEST_CASE("sockets are closed on exec") {
  const auto inherited = [] {
    std::set<int> numbers;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
      if (const int number = std::stoi(entry.path().filename()); entry.is_socket() && ::fcntl(number, F_GETFD) == 0) {
        numbers.insert(number);
      }
    }
    return numbers;
  };
  const auto before = inherited();
  FakeServer server;
  Connected client{server.config()};
  client.lease.read();
  CHECK(inherited() == before);
}

TEST_CASE("a server that hangs up in the middle of a request raises no SIGPIPE") {
  const Listener server{[](Peer&) {}};
  Connected client{{.server = "http://127.0.0.1:" + std::to_string(server.port())}};
  CHECK(failure_in(client.lease.write({.spec = {.holder = std::string(3'000'000, 'a')}})).code == Errc::unreachable);
}

TEST_CASE("every step has a time-out") {
  const auto failure_from = [](leasehold::Config config) {
    Connected client{std::move(config)};
    client.lease.set_timeout(300ms);
    return failure_in(client.lease.read());
  };
  const Listener mute{[](Peer& peer) { peer.wait_for_close(); }};
  const auto address = "127.0.0.1:" + std::to_string(mute.port());
  core::Failure failure;
  SECTION("the handshake") {
    failure = failure_from({.server = "https://" + address, .insecure_skip_tls_verify = true});
    CHECK_FALSE(failure.maybe_applied);
  }
  SECTION("a proxy's answer") {
    failure = failure_from(
        {.server = "https://" + address, .proxy_url = "socks5://" + address, .insecure_skip_tls_verify = true});
  }
  SECTION("the answer") { failure = failure_from({.server = "http://" + address}); }
  SECTION("a head that drips") {
    failure = failure_from(FakeServer{endlessly("HTTP/1.1 200 OK\r\nX: ", "a")}.config());
  }
  SECTION("a body that drips") {
    failure = failure_from(FakeServer{endlessly("HTTP/1.0 200 OK\r\n\r\n", " ")}.config());
  }
  CHECK(failure.code == Errc::timed_out);
  CHECK_THAT(failure.diagnostic, contains("within 300ms"));
}

TEST_CASE("a reply past a limit is dropped, and the next request works") {
  const std::string block(60'000, ' ');
  FakeServer::Script script;
  std::string limit = "a reply over the limit of 4 MiB";
  SECTION("a stated length") { script = answering("HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n"); }
  SECTION("endless chunks") { script = endlessly(std::string{chunked_head}, http_chunk(block)); }
  SECTION("an endless body") { script = endlessly("HTTP/1.0 500 X\r\n\r\n", block); }
  SECTION("an endless header") {
    script = endlessly("HTTP/1.1 200 OK\r\nX: a", block);
    limit = "a header over the limit of 32 KiB";
  }
  SECTION("an endless chunk header") {
    script = endlessly(std::string{chunked_head} + "1;", std::string(1000, 'a'));
    limit = "a chunk header over the limit of 4 KiB";
  }
  SECTION("deep JSON") {
    script = answering(http_response(200, std::string(1'000'000, '['), "Connection: close\r\n"));
    limit = "nested past the limit of 64 levels";
  }
  std::atomic<bool> first = true;
  const FakeServer server{[&](Peer& peer, const std::string& request) {
    return first.exchange(false) ? script(peer, request) : peer.write(http_response(200, lease_json));
  }};
  Connected client{server.config()};
  const auto failure = failure_in(client.lease.read());
  CHECK(failure.code == Errc::limit_exceeded);
  CHECK_THAT(failure.diagnostic, contains(limit));
  CHECK(client.try_read() == "no error");
}

}  // namespace
}  // namespace test
