#include "basics.hpp"
#include "catch.hpp"
#include "fake_server.hpp"

#include <openssl/prov_ssl.h>

#include <fcntl.h>

#include <filesystem>
#include <set>
#include <thread>

namespace test {
namespace {

using leasehold::Errc;

FakeServer::Script answering(const std::string& bytes) {
  return [bytes](Peer& peer, const std::string&) {
    peer.write(bytes);
    return false;
  };
}

/// Sends `opening`, then `piece` again and again until the client hangs up.
FakeServer::Script endlessly(const std::string& opening, const std::string& piece) {
  return [=](Peer& peer, const std::string&) {
    for (bool open = peer.write(opening); open; open = peer.write(piece)) {
      std::this_thread::sleep_for(piece.size() < 100 ? 1ms : 0ms);
    }
    return false;
  };
}

/// Lists an empty collection, and leaves the watch to `script`.
FakeServer::Script watched(const FakeServer::Script& script) {
  return [script](Peer& peer, const std::string& request) {
    return request.find("watch=1") == std::string::npos ? peer.write(http_response(200, empty_list_json))
                                                        : script(peer, request);
  };
}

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

TEST_CASE("the server's certificate is verified as Go verifies it") {
  FakeServer server;
  auto config = server.config();
  const auto present = [&](const Subject& subject) { server.present(issue(server.authority(), subject)); };
  std::string expected = "no error";

  SECTION("another authority") {
    config.certificate_authority.text = make_authority("other").certificate;
    expected = "Set certificate-authority to the CA that signed it";
  }
  SECTION("another address") {
    present({.name = "server", .alternative_names = "IP:127.0.0.2,DNS:127.0.0.1"});
    expected = "its certificate is not for \"127.0.0.1\"";
  }
  SECTION("a name that is only the common name") {
    present({.name = "localhost"});
    config.server = replaced(config.server, "127.0.0.1", "localhost");
    expected = "its certificate is not for \"localhost\"";
  }
  SECTION("expired") {
    present({.name = "server", .alternative_names = "IP:127.0.0.1", .lifetime = -1h});
    expected = "out of date";
  }
  SECTION("TLS 1.1") {
    server.present(issue(server.authority(), {.name = "server", .alternative_names = "IP:127.0.0.1"}), TLS1_1_VERSION);
    expected = "TLS 1.2 or later";
  }
  SECTION("TLS 1.2") {
    server.present(issue(server.authority(), {.name = "server", .alternative_names = "IP:127.0.0.1"}), TLS1_2_VERSION);
  }
  SECTION("a bundle with a comment, a damaged block and a stranger") {
    config.certificate_authority.text = "# ours\n-----BEGIN CERTIFICATE-----\n!!\n-----END CERTIFICATE-----\n" +
                                        make_authority("other").certificate + server.authority().certificate;
  }
  SECTION("the server's own certificate as the anchor") {
    const auto own = issue(server.authority(), {.name = "server", .alternative_names = "IP:127.0.0.1"});
    server.present(own);
    config.certificate_authority.text = own.certificate;
  }
  CHECK_THAT(Connected{config}.try_read(), contains(expected));
  CHECK(server.requests().size() == (expected == "no error" ? 1 : 0));
}

TEST_CASE("with no CA, the system's roots decide") {
  const FakeServer server;
  const Scratch files;
  auto config = server.config();
  config.certificate_authority = {};
  CHECK_THAT(Connected{config}.try_read(), contains("not trusted"));
  const Variable roots{"SSL_CERT_FILE", files.write("roots", server.authority().certificate)};
  CHECK(Connected{config}.try_read() == "no error");
}

TEST_CASE("tls-server-name replaces the host in TLS, but not in HTTP") {
  FakeServer server;
  auto config = server.config();
  Connected{config}.lease.read();
  server.present(issue(server.authority(), {.name = "server", .alternative_names = "DNS:*.cluster.test"}));
  config.tls_server_name = "api.cluster.test";
  CHECK(Connected{config}.try_read() == "no error");
  CHECK_THAT(server.requests().at(0), contains("SNI=\n"));
  CHECK_THAT(server.requests().at(1), contains("SNI=api.cluster.test\n") && contains("Host: 127.0.0.1:"));
}

TEST_CASE("insecure-skip-tls-verify accepts any certificate, and warns") {
  const FakeServer server;
  Connected client{{.server = server.config().server, .insecure_skip_tls_verify = true}};
  CHECK(client.try_read() == "no error");
  CHECK(occurrences(client.log, "insecure-skip-tls-verify is set") == 1);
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

TEST_CASE("a strategy that would crash an alpha server is never sent to it") {
  const FakeServer server{[](Peer& peer, const std::string& request) {
    if (request.starts_with("GET /apis/coordination.k8s.io ")) {
      return peer.write(http_response(200, R"({"kind":"APIGroup","versions":[{"version":"v1alpha2"}]})"));
    }
    const bool asks_resources = request.starts_with("GET /apis/coordination.k8s.io/v1alpha2 ");
    return peer.write(asks_resources
                          ? http_response(200, R"({"kind":"APIResourceList","resources":[{"name":"leasecandidates"}]})")
                          : http_response(500, ""));
  }};
  Connected client{server.config()};
  const leasehold::LeaseCandidate candidate{.binary_version = "1.0.0", .strategy = "example.com/x"};
  const auto store = leasehold::LeaseLock{client.client, "x", {.candidate = candidate}}.make_candidate_store("a");
  std::optional<core::Failure> failure;
  const auto write =
      store->write({}, {30s}, [&](const core::CandidateReply& reply) { failure = std::get<core::Failure>(reply); });
  run_until(client.io, [&] { return failure.has_value(); });
  CHECK_THAT(failure->diagnostic, contains("would crash"));
  CHECK_THAT(server.requests().back(), !contains("PUT"));
}

TEST_CASE("only the API server can say that a Lease is missing") {
  const auto reply_to = [](const std::string& bytes) {
    return Connected{FakeServer{answering(bytes)}.config()}.lease.read();
  };
  CHECK(is_missing(reply_to(http_response(404, R"({"kind":"Status","details":{"kind":"leases"}})"))));
  CHECK(failure_in(reply_to(http_response(404, R"({"kind":"Status","details":{}})"))).code == Errc::rejected);
  CHECK(failure_in(reply_to(http_response(404, "<html>Not Found</html>"))).code == Errc::bad_reply);
  CHECK(failure_in(reply_to(http_response(200, "{}"))).code == Errc::bad_reply);
  CHECK(failure_in(reply_to(http_response(200, lease_json).substr(0, 60))).code == Errc::unreachable);
  CHECK(failure_in(reply_to("SSH-2.0-OpenSSH\r\n\r\n")).code == Errc::bad_reply);
  CHECK(failure_in(reply_to(http_response(504, R"({"status":"Failure"})"))).maybe_applied);
  CHECK(failure_in(reply_to(http_response(429, "Too many requests", "Retry-After: 3\r\n"))).retry_after == 3s);
}

}  // namespace
}  // namespace test
