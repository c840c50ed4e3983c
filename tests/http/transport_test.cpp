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
    expected = "No CA in certificate-authority signed it";
  }
  SECTION("an authority of the same name, with another key") {
    config.certificate_authority.text = make_authority("fake").certificate;
    expected = "No CA in certificate-authority signed it";
  }
  SECTION("an old and a new authority of the same name") {
    const auto other = make_authority("fake").certificate;
    auto& roots = config.certificate_authority.text;
    roots = GENERATE(false, true) ? other + roots : roots + other;
  }
  SECTION("an authority with odd line ends") {
    auto& roots = config.certificate_authority.text;
    roots = replaced(roots, "\n", GENERATE("\r", "\r\r\n", "\n\n", "\r\n\r\n", "\n  "));
  }
  SECTION("a certificate that is only for clients") {
    present({.name = "server", .alternative_names = "IP:127.0.0.1", .netscape_type = "client"});
    expected = "is not for TLS servers";
  }
  SECTION("a certificate with its authority's subject") {
    present({.name = "fake", .alternative_names = "IP:127.0.0.1"});
    expected = "has the same subject as its issuer";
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

TEST_CASE("LeaseCandidates are used in v1 where it has them") {
  const FakeServer server{[](Peer& peer, const std::string& request) {
    const bool asks_group = request.starts_with("GET /apis/coordination.k8s.io ");
    return peer.write(
        http_response(200, asks_group ? R"({"kind":"APIGroup","versions":[{"version":"v1"},{"version":"v1beta1"}]})"
                                      : R"({"kind":"APIResourceList","resources":[{"name":"leasecandidates"}]})"));
  }};
  Connected client{server.config()};
  const leasehold::LeaseCandidate candidate{.binary_version = "1.0.0", .strategy = "example.com/x"};
  const auto store = leasehold::LeaseLock{client.client, "x", {.candidate = candidate}}.make_candidate_store("a");
  bool answered = false;
  const auto read = store->read({30s}, [&](const auto&) { answered = true; });
  run_until(client.io, [&] { return answered; });
  CHECK_THAT(server.requests().back(),
             contains("GET /apis/coordination.k8s.io/v1/namespaces/default/leasecandidates/a"));
}

TEST_CASE("a 429 gets the advice that its evidence supports, and a Retry-After that is a date counts") {
  std::string answer;
  const FakeServer server{[&](Peer& peer, const std::string&) { return peer.write(answer); }};
  Connected client{server.config()};

  answer = http_response(429, R"({"kind":"Status","message":"storage is (re)initializing"})",
                         "X-Kubernetes-Pf-Flowschema-Uid: 1\r\n");
  CHECK_THAT(client.try_read(), contains("filling its cache") && !contains("FlowSchema"));

  answer = http_response(429, "slow down",
                         "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\nRetry-After: Sun, 06 Nov 1994 08:50:07 GMT\r\n");
  const auto failure = failure_in(client.lease.read());
  CHECK(failure.retry_after == 30s);
  CHECK_THAT(failure.diagnostic, !contains("FlowSchema"));
}

TEST_CASE("a client certificate is offered to an https proxy, even from a CA with a weak key") {
  const auto root = make_authority("root");
  const auto weak = issue(root, {.name = "weak", .key = Subject::Key::weak_rsa, .is_authority = true});
  const auto ours = issue(weak, {.name = "client"});
  const auto proxy_identity = issue(root, {.name = "proxy", .alternative_names = "IP:127.0.0.1"});
  FakeServer server;
  std::atomic<bool> offered = false;
  const Listener proxy{[&](Peer& client) {
    if (client.accept_tls(proxy_identity) && !client.read_request().empty()) {
      offered = client.has_certificate();
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.splice(*Peer::dial(server.listener().port()));
    }
  }};
  auto config = server.config();
  config.proxy_url = "https://127.0.0.1:" + std::to_string(proxy.port());
  config.certificate_authority.text += root.certificate;
  config.client_certificate.text = ours.certificate + weak.certificate;
  config.client_key.text = ours.key;
  CHECK(Connected{config}.try_read() == "no error");
  CHECK(offered);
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
