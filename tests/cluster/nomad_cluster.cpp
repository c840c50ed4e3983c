#include "nomad_cluster.hpp"

#include "sockets.hpp"
#include "support/strings.hpp"

#include <stdexcept>

namespace test {
namespace {

// The address of Consul is one of ours on which nothing listens.
constexpr const char* nomad_settings = R"(
name = "server-HTTP"
data_dir = "FOLDER/data-HTTP"
bind_addr = "127.0.0.1"
disable_update_check = true
ports { http = HTTP  rpc = RPC  serf = SERF }
advertise { http = "127.0.0.1"  rpc = "127.0.0.1"  serf = "127.0.0.1" }
server { enabled = true  bootstrap_expect = COUNT }
consul { address = "127.0.0.1:NOBODY"  auto_advertise = false  server_auto_join = false  client_auto_join = false }
acl { enabled = true }
tls {
  http = true  rpc = true  verify_server_hostname = true  verify_https_client = true
  ca_file = "FOLDER/ca.crt"  cert_file = "FOLDER/server.crt"  key_file = "FOLDER/server.key"
}
)";

}  // namespace

NomadCluster& NomadCluster::shared() {
  require_programs({"nomad", "curl"});
  static NomadCluster cluster{1};
  return cluster;
}

NomadCluster::NomadCluster(std::size_t servers) {
  require_programs({"nomad", "curl"});
  const auto authority = make_authority("nomad");
  files_.write("ca.crt", authority.certificate);
  for (const std::string role : {"server", "cli"}) {
    const auto identity = issue(authority, {.name = role, .alternative_names = "DNS:" + role + ".global.nomad"});
    files_.write(role + ".crt", identity.certificate);
    files_.write(role + ".key", identity.key);
  }
  while (servers_.size() < servers) {
    servers_.push_back({free_port(), free_port(), free_port()});
  }
  for (std::size_t index = 0; index < servers; ++index) {
    start(index);
  }
  for (std::size_t index = 1; index < servers; ++index) {
    const auto join = "/v1/agent/join?address=127.0.0.1:" + std::to_string(servers_[index].serf);
    static_cast<void>(eventually([&] { return member(call("PUT", join).body, "num_joined") == 1; }));
  }
  if (!eventually(
          [&] { return !(management_token_ = text_of(call("POST", "/v1/acl/bootstrap").body, "SecretID")).empty(); }) ||
      !eventually([&] { return call("PUT", "/v1/var/ready", R"({"Items":{"a":"b"}})").status == 200; })) {
    throw std::runtime_error{"Nomad did not start:\n" + servers_[0].process->out() + servers_[0].process->err()};
  }
  elector_token_ =
      new_token(R"(namespace "default" { variables { path "leasehold/*" { capabilities = ["read", "write"] } } })");
}

void NomadCluster::start(std::size_t server) {
  Server& own = servers_.at(server);
  std::string text = nomad_settings;
  for (const auto& [mark, value] :
       std::vector<std::pair<std::string, std::string>>{{"HTTP", std::to_string(own.http)},
                                                        {"RPC", std::to_string(own.rpc)},
                                                        {"SERF", std::to_string(own.serf)},
                                                        {"NOBODY", std::to_string(free_port())},
                                                        {"COUNT", std::to_string(servers_.size())},
                                                        {"FOLDER", files_ / "."}}) {
    for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark, at + value.size())) {
      text.replace(at, mark.size(), value);
    }
  }
  own.process = std::make_unique<Process>(
      Words{"nomad", "agent", "-config=" + files_.write(std::to_string(own.http) + ".hcl", text)});
}

ControlPlane::Answer NomadCluster::call(const std::string& method, const std::string& path, const std::string& body,
                                        std::size_t server) const {
  const auto out =
      run(Words{"curl", "--silent", "--insecure", "--cert", files_ / "cli.crt", "--key", files_ / "cli.key",
                "--request", method, "--header", "X-Nomad-Token: " + management_token_, "--write-out", "%{http_code}",
                "https://127.0.0.1:" + std::to_string(port(server)) + path} +
          (body.empty() ? Words{} : Words{"--data-binary", body}))
          .out;
  const auto text = out.substr(0, out.size() - 3);
  return {std::stoi(out.substr(text.size())), Json::accept(text) ? leasehold::detail::parse_json(text) : Json(text)};
}

std::string NomadCluster::new_token(const std::string& policy) {
  static int count = 0;
  const auto name = "policy-" + std::to_string(++count);
  call("POST", "/v1/acl/policy/" + name, Json{{"Name", name}, {"Rules", policy}}.dump());
  const Json token = call("POST", "/v1/acl/token", Json{{"Type", "client"}, {"Policies", {name}}}.dump()).body;
  accessors_[text_of(token, "SecretID")] = text_of(token, "AccessorID");
  return text_of(token, "SecretID");
}

Words NomadCluster::environment(std::uint16_t port, const std::string& token) const {
  return {"NOMAD_ADDR=https://127.0.0.1:" + std::to_string(port),
          "NOMAD_TOKEN=" + token,
          "NOMAD_CACERT=" + files_ / "ca.crt",
          "NOMAD_CLIENT_CERT=" + files_ / "cli.crt",
          "NOMAD_CLIENT_KEY=" + files_ / "cli.key",
          "NOMAD_TLS_SERVER_NAME=server.global.nomad"};
}

leasehold::nomad::Config NomadCluster::config() const {
  return {.address = "https://127.0.0.1:" + std::to_string(port()),
          .token = elector_token_,
          .certificate_authority = {files_ / "ca.crt"},
          .client_certificate = {files_ / "cli.crt"},
          .client_key = {files_ / "cli.key"},
          .tls_server_name = "server.global.nomad"};
}

std::size_t NomadCluster::raft_leader() const {
  const Json leader = call("GET", "/v1/status/leader").body;
  for (std::size_t index = 0; index < servers_.size(); ++index) {
    if (leader == "127.0.0.1:" + std::to_string(servers_[index].rpc)) {
      return index;
    }
  }
  throw std::runtime_error{"Nomad has no leader"};
}

NomadContest::NomadContest(NomadCluster& cluster) : cluster_{cluster} {
  static int count = 0;
  name_ = "test." + std::to_string(++count);
}

std::string NomadContest::path() const { return "/v1/var/leasehold/" + replaced(name_, ".", "~"); }

Contender& NomadContest::join_through(std::uint16_t port, const Words& flags, const Words& environment) {
  return enter("", Words{"--backend=nomad", "--name=" + name_} + flags,
               cluster_.environment(port, cluster_.elector_token()) + environment);
}

Json NomadContest::spec() const {
  const auto text = text_of(member(variable(), "Items"), "leasehold/spec");
  return text.empty() ? Json{} : leasehold::detail::parse_json(text);
}

}  // namespace test
