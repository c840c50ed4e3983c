#pragma once

#include "contest.hpp"
#include "report.hpp"
#include "sockets.hpp"

#include <memory>
#include <string>

namespace bench {

/// The floor: the requests that an elector sends, on a warm connection, with no more work than pasting in a version.
class BareClient {
 public:
  BareClient(std::string collection, std::string token);

  /// Creates or replaces a Lease, and returns its new version.
  std::string put(const std::string& name, const std::string& version, const std::string& holder);
  void send_put(const std::string& name, const std::string& version, const std::string& holder);
  std::string await_version();

  void watch(const std::string& name, const std::string& version);
  /// Reads one event, or the head, and ignores it.
  void skip_event() { peer_->read_some(); }
  /// Reads on until an event shows a release, and returns its version.
  std::string await_release();

 private:
  std::string collection_;
  std::string token_;
  std::unique_ptr<test::Peer> peer_;
  int writes_ = 0;
};

/// A namespace, and a service account that may elect in it.
struct Tenant {
  test::Contest contest;
  std::string token = contest.new_account("bench");
  std::string kubeconfig = contest.kubeconfig({.user = "token: " + token});

  [[nodiscard]] BareClient bare() const { return {contest.leases(), token}; }
  [[nodiscard]] test::Words command(const std::string& verb, const std::string& program = LEASEHOLD_COMMAND) const {
    return {program, verb, "--output=json", "--kubeconfig", kubeconfig};
  }
};

/// The commands of release 0.2.0 and of the static build, which ./dev bench makes and names in the environment.
std::string last_release();
std::string static_command();

/// When each event of this kind was printed.
std::vector<Clock::time_point> moments_of(const test::Process& process, const std::string& event);

}  // namespace bench
