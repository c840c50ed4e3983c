#include "basics.hpp"
#include "catch.hpp"
#include "fake_server.hpp"
#include "process.hpp"
#include "server_scripts.hpp"
#include "support/json.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <boost/asio/post.hpp>

namespace test {
namespace {

using leasehold::ExecPlugin;
using namespace leasehold::detail;

std::string printing(const std::string& status) {
  return R"(echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{)" + status + "}}'";
}

bool is_gone(const std::string& pid_file) {
  const auto status = read_file("/proc/" + std::string{trim(read_file(pid_file))} + "/status");
  return status.empty() || status.find("zombie") != std::string::npos;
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
