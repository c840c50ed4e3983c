#include "basics.hpp"
#include "catch.hpp"
#include "fake_server.hpp"

#include <openssl/prov_ssl.h>

namespace test {
namespace {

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
  SECTION("a name that OpenSSL may not take") {
    config.tls_server_name = GENERATE("k", "a..b");
    expected = "its certificate is not for";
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

}  // namespace
}  // namespace test
