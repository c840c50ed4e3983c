#include "basics.hpp"
#include "catch.hpp"
#include "fake_server.hpp"
#include "server_scripts.hpp"
#include "support/json.hpp"
#include "support/strings.hpp"

#include <array>

namespace test {
namespace {

using leasehold::Config;
using namespace leasehold::detail;

TEST_CASE("each credential is sent as kubectl sends it") {
  const FakeServer server;
  const Scratch files;
  auto config = server.config();
  std::string expected = "Authorization: Bearer inline\r\n";
  config.token = "inline\n";
  SECTION("a token") {}
  SECTION("a token file, which wins") {
    config.token_file = files.write("token", std::string{"\xff\xfe"
                                                         "f\0\r\0\n\0",
                                                         8});
    expected = "Authorization: Bearer f\r\n";
  }
  SECTION("a token, which covers for a missing file") { config.token_file = files / "missing"; }
  SECTION("a token, beside which a plugin is never run") { config.exec = {.command = files / "missing"}; }
  SECTION("a password") {
    config.token.clear();
    config.username = "user";
    config.password = "pass";
    expected = "Authorization: Basic dXNlcjpwYXNz\r\n";
  }
  SECTION("impersonation") {
    config.impersonate = {"jane", "7", {"a", "b"}, {{"acme.com/a b%", {"x"}}}};
    expected =
        "Impersonate-User: jane\r\nImpersonate-Uid: 7\r\nImpersonate-Group: a\r\nImpersonate-Group: b\r\n"
        "Impersonate-Extra-acme.com%2Fa%20b%25: x\r\n";
  }
  CHECK(Connected{config}.try_read() == "no error");
  CHECK_THAT(server.requests().at(0), contains(expected));
}

TEST_CASE("a contradictory or unusable configuration fails at once, and repeats no secret") {
  const Scratch files;
  const auto authority = make_authority("a");
  const auto pair = issue(authority, {.name = "user"});
  const auto refusal = [](Config config) {
    config.server = config.server.empty() ? "https://127.0.0.1:1" : config.server;
    return error_from([&] { const Connected client{config}; });
  };
  CHECK_THAT(refusal({.certificate_authority = {"file", "text"}}), contains("both certificate-authority and"));
  CHECK_THAT(refusal({.certificate_authority = {.text = "text"}}), contains("holds no certificate"));
  CHECK_THAT(refusal({.certificate_authority = {files.write("empty", "")}}), contains("holds no certificate"));
  CHECK_THAT(refusal({.certificate_authority = {files / "none"}}), contains("No such file") && contains("/none"));
  CHECK_THAT(refusal({.certificate_authority = {"/dev/zero"}}), contains("limit of 4 MiB"));
  CHECK_THAT(refusal({.certificate_authority = {.text = "x"}, .insecure_skip_tls_verify = true}),
             contains("Remove insecure"));
  CHECK_THAT(refusal({.token = secret + "\r\nX: y"}), contains("line break") && !contains(secret));
  CHECK_THAT(refusal({.token_file = files.write("two", secret + "\nmore")}), contains("one line") && !contains(secret));
  CHECK_THAT(refusal({.token_file = secret + secret}), contains("move that to token") && !contains(secret));
  CHECK_THAT(refusal({.token = secret, .username = "u"}), contains("both token and username"));
  CHECK_THAT(refusal({.client_certificate = {.text = pair.certificate}}), contains("without client-key"));
  CHECK_THAT(refusal({.client_certificate = {.text = pair.certificate}, .client_key = {.text = authority.key}}),
             contains("does not match its key"));
  CHECK_THAT(refusal({.client_certificate = {.text = pair.certificate}, .client_key = {encode_base64(pair.key)}}),
             contains("holds data, not a path") && !contains("LS0t"));
  CHECK_THAT(refusal({.client_certificate = {.text = pair.certificate},
                      .client_key = {.text = "-----BEGIN ENCRYPTED PRIVATE KEY-----\n"}}),
             contains("Decrypt it"));
  CHECK_THAT(refusal({.impersonate = {.groups = {"admins"}}}), contains("need `as`"));
  CHECK_THAT(refusal({.impersonate = {"a\r\nX: y"}}), contains("control character"));
  CHECK_THAT(refusal({.server = "https://u:" + secret + "@h"}), contains("Move it") && !contains(secret));
  CHECK_THAT(refusal({.proxy_url = "ftp://u:" + secret + "@h"}), contains("proxy-url") && !contains(secret));
}

TEST_CASE("no credential is sent over plain http") {
  std::mutex mutex;
  std::string request;
  const Listener server{[&](Peer& peer) {
    const std::scoped_lock lock{mutex};
    request = peer.read_request();
    peer.write(http_response(200, lease_json));
  }};
  Connected client{{.server = "127.0.0.1:" + std::to_string(server.port()), .token = secret, .impersonate = {"jane"}}};
  CHECK(client.try_read() == "no error");
  const std::scoped_lock lock{mutex};
  CHECK_THAT(request, contains("Impersonate-User: jane") && !contains(secret));
  CHECK_THAT(client.log, contains("no credential is sent"));
}

TEST_CASE("a credential reaches neither a redirect's target nor a message") {
  FakeServer elsewhere;
  const auto answer = GENERATE(0, 1, 2);
  const FakeServer server{[&](Peer& peer, const std::string& request) {
    const std::array answers{http_response(307, request, "Location: " + elsewhere.config().server + "\r\n"),
                             http_response(400, request),
                             http_response(403, to_text({{"kind", "Status"}, {"message", request}}))};
    return peer.write(answers.at(static_cast<std::size_t>(answer)));
  }};
  auto config = server.config();
  config.token = secret;
  const auto diagnostic = Connected{config}.try_read();
  CHECK_THAT(diagnostic, !contains("no error") && !contains(secret) && !contains("\n"));
  CHECK(elsewhere.listener().accepted() == 0);
}

TEST_CASE("a 401 reloads the token file, and a bad file keeps the last good token") {
  const FakeServer server{accepting_only("new")};
  const Scratch files;
  auto config = server.config();
  config.token_file = files.write("token", "old");
  Connected client{config};
  CHECK_THAT(client.try_read(), contains("401"));

  files.write("token", "");
  client.try_read();
  client.try_read();
  CHECK_THAT(server.requests().back(), contains("Bearer old"));
  CHECK(occurrences(client.log, "the last good one stays in use") == 1);

  files.write("token", "new");
  CHECK(client.try_read() == "no error");
}

}  // namespace
}  // namespace test
