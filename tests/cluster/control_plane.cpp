#include "control_plane.hpp"

#include "sockets.hpp"
#include "support/strings.hpp"

#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <utility>

namespace test {
namespace {

using leasehold::detail::parse_json;
using leasehold::detail::to_text;

constexpr int skipped_exit_code = 77;

ControlPlane::Answer call_as(const std::string& token, std::uint16_t port, const std::string& method,
                             const std::string& path, const std::string& body) {
  const auto peer = Peer::dial(port);
  if (!peer->is_open() || !peer->connect_tls()) {
    return {};
  }
  // HTTP/1.0, so that the body simply runs to the end of the connection.
  peer->write(method + " " + path + " HTTP/1.0\r\nAuthorization: Bearer " + token + "\r\nContent-Type: application/" +
              (method == "PATCH" ? "merge-patch+json" : "json") + "\r\nContent-Length: " + std::to_string(body.size()) +
              "\r\n\r\n" + body);
  std::string text;
  for (auto more = peer->read_some(); !more.empty(); more = peer->read_some()) {
    text += more;
  }
  const auto head = text.find("\r\n\r\n");
  if (head == std::string::npos) {
    return {};
  }
  return {std::stoi(text.substr(text.find(' '))), text.ends_with("}\n") ? parse_json(text.substr(head)) : Json{}};
}

std::string loopback_url() { return "http://127.0.0.1:" + std::to_string(free_port()); }

}  // namespace

int minor_version(const std::string& program) {
  const auto text = must_run({program, "--version"});
  return std::stoi(text.substr(text.find("v1.") + 3));
}

void skip_all(const std::string& why) {
  std::cout << "SKIPPED: " << why << ".\n";
  std::exit(leasehold::detail::environment("CI") == "true" ? 1 : skipped_exit_code);
}

void require_programs(const Words& names) {
  for (const auto& name : names) {
    if (find_program(name).empty()) {
      skip_all(name + " is neither on PATH nor in KUBEBUILDER_ASSETS");
    }
  }
}

ControlPlane& ControlPlane::shared() {
  require_programs({"etcd", "kube-apiserver"});
  static ControlPlane plane;
  return plane;
}

ControlPlane::ControlPlane()
    : authority_{make_authority("cluster")},
      server_identity_{issue(
          authority_, {.name = "server", .alternative_names = "IP:127.0.0.1,IP:::ffff:127.0.0.1,IP:::1,DNS:api.test"})},
      port_{free_port()},
      etcd_url_{loopback_url()},
      peer_url_{loopback_url()} {
  files_.write("ca.crt", authority_.certificate);
  files_.write("server.pem", server_identity_.certificate + server_identity_.key);
  files_.write("accounts.key", issue(authority_, {.name = "accounts", .key = Subject::Key::rsa}).key);
  files_.write("tokens.csv", std::string{admin_token} + ",admin,1,system:masters\napp-token,app,2\n");
  present_for_rotating_name(issue(authority_, {.name = "server", .alternative_names = "DNS:rotating.test"}));
  start_etcd();
  start_api_server();
}

leasehold::Config ControlPlane::admin_config() const {
  return {.server = "https://127.0.0.1:" + std::to_string(port_),
          .certificate_authority = {.text = authority_.certificate},
          .token = admin_token};
}

ControlPlane::Answer ControlPlane::call(const std::string& method, const std::string& path,
                                        const std::string& body) const {
  return call_as(admin_token, port_, method, path, body);
}

Json ControlPlane::must(const std::string& method, const std::string& path, const std::string& body) const {
  const auto answer = call(method, path, body);
  if (answer.status / 100 != 2) {
    throw std::runtime_error{method + " " + path + ": " + std::to_string(answer.status) + " " + to_text(answer.body)};
  }
  return answer.body;
}

void ControlPlane::present_for_rotating_name(const KeyPair& identity) const {
  files_.write("rotating.pem", identity.certificate + identity.key);
}

void ControlPlane::start_etcd() {
  etcd_ = std::make_unique<Process>(Words{"etcd", "--data-dir=" + files_ / "etcd", "--listen-client-urls=" + etcd_url_,
                                          "--advertise-client-urls=" + etcd_url_, "--listen-peer-urls=" + peer_url_,
                                          "--initial-advertise-peer-urls=" + peer_url_,
                                          "--initial-cluster=default=" + peer_url_, "--heartbeat-interval=20",
                                          "--election-timeout=100"});
}

void ControlPlane::start_api_server(const std::string& program) {
  const auto rotating = files_ / "rotating.pem";
  api_server_ = std::make_unique<Process>(
      Words{program, "--etcd-servers=" + etcd_url_, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
            "--secure-port=" + std::to_string(port_), "--tls-cert-file=" + files_ / "server.pem",
            "--tls-private-key-file=" + files_ / "server.pem",
            "--tls-sni-cert-key=" + rotating + "," + rotating + ":rotating.test",
            "--client-ca-file=" + files_ / "ca.crt", "--token-auth-file=" + files_ / "tokens.csv",
            "--authorization-mode=RBAC", "--service-account-key-file=" + files_ / "accounts.key",
            "--service-account-signing-key-file=" + files_ / "accounts.key",
            "--service-account-issuer=https://localhost", "--service-cluster-ip-range=10.0.0.0/24",
            "--endpoint-reconciler-type=none", "--enable-priority-and-fairness=false",
            "--max-mutating-requests-inflight=" + std::to_string(most_writes_in_flight)} +
      flags_);
  const auto ready = [&] { return call("GET", "/readyz").status == 200; };
  if (!eventually([&] { return !api_server_->running() || ready(); }, std::chrono::seconds{120}) ||
      !api_server_->running()) {
    throw std::runtime_error{"kube-apiserver did not start:\n" + api_server_->err() + etcd_->err()};
  }
}

void ControlPlane::reconfigure(const Words& flags) {
  if (std::exchange(flags_, flags) != flags) {
    kill_api_server();
    start_api_server();
  }
}

void ControlPlane::start_afresh(const std::string& program, const Words& flags) {
  kill_api_server();
  kill_etcd();
  std::filesystem::remove_all(files_ / "etcd");
  flags_ = flags;
  start_etcd();
  start_api_server(program);
}

void ControlPlane::save_snapshot() const {
  must_run({"etcdctl", "--endpoints=" + etcd_url_, "snapshot", "save", files_ / "snapshot"});
}

void ControlPlane::restore_snapshot() const {
  std::filesystem::remove_all(files_ / "etcd");
  must_run({find_program("etcdutl").empty() ? "etcdctl" : "etcdutl", "snapshot", "restore", files_ / "snapshot",
            "--data-dir=" + files_ / "etcd", "--initial-cluster=default=" + peer_url_,
            "--initial-advertise-peer-urls=" + peer_url_});
}

Namespace::Namespace() {
  static int count = 0;
  name_ = "test-" + std::to_string(++count);
  ControlPlane::shared().must("POST", "/api/v1/namespaces", R"({"metadata":{"name":")" + name_ + "\"}}");
}

