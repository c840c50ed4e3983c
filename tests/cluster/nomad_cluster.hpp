#pragma once

#include <leasehold/nomad/config.hpp>

#include "basics.hpp"
#include "contest.hpp"
#include "process.hpp"

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace test {

/// Real Nomad servers on loopback, with ACLs and mutual TLS. None has a client, which would probe metadata addresses.
class NomadCluster {
 public:
  /// The single server that all tests of a process share. Without `nomad`, the process exits as skipped.
  static NomadCluster& shared();

  explicit NomadCluster(std::size_t servers);

  [[nodiscard]] std::uint16_t port(std::size_t server = 0) const { return servers_.at(server).http; }
  [[nodiscard]] const std::string& management_token() const { return management_token_; }
  /// It may read and write leasehold/*, and no more.
  [[nodiscard]] const std::string& elector_token() const { return elector_token_; }
  [[nodiscard]] std::string new_token(const std::string& policy);
  void revoke(const std::string& token) const { call("DELETE", "/v1/acl/token/" + accessors_.at(token)); }
  [[nodiscard]] Words environment(std::uint16_t port, const std::string& token) const;
  [[nodiscard]] leasehold::nomad::Config config() const;

  /// With the management token, through curl. A status of 0 means that there was no answer.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  ControlPlane::Answer call(const std::string& method, const std::string& path, const std::string& body = "",
                            std::size_t server = 0) const;

  [[nodiscard]] std::size_t raft_leader() const;
  void start(std::size_t server);
  void kill(std::size_t server) { servers_.at(server).process.reset(); }

 private:
  struct Server {
    std::uint16_t http = 0;
    std::uint16_t rpc = 0;
    std::uint16_t serf = 0;
    std::unique_ptr<Process> process{};
  };

  Scratch files_;
  std::vector<Server> servers_;
  std::string management_token_;
  std::string elector_token_;
  std::map<std::string, std::string> accessors_;
};

/// Replicas that compete for a Variable of their own.
class NomadContest : public Arena {
 public:
  explicit NomadContest(NomadCluster& cluster = NomadCluster::shared());

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string path() const;
  [[nodiscard]] Json variable() const { return cluster_.call("GET", path()).body; }
  [[nodiscard]] Words environment() const { return cluster_.environment(cluster_.port(), cluster_.elector_token()); }

  Contender& join_through(std::uint16_t port, const Words& flags, const Words& environment) override;
  [[nodiscard]] std::uint16_t server_port() const override { return cluster_.port(); }
  [[nodiscard]] Json spec() const override;
  void delete_lease() const override { cluster_.call("DELETE", path()); }

 private:
  NomadCluster& cluster_;
  std::string name_;
};

}  // namespace test
