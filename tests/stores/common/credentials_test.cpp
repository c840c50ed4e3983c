#include <leasehold/nomad/variable_lock.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "fake_server.hpp"
#include "process.hpp"
#include "support/json.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <boost/asio/post.hpp>

#include <array>

namespace test {
namespace {

using leasehold::Config;
using leasehold::ExecPlugin;
using namespace leasehold::detail;

const std::string secret = "s3cret-token";

std::string printing(const std::string& status) {
  return R"(echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{)" + status + "}}'";
}

FakeServer::Script accepting_only(const std::string& token) {
  return [token](Peer& peer, const std::string& request) {
    const bool known = request.find("Bearer " + token + "\r\n") != std::string::npos;
    return peer.write(known ? http_response(200, lease_json) : http_response(401, ""));
  };
}

bool is_gone(const std::string& pid_file) {
  const auto status = read_file("/proc/" + std::string{trim(read_file(pid_file))} + "/status");
  return status.empty() || status.find("zombie") != std::string::npos;
}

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

TEST_CASE("a plugin gets its arguments untouched, its environment and the cluster") {
  const FakeServer server{accepting_only(secret)};
  const Scratch files;
  auto config = server.config();
  config.exec = {.command = files.write_script(
                     "plugin", R"(printf '%s|' "$@" "$PROFILE" > got; echo "$KUBERNETES_EXEC_INFO" > info;)" +
                                   printing(R"("token":")" + secret + '"')),
                 .arguments = {"two words", "$(touch x); *"},
                 .environment = {{"PROFILE", "prod"}},
                 .provide_cluster_info = true,
                 .cluster_config = R"({"audience":"a"})"};
  Connected client{config};
  CHECK(client.try_read() == "no error");
  CHECK(read_file(files / "got") == "two words|$(touch x); *|prod|");
  const Json cluster{{"server", config.server},
                     {"certificate-authority-data", encode_base64(server.authority().certificate)},
                     {"config", {{"audience", "a"}}}};
  CHECK(to_text(parse_json(read_file(files / "info"))) ==
        to_text({{"apiVersion", "client.authentication.k8s.io/v1"},
                 {"kind", "ExecCredential"},
                 {"spec", {{"interactive", false}, {"cluster", cluster}}}}));
}

TEST_CASE("a plugin that fails is explained, without its output") {
  const FakeServer server;
  const Scratch files;
  const auto failure_of = [&](const ExecPlugin& plugin) {
    auto config = server.config();
    config.exec = plugin;
    return Connected{config}.try_read();
  };
  const auto script = [&](const std::string& body) {
    return ExecPlugin{.command = files.write_script("plugin", body)};
  };
  CHECK_THAT(failure_of({.command = "no-such-plugin", .install_hint = "Ask\nIT."}),
             contains("was not found") && contains("IT."));
  CHECK_THAT(failure_of({.command = files.write("text", "")}), contains("could not be started"));
  CHECK_THAT(failure_of(script("echo " + secret + "; exit 3")), contains("exited with code 3") && !contains(secret));
  CHECK_THAT(failure_of(script("echo " + secret)), contains("not JSON") && !contains(secret));
  CHECK_THAT(failure_of(script("exec yes")), contains("limit of 1 MiB"));
  CHECK_THAT(failure_of(script(printing(""))), contains("neither status.token nor"));
  CHECK_THAT(failure_of(script(replaced(printing(R"("token":"t")"), "/v1", "/v1beta1"))),
             contains("another apiVersion"));
  CHECK_THAT(failure_of(script(printing(R"("token":"t","expirationTimestamp":"soon")"))), contains("RFC 3339"));
  CHECK(server.requests().empty());
}

TEST_CASE("a plugin is not taken from the working folder") {
  const FakeServer server;
  const Scratch files;
  files.write_script("plugin", "touch ran");
  auto config = server.config();
  const auto kubeconfig = files.write(
      "config", "contexts: [{context: {}}]\nclusters: [{cluster: {server: '" + config.server +
                    "', insecure-skip-tls-verify: true}}]\nusers: [{user: {exec: {command: plugin, apiVersion: "
                    "client.authentication.k8s.io/v1beta1}}}]");
  const auto finished = run({"env", "-C", files / ".", GENERATE("PATH=:/bin", "PATH=/bin:", "PATH=."),
                             LEASEHOLD_COMMAND, "status", "--kubeconfig", kubeconfig});
  CHECK_THAT(finished.err, contains("relative entry of PATH"));
  CHECK_FALSE(std::filesystem::exists(files / "ran"));
}

TEST_CASE("Nomad's basic authentication is sent beside the token, which is reloaded when the Task API fails it") {
  const FakeServer server{[](Peer& peer, const std::string&) {
    return peer.write(http_response(500, "Server error authenticating request\n"));
  }};
  const Scratch files;
  const Variable authentication{"NOMAD_HTTP_AUTH", "user:password"};
  auto config = leasehold::nomad::load_config();
  config.address = server.config().server;
  config.certificate_authority = server.config().certificate_authority;
  config.token_file = files.write("token", "expired");
  boost::asio::io_context io;
  LockDriver lease{
      io, std::make_unique<leasehold::nomad::VariableLock>(leasehold::nomad::Client{io.get_executor(), config}, "x")};

  files.write("token", "renewed");
  CHECK_THAT(failure_in(lease.read()).diagnostic,
             contains("could not authenticate the token") && !contains("NOMAD_REGION"));
  CHECK_THAT(server.requests().back(), contains("X-Nomad-Token: expired") && contains("Basic dXNlcjpwYXNzd29yZA=="));
  CHECK(eventually([&] { return lease.read(), server.requests().back().find("Token: renewed") != std::string::npos; },
                   5s));
}

TEST_CASE("a plugin that hangs blocks nothing, and is killed with its children") {
  const FakeServer server;
  const Scratch files;
  auto config = server.config();
  config.exec = {.command = files.write_script("plugin", "sleep 600 & echo $! > new; mv new pid; wait")};
  SECTION("at its time-out") {
    config.exec->timeout = 1s;
    CHECK_THAT(Connected{config}.try_read(), contains("was killed after 1s"));
  }
  SECTION("when nobody needs it any more") {
    Connected client{config};
    bool ran = false;
    run_until(client.io, [&] { return std::filesystem::exists(files / "pid"); });
    boost::asio::post(client.client.get_executor(), [&] { ran = true; });
    run_until(client.io, [&] { return ran; });
  }
  REQUIRE_FALSE(read_file(files / "pid").empty());
  CHECK(eventually([&] { return is_gone(files / "pid"); }));
}

TEST_CASE("a plugin runs again ahead of the expiry, with no request waiting for it") {
  const FakeServer server{accepting_only("first")};
  const Scratch files;
  const auto expiry = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now() + 4s);
  auto config = server.config();
  config.exec = {.command = files.write_script(
                     "plugin", "if [ -e once ]; then touch twice; exec sleep 600; fi; touch once;" +
                                   printing(R"("token":"first","expirationTimestamp":")" + format_time(expiry) + '"'))};
  Connected client{config};
  run_until(client.io, [&] { return std::filesystem::exists(files / "twice"); });
  CHECK(server.requests().empty());  // So it was not a refusal that ran it.
  CHECK(client.try_read() == "no error");
}

TEST_CASE("a 401 runs the plugin again, and nothing else does") {
  const FakeServer server{accepting_only("2")};
  const Scratch files;
  auto config = server.config();
  config.exec = {.command =
                     files.write_script("plugin", "echo >> runs;" + printing(R"x("token":"'$(wc -l < runs)'")x"))};
  Connected client{config};
  SECTION("under an elector") {}
  SECTION("for lone requests") { client.ready = {}; }
  CHECK_THAT(client.try_read(), contains("401"));
  CHECK(eventually([&] { return client.try_read() == "no error"; }));
  CHECK(client.try_read() == "no error");
  CHECK(read_file(files / "runs") == "\n\n");
}

}  // namespace
}  // namespace test
