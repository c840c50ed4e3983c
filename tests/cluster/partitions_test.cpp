// Replicas on hosts of their own, whose paths nftables cuts. in_own_network.sh runs it, so it touches no other network.

#include "catch.hpp"
#include "contest.hpp"
#include "scheduler.hpp"
#include "support/strings.hpp"

#include <csignal>
#include <deque>
#include <filesystem>
#include <iostream>
#include <random>
#include <thread>

namespace test {
namespace {

constexpr const char* store_address = "192.0.2.1";

/// A network namespace on the bridge that the API server listens on.
class BridgedHost {
 public:
  explicit BridgedHost(std::size_t number) : address_{"192.0.2." + std::to_string(10 + number)} {
    const auto id = std::to_string(keeper_.id());
    REQUIRE(eventually([&] {
      return std::filesystem::read_symlink("/proc/" + id + "/ns/net") !=
             std::filesystem::read_symlink("/proc/self/ns/net");
    }));
    must_run({"sh", "-ec",
              "ip link add name host" + id + " type veth peer name eth0 netns " + id + "; ip link set host" + id +
                  " master hosts up"});
    must_run(inside() +
             Words{"sh", "-ec", "ip link set lo up; ip link set eth0 up; ip address add " + address_ + "/24 dev eth0"});
  }

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] Words inside() const { return {"nsenter", "--net", "--target", std::to_string(keeper_.id())}; }

  /// Replaces its firewall. What it sends to those addresses is lost, and what they send to it.
  void cut(const Words& to, const Words& from) const {
    std::string rules =
        "flush ruleset; add table ip t; add chain ip t out { type filter hook output priority 0; }; "
        "add chain ip t in { type filter hook input priority 0; }";
    for (const std::string& each : to) {
      rules += "; add rule ip t out ip daddr " + each + " drop";
    }
    for (const std::string& each : from) {
      rules += "; add rule ip t in ip saddr " + each + " drop";
    }
    must_run(inside() + Words{"nft", rules});
  }

 private:
  std::string address_;
  Process keeper_{{"unshare", "--net", "sleep", "infinity"}};
};

bool start_bridge() {
  if (leasehold::detail::environment("LEASEHOLD_OWN_NETWORK").empty()) {
    skip_all("these tests change the network, so only in_own_network.sh may run them");
  }
  require_programs({"ip", "nft", "kube-scheduler"});
  must_run({"sh", "-ec",
            std::string{"ip link add name hosts type bridge; ip link set hosts up; ip address add "} + store_address +
                "/24 dev hosts"});
  ControlPlane::shared().reconfigure({"--bind-address=0.0.0.0"});
  return true;
}

class Hosts {
 public:
  explicit Hosts(std::size_t count) {
    [[maybe_unused]] static const bool bridged = start_bridge();
    contest = std::make_unique<Contest>();
    while (all.size() < count) {
      all.emplace_back(all.size());
    }
  }

  [[nodiscard]] static Setup setup() {
    Setup setup{.host = store_address};
    setup.cluster += ", tls-server-name: api.test";
    return setup;
  }

  Contender& start(std::size_t host, const Words& flags, const std::string& program = LEASEHOLD_COMMAND) {
    Setup on_host = setup();
    on_host.flags = flags;
    on_host.parent = "exec";
    for (const std::string& word : all.at(host).inside()) {
      on_host.parent += " " + word;
    }
    on_host.parent += " \"$@\"";
    contest->use_program(program);
    return contest->join(on_host);
  }

  std::deque<BridgedHost> all;
  std::unique_ptr<Contest> contest;
};

TEST_CASE("a replica offers its own address, and one behind a firewall is named in the warning", "[partitions]") {
  Hosts hosts{2};
  hosts.all[1].cut({}, {hosts.all[0].address()});
  auto& leader = hosts.start(0, {"--ride-out=1h"});
  leader.await_leading();
  hosts.start(1, {"--ride-out=1h", "--peer-address=:7946"});
  leader.await_log("does not answer at \"" + hosts.all[1].address() + ":7946\". Allow UDP");
  hosts.all[1].cut({}, {});
  leader.await_log("has a deputy now");
}

/// Three replicas that ride out, one with no ride-out, one of release 0.2.0, and kube-scheduler, all on one Lease.
class MixedField {
 public:
  MixedField() { revive(); }

