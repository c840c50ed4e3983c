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
  std::string lease = "x";
  /// A shell script that starts leasehold as "$@".
  std::string parent{};
};

/// One `leasehold elect` or `leasehold run` process.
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
  void await_any_leader() const;
  void await_log(const std::string& text) const;

  /// Its terms so far count as over, though it cannot say so.
  void freeze(int signal_number);

 private:
  std::string identity_;
  Process process_;
  std::optional<Moment> frozen_;
};

/// Replicas that compete for one Lease in some store, at 4/3/0.5 s.
class Arena {
 public:
  static constexpr std::chrono::seconds lease_duration{4};

  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  virtual ~Arena() = default;

  [[nodiscard]] const Scratch& files() const { return files_; }
  [[nodiscard]] virtual std::uint16_t server_port() const = 0;
  [[nodiscard]] virtual Json spec() const = 0;
  virtual void delete_lease() const = 0;
  virtual Contender& join_through(std::uint16_t port, const Words& flags, const Words& environment) = 0;

  /// The program that later replicas run.
  void use_program(std::string program) { program_ = std::move(program); }

  // These wait until the replica leads, or knows who does. Port 0 is the server's own.
  Contender& lead(std::uint16_t port = 0, const Words& flags = {}, const Words& environment = {});
  Contender& follow(std::uint16_t port = 0, const Words& flags = {}, const Words& environment = {});

  /// Waits until the Lease has been renewed for longer than a term lasts without it.
  void await_renewals(int count = 8) const;

  /// Checks that no terms overlapped, and that tokens rose. Returns how many terms there were.
  [[nodiscard]] std::size_t checked_terms(bool tokens_rise = true) const;

 protected:
  /// With "--" among the flags, it is `run` and not `elect`.
  Contender& enter(std::string identity, const Words& flags, const Words& environment, const std::string& parent = {});

 private:
  Scratch files_;
  std::string program_ = LEASEHOLD_COMMAND;
  std::list<Contender> contenders_;
};

/// The Lease "x" in a namespace of its own.
class Contest : public Namespace, public Arena {
 public:
  [[nodiscard]] std::string kubeconfig(const Setup& setup = {}) const;

  Contender& join(const Setup& setup = {}, std::string identity = "");
  Contender& join_as_leader(const Setup& setup = {});
  Contender& join_as_follower(const Setup& setup = {}, const std::string& identity = "");

  [[nodiscard]] std::uint16_t server_port() const override { return ControlPlane::shared().port(); }
  [[nodiscard]] Json spec() const override { return member(lease(), "spec"); }
  void delete_lease() const override { Namespace::delete_lease(); }
  Contender& join_through(std::uint16_t port, const Words& flags, const Words& environment) override {
    return join({.port = port, .flags = flags, .environment = environment});
  }
};

/// The whole lines of JSON in a program's output.
std::vector<Json> events_in(const std::string& output);

/// Settings that load tests/cluster/preload.cpp. Its DNS and its wall clock follow files in `files`.
Words preloading(const Scratch& files);

/// Says that a test cannot run here, which under CI=true is a failure.
void skip(const std::string& why);

/// False, with a warning, if an optional program is missing. Under CI=true that fails the test.
bool have_program(const std::string& name);

}  // namespace test
