#pragma once

#include <leasehold/kubernetes/config.hpp>

#include "basics.hpp"
#include "pki.hpp"
#include "process.hpp"
#include "support/json.hpp"

#include <memory>
#include <string>

namespace test {

using leasehold::detail::Json;
using leasehold::detail::member;
using leasehold::detail::text_of;

/// The process exits as skipped, or under CI=true as failed.
[[noreturn]] void skip_all(const std::string& why);

/// Of a kube-apiserver, by its own word. What it serves under /version can be empty.
int minor_version(const std::string& program = "kube-apiserver");

/// Calls skip_all() if one is missing.
void require_programs(const Words& names);

/// A real etcd and kube-apiserver on loopback.
class ControlPlane {
 public:
  /// How many writes the server takes at once from users other than the administrator, before it answers 429.
  static constexpr int most_writes_in_flight = 8;
  static constexpr const char* admin_token = "admin-token";

  /// The one that all tests of a process share. Without its programs, the process exits as skipped.
  static ControlPlane& shared();

  ControlPlane();

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] const KeyPair& authority() const { return authority_; }
  [[nodiscard]] const KeyPair& server_identity() const { return server_identity_; }
  [[nodiscard]] const Scratch& files() const { return files_; }
  [[nodiscard]] leasehold::Config admin_config() const;

  struct Answer {
    int status = 0;
    Json body;
  };

  /// As the administrator, with a client that shares no code with the library's. PATCH is a merge patch.
  [[nodiscard]] Answer call(const std::string& method, const std::string& path, const std::string& body = "") const;
  /// Throws unless it succeeds.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Json must(const std::string& method, const std::string& path, const std::string& body = "") const;

  /// The certificate that is shown to those who ask for "rotating.test".
  void present_for_rotating_name(const KeyPair& identity) const;

  void start_etcd();
  void start_api_server(const std::string& program = "kube-apiserver");
  /// Restarts the API server with more flags, unless it runs with just those.
  void reconfigure(const Words& flags);
  /// Another release, on an empty etcd.
  void start_afresh(const std::string& program, const Words& flags);
  void kill_etcd() { etcd_.reset(); }
  void kill_api_server() { api_server_.reset(); }
  void signal_api_server(int number) { api_server_->signal(number); }

  void save_snapshot() const;
  /// With both servers down.
  void restore_snapshot() const;

 private:
  Scratch files_;
  KeyPair authority_;
  KeyPair server_identity_;
  std::uint16_t port_;
  std::string etcd_url_;
  std::string peer_url_;
  Words flags_;
  std::unique_ptr<Process> etcd_;
  std::unique_ptr<Process> api_server_;
};

/// A namespace of one test's own, on the shared control plane.
class Namespace {
 public:
  Namespace();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string leases() const { return "/apis/coordination.k8s.io/v1/namespaces/" + name_ + "/leases"; }

  // All tests elect on the Lease "x".
  [[nodiscard]] Json lease() const;
  [[nodiscard]] std::string holder() const;
  void create_lease(const std::string& spec, const std::string& more_metadata = "") const;
  void patch_lease(const std::string& patch) const;
  void delete_lease() const;

  /// Lets every user who has logged in use `verbs`, a JSON list, on Leases here, or only on "x".
  void grant(const std::string& verbs, bool only_by_name = false) const;
  void grant(const std::string& verbs, const Words& names) const;
  /// Lets one user do all that an elector does.
  void grant_user(const std::string& user) const;

  /// Makes a service account, and returns a token of its.
  [[nodiscard]] std::string new_account(const std::string& account) const;
  /// Deletes it, and waits until the server refuses `token`.
  void revoke(const std::string& account, const std::string& token) const;

 private:
  void bind(const Json& rule, const std::string& kind, const std::string& subject) const;

  std::string name_;
};

}  // namespace test
