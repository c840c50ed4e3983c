#include <leasehold/kubernetes/config.hpp>

#include "basics.hpp"
#include "catch.hpp"

namespace test {
namespace {

using leasehold::Config;
using leasehold::ExecPlugin;
using leasehold::load_config;

const std::string clean = R"(apiVersion: v1
kind: Config
current-context: one
clusters:
- name: one
  cluster:
    server: https://one
    certificate-authority: pki/ca.crt
users:
- name: one
  user:
    token: s3cret
contexts:
- name: one
  context: {cluster: one, user: one}
)";

/// An environment with no cluster in it.
struct Machine {
  [[nodiscard]] Config load(leasehold::ConfigSource source = {}) const {
    source.service_account_directory = files / "account";
    return load_config(source);
  }

  [[nodiscard]] Config read(const std::string& text) const { return load({files.write("config", text)}); }

  [[nodiscard]] std::string refusal(const std::string& text) const {
    return error_from([&] { static_cast<void>(read(text)); });
  }

  Scratch files;
  Variable home{"HOME", files / "home"};
  Variable list{"KUBECONFIG", std::nullopt};
  Variable host{"KUBERNETES_SERVICE_HOST", std::nullopt};
  Variable port{"KUBERNETES_SERVICE_PORT", "443"};
  Variable pod_namespace{"POD_NAMESPACE", std::nullopt};
};

TEST_CASE("the cluster is found by the path, then KUBECONFIG, then the home file, then the pod") {
  const Machine machine;
  CHECK_THROWS_WITH(machine.load(), contains("no cluster is configured") && contains(".kube/config"));

  const Variable host{"KUBERNETES_SERVICE_HOST", "fd00::1"};
  CHECK_THROWS_WITH(machine.load(), contains("automountServiceAccountToken"));
  machine.files.write("account/token", "t");
  machine.files.write("account/ca.crt", "");
  CHECK(machine.load().server == "https://[fd00::1]:443");
  CHECK(machine.load().token_file == machine.files / "account/token");
  CHECK(machine.load().certificate_authority.file == machine.files / "account/ca.crt");

  machine.files.write("home/.kube/config", replaced(clean, "//one", "//home"));
  CHECK(machine.load().server == "https://home");
  {
    const Variable missing{"KUBECONFIG", machine.files / "missing"};
    CHECK(machine.load().server == "https://[fd00::1]:443");
  }
  const Variable list{"KUBECONFIG", machine.files.write("listed", replaced(clean, "//one", "//listed"))};
  CHECK(machine.load().server == "https://listed");
  CHECK(machine.read(clean).server == "https://one");
  CHECK(machine.read("# nothing\n").server == "https://[fd00::1]:443");
  CHECK_THROWS_WITH(machine.load({machine.files / "missing"}),
                    contains("cannot read kubeconfig") && contains("No such file"));
}

TEST_CASE("the namespace is the flag's, the context's, the pod's, or default") {
  const Machine machine;
  const auto named = machine.files.write("named", replaced(clean, "user: one}", "user: one, namespace: context}"));
  CHECK(machine.read(clean).namespace_name == "default");
  const Variable host{"KUBERNETES_SERVICE_HOST", "10.0.0.1"};
  machine.files.write("account/token", "t");
  machine.files.write("account/namespace", "file\n");
  CHECK(machine.read(clean).namespace_name == "file");
  const Variable pod{"POD_NAMESPACE", "pod"};
  CHECK(machine.read(clean).namespace_name == "pod");
  CHECK(machine.load({named}).namespace_name == "context");
  CHECK(machine.load({named, "", "flag"}).namespace_name == "flag");
}

TEST_CASE("a path starts at the file that defined its entry") {
  const Machine machine;
  const auto user = machine.files.write("a/config", "users: [{name: one, user: {tokenFile: ../token}}]");
  const Variable list{"KUBECONFIG", user + ":" + machine.files.write("b/config", clean)};
  const auto config = machine.load();
  CHECK(config.token_file == machine.files / "token");
  CHECK(config.token.empty());
  CHECK(config.certificate_authority.file == machine.files / "b/pki/ca.crt");
}

TEST_CASE("every field of a cluster and a user is read") {
  const Machine machine;
  auto text = replaced(clean, "    certificate-authority: pki/ca.crt\n", R"(    certificate-authority-data: Y2E=
    tls-server-name: name
    proxy-url: socks5://proxy
    insecure-skip-tls-verify: yes
    extensions:
    - name: client.authentication.k8s.io/exec
      extension: {audience: "7", n0: [1, 2.5, true, null]}
)");
  const auto config = machine.read(replaced(text, "    token: s3cret\n", R"(    token:
    client-certificate: /cert
    client-key-data: a2V5
    username: user
    password: pass
    as: jane
    as-uid: "7"
    as-groups: [a, b]
    as-user-extra: {scope: [view]}
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: bin/plugin
      args: null
      env: [{name: A, value: b}]
      provideClusterInfo: true
      installHint: Install it
        like this
)"));
  CHECK(config.certificate_authority.text == "ca");
  CHECK(config.tls_server_name == "name");
  CHECK(config.proxy_url == "socks5://proxy");
  CHECK(config.insecure_skip_tls_verify);
  CHECK(config.token.empty());
  CHECK(config.client_certificate.file == "/cert");
  CHECK(config.client_key.text == "key");
  CHECK(config.username + config.password == "userpass");
  CHECK(config.impersonate.user + config.impersonate.uid + config.impersonate.groups.at(1) == "jane7b");
  CHECK(config.impersonate.extra.at("scope").at(0) == "view");
  const auto plugin = config.exec.value_or(ExecPlugin{});
  CHECK(plugin.api_version == ExecPlugin::ApiVersion::v1beta1);
  CHECK(plugin.command == machine.files / "bin/plugin");
  CHECK(plugin.interactive == ExecPlugin::Interactive::if_available);
  CHECK(plugin.environment.at(0).second == "b");
  CHECK(plugin.provide_cluster_info);
  CHECK(plugin.install_hint == "Install it like this");
  CHECK(plugin.cluster_config == R"({"audience":"7","n0":[1,2.5,true,null]})");
}

TEST_CASE("what is ambiguous or unsupported is refused with the file, the field and the cure") {
  const Machine machine;
  const auto with_user = [&](const std::string& line) {
    return machine.refusal(replaced(clean, "token: s3cret", line));
  };
  CHECK_THAT(with_user("token: 12345"), contains(machine.files / "config") && contains("users[0].user.token") &&
                                            contains("Put it in quotes") && !contains("12345"));
  CHECK_THAT(with_user("token: REDACTED"), contains("--raw"));
  CHECK_THAT(with_user("client-key-data: DATA+OMITTED"), contains("client-key-data") && contains("--raw"));
  CHECK_THAT(with_user("client-key-data: s3cret"), contains("not base64") && !contains("s3cret"));
  CHECK_THAT(with_user("auth-provider: {name: gcp}"), contains("gke-gcloud-auth-plugin"));
  CHECK_THAT(with_user("auth-provider: {name: oidc, config: {refresh-token: s3cret}}"),
             contains("id-token\" is not set") && contains("kubectl") && !contains("s3cret"));
  CHECK_THAT(with_user("auth-provider: {name: oidc, config: {id-token: REDACTED}}"), contains("--raw"));
  CHECK_THAT(with_user("auth-provider: {name: oidc}\n    exec: {apiVersion: client.authentication.k8s.io/v1beta1}"),
             contains("together with exec"));
  CHECK_THAT(with_user("exec: {apiVersion: client.authentication.k8s.io/v1alpha1}"), contains("exec.apiVersion"));
  CHECK_THAT(with_user("exec: {apiVersion: client.authentication.k8s.io/v1}"), contains("exec.interactiveMode"));
  CHECK_THAT(with_user("token: s3cret\n- name: one"), contains("repeats the name \"one\"") && !contains("s3cret"));
  CHECK_THAT(with_user("token: \"s3cret"), contains("not valid YAML") && !contains("s3cret"));
  CHECK_THAT(machine.refusal(replaced(clean, "  user:", "\tuser:")), contains("at line 11") && contains("spaces"));
  CHECK_THAT(machine.refusal(replaced(clean, "Config", "Secret")), contains("kind"));
  CHECK_THAT(machine.refusal(replaced(clean, "current-context: one", "")), contains("no current-context"));
  CHECK_THAT(machine.refusal(replaced(clean, "context: one", "context: two")),
             contains("no context \"two\"") && contains("it has \"one\""));
  CHECK_THAT(machine.refusal(replaced(clean, "{cluster: one", "{cluster: two")), contains("no cluster \"two\""));
  CHECK_THROWS_WITH(machine.load({clean}), contains("where its path belongs") && !contains("s3cret"));
  CHECK_THAT(machine.refusal("users: {}"), contains("must be a list"));
  CHECK_THAT(machine.refusal("just some text"), contains("must be a mapping"));
}

TEST_CASE("a file past a limit is refused") {
  const Machine machine;
  CHECK_THAT(machine.refusal(std::string(5'000'000, '#')), contains("limit of 4 MiB"));
  CHECK_THAT(machine.refusal(std::string(3'000'000, '[')), contains("levels deep"));
  CHECK_THAT(machine.refusal("users: " + std::string(900, '[') + std::string(900, ']')), !contains("no error"));
  CHECK_THAT(machine.refusal("&a {<<: *a}"), contains("alias of itself"));
  CHECK_THAT(machine.refusal(","), !contains("no error"));

  std::string bomb = "a0: &a0 {x: y}\n";
  for (int level = 1; level <= 12; ++level) {
    const auto below = "*a" + std::to_string(level - 1) + " ";
    bomb += replaced("aN: &aN {<<: [B, B, B, B, B, B, B, B, B]}\n", "N", std::to_string(level));
    bomb = replaced(bomb, "B", below);
  }
  CHECK(machine.refusal(bomb + clean) == "no error");
  CHECK_THAT(machine.refusal(bomb + "<<: *a12\n"), contains("expands past the limit"));
}

}  // namespace
}  // namespace test