  void disturb() {
    const auto choice = random_() % 10;
    if (choice < 7) {
      // The store alone, the other replicas alone, or both.
      cut_at_random(choice < 2 ? 100 : (choice < 6 ? 40 : 0), choice % 2 == 0 ? 0 : 25);
    } else if (choice == 7) {
      heal();
    } else if (Contender* victim = leader() != nullptr ? leader() : replicas_.at(random_() % replicas_.size());
               choice == 8) {
      victim->freeze(SIGKILL);
    } else {
      victim->process().signal(SIGTERM);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{random_() % 7000});
    revive();
  }

  void heal() { cut_at_random(0, 0); }

  [[nodiscard]] bool is_led() {
    return leader() != nullptr || (schedulers_.back().running() && scheduler_logged(schedulers_.back(), acquired));
  }

  void check() {
    std::vector<Contender::Term> theirs;
    for (Process& scheduler : schedulers_) {
      if (const auto start = scheduler_logged(scheduler, acquired)) {
        theirs.push_back({*start, scheduler_logged(scheduler, "leaderelection lost").value_or(Moment::max())});
      }
    }
    std::size_t rides = 0;
    for (const Contender* replica : everybody_) {
      rides += occurrences(replica->log(), "leading on the promises");
      for (const auto& ours : replica->terms()) {
        CHECK(std::ranges::none_of(theirs, [&](auto& term) { return term.start < ours.end && ours.start < term.end; }));
      }
    }
    std::cout << hosts_.contest->checked_terms() << " terms of leasehold, " << theirs.size()
              << " of kube-scheduler, and " << rides << " spells on promises\n";
  }

 private:
  static constexpr const char* acquired = "successfully acquired";

  Contender* leader() {
    const auto found = std::ranges::find_if(replicas_, &Contender::leading);
    return found == replicas_.end() ? nullptr : *found;
  }

  void cut_at_random(unsigned store_percent, unsigned peer_percent) {
    for (const BridgedHost& host : hosts_.all) {
      std::array<Words, 2> ways;
      if (random_() % 100 < store_percent) {
        ways.at(random_() % 2).emplace_back(store_address);
      }
      for (const BridgedHost& other : hosts_.all) {
        if (random_() % 100 < peer_percent) {
          ways[1].push_back(other.address());
        }
      }
      host.cut(ways[0], ways[1]);
    }
  }

  void revive() {
    for (std::size_t host = 0; host < replicas_.size(); ++host) {
      if (replicas_.at(host) == nullptr || !replicas_.at(host)->process().running()) {
        // Those that ride out are preferred, or they would seldom lead.
        replicas_.at(host) = &hosts_.start(host, host < 3 ? Words{"--ride-out=9s", "--priority=1"} : Words{},
                                           host == 4 ? last_release_ : LEASEHOLD_COMMAND);
        everybody_.push_back(replicas_.at(host));
      }
    }
    if (schedulers_.empty() || !schedulers_.back().running()) {
      schedulers_.emplace_back(
          hosts_.all.back().inside() +
              scheduler_command(hosts_.contest->kubeconfig(Hosts::setup()), hosts_.contest->name(), "x") +
              Words{"--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=2s",
                    "--leader-elect-retry-period=300ms"},
          Words{"TZ=UTC"});
    }
  }

  std::string last_release_ = leasehold::detail::environment("LEASEHOLD_0_2_0");
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp): it must replay.
  Hosts hosts_{6};
  std::array<Contender*, 5> replicas_{};
  std::vector<const Contender*> everybody_;
  std::deque<Process> schedulers_;
};

TEST_CASE("no terms overlap beside 0.2.0 and kube-scheduler, whichever paths are cut", "[partitions]") {
  if (leasehold::detail::environment("LEASEHOLD_0_2_0").empty()) {
    skip_all("LEASEHOLD_0_2_0 does not name the command of that release");
  }
  MixedField field;
  const auto faults = leasehold::detail::parse_integer<int>(leasehold::detail::environment("PARTITION_FAULTS"));
  for (int count = 0; count < faults.value_or(12); ++count) {
    field.disturb();
  }
  field.heal();
  CHECK(eventually([&] { return field.is_led(); }));
  field.check();
}

}  // namespace
}  // namespace test
