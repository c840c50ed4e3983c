#pragma once

#include "control_plane.hpp"
#include "process.hpp"

#include <chrono>
#include <list>
#include <optional>
#include <string>
#include <vector>

namespace test {

using Moment = std::chrono::steady_clock::time_point;

/// How a replica is set up. The two entries are the insides of a kubeconfig's YAML mappings.
struct Setup {
  std::uint16_t port = ControlPlane::shared().port();
  std::string host = "127.0.0.1";
  std::string cluster = "certificate-authority: " + ControlPlane::shared().files() / "ca.crt";
  std::string user = std::string{"token: "} + ControlPlane::admin_token;
  Words flags{};
  Words environment{};
};

/// One `leasehold elect` process.
class Contender {
 public:
  struct Term {
    Moment start;
    Moment end = Moment::max();
    std::uint64_t token = 0;
    std::string reason{};
  };

  Contender(std::string identity, const Words& command, const Words& environment)
      : identity_{std::move(identity)}, process_{command, environment} {}

  [[nodiscard]] const std::string& identity() const { return identity_; }
  [[nodiscard]] std::vector<Term> terms() const;
  [[nodiscard]] bool leading() const;
  /// The last leader that it announced.
  [[nodiscard]] std::string leader() const;
  [[nodiscard]] std::string log() const { return process_.err(); }
  Process& process() { return process_; }

  // These throw, with the log, if it does not happen.
  void await_leading() const;
  void await_log(const std::string& text) const;

  /// Its terms so far count as over, though it cannot say so.
  void freeze(int signal_number);

 private:
  std::string identity_;
  Process process_;
  std::optional<Moment> frozen_;
};

/// Replicas that compete for the Lease "x" in a namespace of their own, at 4/3/0.5 s.
class Contest : public Namespace {
 public:
  static constexpr std::chrono::seconds lease_duration{4};

  [[nodiscard]] const Scratch& files() const { return files_; }
  [[nodiscard]] std::string kubeconfig(const Setup& setup = {}) const;

  Contender& join(const Setup& setup = {}, std::string identity = "");
  Contender& join_as_leader(const Setup& setup = {});
  Contender& join_as_follower(const Setup& setup = {}, const std::string& identity = "");

  /// Waits until the Lease has been renewed for longer than a term lasts without it.
  void await_renewals(int count = 8) const;

  /// Checks that no terms overlapped, and that tokens rose. Returns how many terms there were.
  [[nodiscard]] std::size_t checked_terms(bool tokens_rise = true) const;

 private:
  Scratch files_;
  std::list<Contender> contenders_;
};

/// Settings that load tests/cluster/preload.cpp. Its DNS and its wall clock follow files in `files`.
Words preloading(const Scratch& files);

/// False, with a warning, if an optional program is missing. Under CI=true that fails the test.
bool have_program(const std::string& name);

}  // namespace test