Json Namespace::lease() const { return ControlPlane::shared().call("GET", leases() + "/x").body; }

std::string Namespace::holder() const { return text_of(member(lease(), "spec"), "holderIdentity"); }

void Namespace::create_lease(const std::string& spec, const std::string& more_metadata) const {
  ControlPlane::shared().must("POST", leases(),
                              R"({"metadata":{"name":"x")" + more_metadata + R"(},"spec":)" + spec + "}");
}

void Namespace::patch_lease(const std::string& patch) const {
  ControlPlane::shared().must("PATCH", leases() + "/x", patch);
}

void Namespace::delete_lease() const { ControlPlane::shared().must("DELETE", leases() + "/x"); }

void Namespace::grant(const std::string& verbs, bool only_by_name) const {
  grant(verbs, only_by_name ? Words{"x"} : Words{});
}

void Namespace::grant(const std::string& verbs, const Words& names) const {
  bind({{"verbs", parse_json(verbs)}, {"resourceNames", names}}, "Group", "system:authenticated");
}

void Namespace::grant_user(const std::string& user) const {
  bind({{"verbs", {"get", "create", "update", "list", "watch"}}}, "User", user);
}

void Namespace::bind(const Json& rule, const std::string& kind, const std::string& subject) const {
  static int count = 0;
  const auto& plane = ControlPlane::shared();
  const auto base = "/apis/rbac.authorization.k8s.io/v1/namespaces/" + name_;
  const auto role = "role-" + std::to_string(++count);
  Json whole = rule;
  whole["apiGroups"] = {"coordination.k8s.io"};
  whole["resources"] = {"leases"};
  plane.must("POST", base + "/roles", to_text({{"metadata", {{"name", role}}}, {"rules", Json::array({whole})}}));
  plane.must("POST", base + "/rolebindings",
             to_text({{"metadata", {{"name", role}}},
                      {"roleRef", {{"kind", "Role"}, {"name", role}}},
                      {"subjects", Json::array({{{"kind", kind}, {"name", subject}}})}}));

  const Json access{{"namespace", name_},
                    {"group", "coordination.k8s.io"},
                    {"resource", "leases"},
                    {"name", "x"},
                    {"verb", rule["verbs"][0]}};
  const auto review = to_text({{"spec", {{"user", subject}, {"groups", {subject}}, {"resourceAttributes", access}}}});
  if (!eventually([&] {
        return plane.must("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"] ==
               true;
      })) {
    throw std::runtime_error{"the Role takes no effect"};
  }
}

std::string Namespace::new_account(const std::string& account) const {
  const auto& plane = ControlPlane::shared();
  const auto accounts = "/api/v1/namespaces/" + name_ + "/serviceaccounts";
  plane.must("POST", accounts, R"({"metadata":{"name":")" + account + "\"}}");
  grant_user("system:serviceaccount:" + name_ + ":" + account);
  return text_of(member(plane.must("POST", accounts + "/" + account + "/token", R"({"spec":{}})"), "status"), "token");
}

void Namespace::revoke(const std::string& account, const std::string& token) const {
  const auto& plane = ControlPlane::shared();
  plane.must("DELETE", "/api/v1/namespaces/" + name_ + "/serviceaccounts/" + account);
  if (!eventually([&] { return call_as(token, plane.port(), "GET", leases(), "").status == 401; })) {
    throw std::runtime_error{"the token is still accepted"};
  }
}

}  // namespace test
