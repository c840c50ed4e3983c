// Reaching the server, and being allowed in.

#include "catch.hpp"
#include "contest.hpp"
#include "relay.hpp"

#include <csignal>

namespace test {
namespace {

Setup as_app() { return {.user = "token: app-token"}; }

Finished doctor(const Contest& contest, const Setup& setup) {
  return run(Words{LEASEHOLD_COMMAND, "doctor", "--kubeconfig", contest.kubeconfig(setup)} + setup.flags,
             setup.environment);
}

TEST_CASE("trouble that a person must mend gets one message, with the cause and the cure", "[access]") {
  Relay relay{[](std::string&) { return ""; }};
  relay.set(Relay::Mode::intercepting);  // So that each attempt is a connection, and can be counted.
  Contest contest;
  Setup setup{relay.port()};
  std::string expected;
  SECTION("an untrusted certificate") {
    setup.cluster = "certificate-authority: " + contest.files().write("other.crt", make_authority("other").certificate);
    expected = "No CA in certificate-authority signed it";
  }
  SECTION("a missing namespace") {
    setup.flags = {"-n", "nowhere"};
    expected = "the namespace \"nowhere\" does not exist. Create it";
  }
  SECTION("a wrong token") {
    setup.user = "token: wrong";
    expected = "does not accept the credentials (401). Renew";
  }
  SECTION("no permission") {
    setup.user = as_app().user;
    expected = "permission is missing to get leases in namespace \"" + contest.name() + "\". Grant that verb";
  }
  SECTION("no permission to create") {
    setup.user = as_app().user;
    contest.grant(R"(["get","update","list","watch"])");
    expected = "permission is missing to create leases";
  }
  auto& replica = contest.join(setup);
  replica.await_log(expected);
  REQUIRE(eventually([&] { return relay.accepted() > 8; }));
  CHECK(replica.process().stop(SIGTERM) == 0);
  CAPTURE(replica.log());
  CHECK(occurrences(replica.log(), "\n") == 1);
}

TEST_CASE("a Role without watch polls, and permissions that come late are picked up", "[access]") {
  Contest contest;
  auto& first = contest.join(as_app());
  first.await_log("permission is missing");
  contest.grant(R"(["get","create","update"])");
  first.await_leading();

  auto& second = contest.join_as_follower({.user = as_app().user, .flags = {"--log-level=info"}});
  first.process().stop(SIGTERM);
  second.await_leading();
  contest.grant(R"(["list","watch"])");
  CHECK(occurrences(second.log(), "polling every 500ms") == 1);
  second.await_log("polling has stopped");
  CHECK(contest.checked_terms() == 2);
}

TEST_CASE("a Role that is limited by resourceNames is enough", "[access]") {
  Contest contest;
  contest.grant(R"(["get","create","update","list","watch"])", true);
  auto& first = contest.join_as_leader(as_app());
  auto& second = contest.join_as_follower(as_app());
  contest.await_renewals(2);
  first.process().stop(SIGTERM);
  second.await_leading();
  CHECK((first.log() + second.log()).empty());
}

TEST_CASE("a name may have dead addresses, and DNS may change or hang", "[access]") {
  Relay old_address{{}, "127.0.0.4"};
  Relay new_address{{}, "127.0.0.5", old_address.port()};
  const Listener mute{[](Peer& peer) { peer.wait_for_close(); }, "127.0.0.3", old_address.port()};
  Contest contest;
  contest.files().write("addresses", "127.0.0.2 127.0.0.3 127.0.0.4");
  auto& replica = contest.join_as_leader(
      {.port = old_address.port(), .host = "api.test", .environment = preloading(contest.files())});

  contest.files().write("addresses", "127.0.0.5");
  old_address.set(Relay::Mode::refusing);
  contest.await_renewals(4);
  contest.files().write("addresses", "hang");
  new_address.silence_open_connections();
  contest.await_renewals();
  CHECK(contest.checked_terms() == 1);

  new_address.set(Relay::Mode::refusing);
  replica.await_log("stopped leading: deadline_passed");
  CHECK(replica.process().stop(SIGTERM) == 0);
}

TEST_CASE("DNS that has never answered does not hold up an exit", "[access]") {
  Contest contest;
  contest.files().write("addresses", "hang");
  auto& replica = contest.join({.host = "api.test", .environment = preloading(contest.files())});
  replica.await_log("is unreachable, or too slow to answer");
  CHECK(replica.process().stop(SIGTERM) == 0);
}

TEST_CASE("real proxies carry an election", "[access]") {
  Contest contest;
  if (!have_program("tinyproxy") || !have_program("microsocks")) {
    return;
  }
  // Only the proxies can resolve the server's name.
  const Scratch proxy_files;
  proxy_files.write("addresses", "127.0.0.1");
  const auto http_port = free_port();
  const auto socks_port = free_port();
  const Process tinyproxy{
      {"tinyproxy", "-d", "-c",
       proxy_files.write("conf", "Listen 127.0.0.1\nBasicAuth user s3cret\nPort " + std::to_string(http_port) + "\n")},
      preloading(proxy_files)};
  const Process microsocks{
      {"microsocks", "-i", "127.0.0.1", "-p", std::to_string(socks_port), "-u", "user", "-P", "s3cret"},
      preloading(proxy_files)};
  const Listener tls_front{[&, identity = ControlPlane::shared().server_identity()](Peer& client) {
    if (client.accept_tls(identity)) {
      client.splice(*Peer::dial(http_port));
    }
  }};
  REQUIRE(eventually([&] { return Peer::dial(http_port)->is_open() && Peer::dial(socks_port)->is_open(); }));

  const auto url = [](const std::string& start, std::uint16_t port) {
    return start + "@127.0.0.1:" + std::to_string(port);
  };
  const auto with = [&](const std::string& proxy_url, const Words& environment) {
    Setup setup{.host = "api.test", .environment = preloading(contest.files()) + environment};
    setup.cluster += ", proxy-url: '" + proxy_url + "'";
    return setup;
  };
  for (const Setup& setup :
       {with(url("http://user:s3%63ret", http_port), {"NO_PROXY=*"}), with(url("socks5://user:s3cret", socks_port), {}),
        with(url("https://user:s3cret", tls_front.port()), {}),
        with("", {url("HTTPS_PROXY=user:s3cret", http_port), "NO_PROXY=other.test"}),
        with("", {url("https_proxy=socks5://user:s3cret", socks_port)})}) {
    CAPTURE(setup.cluster, setup.environment.back());
    auto& replica = contest.join_as_leader(setup);
    contest.await_renewals(1);
    CHECK(replica.process().stop(SIGTERM) == 0);
    CHECK(replica.log().empty());
  }
  CHECK_THAT(doctor(contest, with("", {url("HTTPS_PROXY=user:s3cret", http_port), "NO_PROXY=.test"})).out,
             contains("was not resolved"));
  for (const auto& wrong : {url("http://user:wr0ng", http_port), url("socks5://user:wr0ng", socks_port)}) {
    CHECK_THAT(doctor(contest, with(wrong, {})).out,
               contains("the proxy wants other credentials") && !contains("wr0ng"));
  }
}

TEST_CASE("the doctor stops at the first step that fails", "[access]") {
  const Contest contest;
  const auto last_line = [&](const Setup& setup) {
    const auto finished = doctor(contest, setup);
    CHECK(finished.code == 1);
    return finished.out.substr(finished.out.rfind('\n', finished.out.size() - 2) + 1);
  };
  const auto other_ca = contest.files().write("other.crt", make_authority("other").certificate);
  CHECK_THAT(last_line({.user = "tokenFile: missing"}), contains("failed   configuration"));
  CHECK_THAT(last_line({.user = "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: 'false'}"}),
             contains("failed   credentials"));
  CHECK_THAT(last_line({.port = free_port()}), contains("failed   connection"));
  CHECK_THAT(last_line({.cluster = "certificate-authority: " + other_ca}), contains("failed   TLS"));
  CHECK_THAT(last_line({.user = "token: wrong"}), contains("failed   identity"));
  CHECK_THAT(last_line({.user = ""}), contains("takes us for anonymous"));
  CHECK_THAT(last_line({.flags = {"-n", "nowhere"}}), contains("failed   namespace"));
  CHECK(doctor(contest, {}).code == 0);
  CHECK(ControlPlane::shared().must("GET", contest.leases())["items"].empty());
}

TEST_CASE("the Role that the doctor prints is the cure", "[access]") {
  Contest contest;
  if (!have_program("kubectl")) {
    return;
  }
  Setup setup{.user = "token: " + Namespace{}.new_account("stranger"), .flags = {"--name=x"}};
  const auto sick = doctor(contest, setup);
  CHECK(sick.code == 1);
  CHECK_THAT(sick.out, contains("failed   permission     may not update the Lease \"x\"") &&
                           contains("warning  permission     may not watch"));

  setup.flags.emplace_back("--output=json");
  auto role = text_of(leasehold::detail::parse_json(doctor(contest, setup).out), "missing_grant");
  CHECK(sick.out.ends_with(role));
  if (role.find("YOUR-USER") != std::string::npos) {  // Before 1.28 the server does not say who we are.
    role = replaced(replaced(role, "YOUR-USER", "system:serviceaccounts"), "kind: User", "kind: Group");
  }
  must_run({"kubectl", "--kubeconfig", contest.kubeconfig(), "--cache-dir", contest.files() / "cache", "create",
            "--validate=false", "-f", contest.files().write("role.yaml", role)});
  CHECK(eventually([&] { return doctor(contest, setup).code == 0; }));
  contest.join_as_leader({.user = setup.user});
}

}  // namespace
}  // namespace test
