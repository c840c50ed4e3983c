#include "catch.hpp"
#include "contest.hpp"
#include "relay.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <csignal>

namespace test {
namespace {

using leasehold::detail::encode_base64;
using leasehold::detail::to_text;

KeyPair certificate_for(const std::string& user, std::chrono::seconds lifetime = 1h,
                        Subject::Key key = Subject::Key::ec) {
  return issue(ControlPlane::shared().authority(), {.name = user, .key = key, .lifetime = lifetime});
}

std::string exec_credential(const std::string& version, const Json& status) {
  return to_text(
      {{"apiVersion", "client.authentication.k8s.io/" + version}, {"kind", "ExecCredential"}, {"status", status}});
}

/// With no refresh-token, so kubectl never asks the issuer.
std::string oidc_user(const std::string& token) {
  return "auth-provider: {name: oidc, config: {idp-issuer-url: 'https://issuer.invalid', client-id: c, id-token: " +
         token + "}}";
}

void await_expiry(std::chrono::system_clock::time_point expiry) {
  REQUIRE(eventually([&] { return std::chrono::system_clock::now() > expiry + 1s; }));
}

TEST_CASE("every kind of credential leads", "[credentials]") {
  Contest contest;
  const Scratch& files = contest.files();
  contest.grant_user("jane");
  const auto token = contest.new_account("plugin");
  const auto inline_pair = [](const KeyPair& pair) {
    return "client-certificate-data: " + encode_base64(pair.certificate) +
           ", client-key-data: " + encode_base64(pair.key);
  };
  const auto ec = certificate_for("jane");
  const auto middle = issue(ControlPlane::shared().authority(), {.name = "middle", .is_authority = true});
  const auto chained = issue(middle, {.name = "jane"});
  files.write("both.pem", ec.certificate + ec.key);
  files.write("token", token + "\r\n");
  files.write("v1", exec_credential("v1", {{"clientCertificateData", ec.certificate}, {"clientKeyData", ec.key}}));
  files.write("v1beta1", exec_credential("v1beta1", {{"token", token}}));
  // Stand-ins for the clouds' plugins, which answer only when called as the real ones are.
  files.write_script("bin/aws",
                     R"([ "$* $AWS_PROFILE" = "--region r eks get-token --cluster-name c prod" ] && cat v1beta1)");
  files.write_script("bin/gke-gcloud-auth-plugin",
                     R"(echo "$KUBERNETES_EXEC_INFO" | grep -q '"server":"https' && cat v1beta1)");
  files.write_script("bin/kubelogin", R"([ "$*" = "get-token --login azurecli" ] && cat v1beta1)");
  const std::string beta = "exec: {apiVersion: client.authentication.k8s.io/v1beta1, ";

  for (const std::string& user :
       Words{"token: " + token, "tokenFile: token", oidc_user(token), "token: " + token + ", " + oidc_user("unused"),
             inline_pair(ec), inline_pair(certificate_for("jane", 1h, Subject::Key::rsa)),
             inline_pair(certificate_for("jane", 1h, Subject::Key::ed25519)),
             inline_pair({chained.certificate + middle.certificate, chained.key}),
             "client-certificate: both.pem, client-key: both.pem",
             "token: admin-token, as: jane, as-groups: [a], as-user-extra: {acme.com/b: [c]}",
             "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: [" +
                 files / "v1" + "]}",
             beta + "command: aws, args: [--region, r, eks, get-token, --cluster-name, c], env: [{name: AWS_PROFILE, "
                    "value: prod}]}",
             beta + "command: gke-gcloud-auth-plugin, args: null, env: null, provideClusterInfo: true, "
                    "interactiveMode: IfAvailable}",
             beta + "command: ./bin/kubelogin, args: [get-token, --login, azurecli], env: null, provideClusterInfo: "
                    "false}"}) {
    CAPTURE(user.substr(0, 100));
    auto& replica = contest.join_as_leader({.user = user, .environment = {"PATH=" + files / "bin:/usr/bin:/bin"}});
    CHECK(replica.process().stop(SIGTERM) == 0);
    CHECK(replica.log().empty());
  }
}

TEST_CASE("an oidc id-token works as in kubectl, and once it has expired the cure is given", "[credentials]") {
  Contest contest;
  contest.create_lease("{}");
  // Each character that base64url has of its own is in these claims.
  const std::string claims = "eyJleHAiOjE3MDAwMDAwMDAsInN1YiI6Ij8_Pz4-Pn5-fiJ9";
  const bool expired = GENERATE(false, true);
  const auto token = expired ? "e30." + claims + ".c2lnbmVk" : contest.new_account("jane");
  const Words flags{"--kubeconfig", contest.kubeconfig({.user = oidc_user(token)})};
  const auto ours = run(Words{LEASEHOLD_COMMAND, "status", "--name=x"} + flags);
  CHECK(ours.code == (expired ? 1 : 0));
  if (have_program("kubectl")) {
    CHECK(run(Words{"kubectl", "get", "lease", "x"} + flags).code == ours.code);
  }
  if (expired) {
    for (const auto& said : {ours.err, run(Words{LEASEHOLD_COMMAND, "doctor"} + flags).out}) {
      CHECK(occurrences(said, "the token expired at 2023-11-14T22:13:20") == 1);
      CHECK_THAT(said, contains("kubectl oidc-login") && !contains(claims));
    }
  }
}

TEST_CASE("a run that may not wait gives up on a server that refuses it", "[credentials]") {
  Contest contest;
  const auto [user, cause] =
      GENERATE(std::pair{"token: app-token", "permission is missing"}, std::pair{"token: wrong", "(401)"});
  auto& replica = contest.join({.user = user, .flags = {"--no-wait", "--timeout=20s", "--", "true"}});
  CHECK(replica.process().wait() == 1);
  CHECK_THAT(replica.log(), contains("--no-wait forbids waiting") && contains(cause));
}

TEST_CASE("an openssl.cnf that allows no TLS is named, with the cure", "[credentials]") {
  const Contest contest;
  contest.create_lease("{}");
  const auto settings = contest.files().write(
      "openssl.cnf", std::string{"openssl_conf = init\n[init]\n"} +
                         GENERATE("providers = list\n[list]\nfips = fips\n[fips]\nmodule = /missing.so\nactivate = 1\n",
                                  "alg_section = algorithms\n[algorithms]\ndefault_properties = provider=missing\n"));
  const Words status{LEASEHOLD_COMMAND, "status", "--name=x", "--kubeconfig", contest.kubeconfig()};
  for (const Words& command : {status, Words{LEASEHOLD_COMMAND, "doctor", "--kubeconfig", contest.kubeconfig()},
                               Words{LEASEHOLD_COMMAND, "status", "--backend=nomad"}}) {
    const auto finished = run(
        command, {"OPENSSL_CONF=" + settings, "NOMAD_ADDR=https://127.0.0.1:" + std::to_string(contest.server_port())});
    CHECK(finished.code == 1);
    CHECK_THAT(finished.out + finished.err, contains(settings) && contains("FIPS") && contains("OPENSSL_CONF"));
  }
  CHECK(run(status, {"OPENSSL_CONF=/dev/null"}).code == 0);
}

TEST_CASE("impersonation acts with the other's rights", "[credentials]") {
  Contest contest;
  contest.join({.user = "token: admin-token, as: nobody"}).await_log(R"(User \"nobody\" cannot get)");
  contest.join({.user = "token: app-token, as: admin"}).await_log("permission is missing to impersonate");
  CHECK(contest.checked_terms() == 0);
}

TEST_CASE("a rotated token costs no term, and a revoked one does, until it is replaced", "[credentials]") {
  Contest contest;
  const auto first = contest.new_account("first");
  const auto second = contest.new_account("second");
  const auto third = contest.new_account("third");
  const bool by_plugin = GENERATE(false, true);
  const auto hand_out = [&](const std::string& token) {
    return contest.files().write("credential", by_plugin ? exec_credential("v1beta1", {{"token", token}}) : token);
  };
  const auto file = hand_out(first);
  auto& replica = contest.join_as_leader(
      {.user = by_plugin
                   ? "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: cat, args: [" + file + "]}"
                   : "tokenFile: " + file});
  hand_out(second);
  contest.revoke("first", first);
  contest.await_renewals();
  CHECK(contest.checked_terms() == 1);

  contest.revoke("second", second);
  replica.await_log("stopped leading: deadline_passed");
  CHECK_THAT(replica.log(), contains("does not accept the credentials (401)") && !contains(first) && !contains(second));
  hand_out(third);
  replica.await_leading();
}

TEST_CASE("a rotated certificate costs no term, even if it is caught half replaced", "[credentials]") {
  Contest contest;
  contest.grant_user("jane");
  const auto expiry = std::chrono::system_clock::now() + 6s;
  const auto old_pair = certificate_for("jane", 6s);
  const auto new_pair = certificate_for("jane");
  contest.files().write("certificate", old_pair.certificate);
  contest.files().write("key", old_pair.key);
  auto& replica = contest.join_as_leader({.user = "client-certificate: certificate, client-key: key",
                                          .flags = {"--lease-duration=12s", "--renew-deadline=10s"}});
  contest.files().write("certificate", new_pair.certificate);
  await_expiry(expiry);
  replica.await_log("does not match its key");
  contest.files().write("key", new_pair.key);
  contest.await_renewals(4);
  CHECK(contest.checked_terms() == 1);
}

TEST_CASE("a plugin's certificate is replaced before it expires", "[credentials]") {
  Contest contest;
  contest.grant_user("jane");
  const auto hand_out = [&](std::chrono::seconds lifetime) {
    const auto pair = certificate_for("jane", lifetime + 1s);
    const auto expiry = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now() + lifetime);
    contest.files().write(
        "credential", exec_credential("v1beta1", {{"clientCertificateData", pair.certificate},
                                                  {"clientKeyData", pair.key},
                                                  {"expirationTimestamp", leasehold::detail::format_time(expiry)}}));
    return expiry;
  };
  const auto expiry = hand_out(6s);
  auto& replica =
      contest.join_as_leader({.user = "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: cat, args: [" +
                                      contest.files() / "credential" + "]}"});
  hand_out(1h);
  await_expiry(expiry);
  contest.await_renewals(4);
  CHECK(replica.log().empty());
  CHECK(contest.checked_terms() == 1);
}

TEST_CASE("a rotated CA costs no term", "[credentials]") {
  const auto& plane = ControlPlane::shared();
  Relay relay;
  Contest contest;
  contest.files().write("ca.crt", plane.authority().certificate);
  const Setup setup{.port = relay.port(), .cluster = "certificate-authority: ca.crt, tls-server-name: rotating.test"};
  contest.join_as_leader(setup);

  const auto next = make_authority("next");
  plane.present_for_rotating_name(issue(next, {.name = "server", .alternative_names = "DNS:rotating.test"}));
  const Words doctor{LEASEHOLD_COMMAND, "doctor", "--kubeconfig", contest.kubeconfig(setup)};
  REQUIRE(eventually([&] { return run(doctor).out.find("not trusted") != std::string::npos; }, 90s));
  contest.files().write("ca.crt", next.certificate);
  relay.silence_open_connections();
  contest.await_renewals();
  CHECK(contest.checked_terms() == 1);
}

}  // namespace
}  // namespace test
