// A server that is slow, or short of connections, at the default timings.

#include "bare.hpp"
#include "nomad_cluster.hpp"
#include "parts.hpp"
#include "relay.hpp"
#include "shard_processes.hpp"

#include <csignal>
#include <list>
#include <thread>

namespace bench {
namespace {

/// Elections of three replicas each, which reach the server through one relay.
class RelayedElections {
 public:
  explicit RelayedElections(std::size_t count) : count_{count} {
    const auto kubeconfig = tenant_.contest.kubeconfig({.port = relay.port(), .user = "token: " + tenant_.token});
    for (std::size_t index = 0; index < 3 * count; ++index) {
      auto& replica = replicas_.emplace_back(test::Words{LEASEHOLD_COMMAND, "elect", "--output=json", "--kubeconfig",
                                                         kubeconfig, "--name=lease-" + std::to_string(index % count),
                                                         "--id=replica-" + std::to_string(index)});
      await([&] { return test::occurrences(replica.out(), "new_leader") > 0; }, "a replica sees no leader");
    }
    std::this_thread::sleep_for(3s);
    connections_before_ = relay.accepted();
  }

  [[nodiscard]] std::size_t losses() const { return events("stopped_leading"); }
  [[nodiscard]] bool all_lead() const { return events("started_leading") - losses() == count_; }
  [[nodiscard]] int new_connections() const { return relay.accepted() - connections_before_; }

  test::Relay relay;

 private:
  [[nodiscard]] std::size_t events(const std::string& event) const {
    std::size_t found = 0;
    for (const test::Process& replica : replicas_) {
      found += test::occurrences(replica.out(), event);
    }
    return found;
  }

  std::size_t count_;
  Tenant tenant_;
  std::list<test::Process> replicas_;
  int connections_before_ = 0;
};

void measure_blip() {
  constexpr std::size_t count = 15;
  RelayedElections elections{count};
  const std::jthread starver{[](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      test::ControlPlane::shared().signal_api_server(SIGSTOP);
      std::this_thread::sleep_for(300ms);
      test::ControlPlane::shared().signal_api_server(SIGCONT);
      std::this_thread::sleep_for(10ms);
    }
  }};
  std::this_thread::sleep_for(15s);
  const auto losses_before = elections.losses();
  const int connections_before = elections.new_connections();
  const auto began = Clock::now();
  elections.relay.set(test::Relay::Mode::refusing);
  std::this_thread::sleep_for(500ms);
  elections.relay.set(test::Relay::Mode::passing);
  auto last_without_leader = began;
  for (; Clock::now() < began + 90s; std::this_thread::sleep_for(250ms)) {
    last_without_leader = elections.all_lead() ? last_without_leader : Clock::now();
  }
  const double recovery = milliseconds(last_without_leader - began) / 1000;
  const double each = (elections.new_connections() - connections_before) / (3.0 * count);
  row({"the server runs 10 ms in 310, and refuses 15 elections for 0.5 s",
       std::to_string(elections.losses() - losses_before) + " terms lost, all lead for good after " + figure(recovery) +
           " s, " + figure(each) + " connections for each replica",
       "45 s, 10", verdict(recovery <= 45 && each <= 10)});
}

void measure_slow_replies(std::size_t count, std::chrono::milliseconds delay) {
  RelayedElections elections{count};
  elections.relay.delay_replies(delay);
  std::this_thread::sleep_for(1min);
  const auto most = static_cast<int>(6 * count);
  row({"replies to " + std::to_string(3 * count) + " replicas take " + figure(milliseconds(delay) / 1000) +
           " s for a minute",
       std::to_string(elections.losses()) + " terms lost, " + std::to_string(elections.new_connections()) +
           " connections",
       "0, " + std::to_string(most), verdict(elections.losses() == 0 && elections.new_connections() <= most)});
}

void measure_members_on_nomad() {
  constexpr std::size_t size = 20;
  auto& nomad = test::NomadCluster::shared();
  const test::Relay relay{nomad.port()};
  const auto environment = nomad.environment(relay.port(), nomad.management_token());
  test::ShardProcesses group{1000, {"--backend=nomad", "--name=crowd"}, environment};
  const auto began = Clock::now();
  for (std::size_t joined = 0; joined < size; ++joined) {
    group.join();
  }
  await([&] { return group.is_spread_over(size); }, "the members do not settle");
  const double settled = milliseconds(Clock::now() - began) / 1000;
  std::this_thread::sleep_for(1min);
  std::size_t lost = 0;
  for (const auto& member : group.members()) {
    lost += test::occurrences(member.process.err(), "the session has ended");
  }
  const bool admits_others = test::run({LEASEHOLD_COMMAND, "status", "--backend=nomad"}, environment).code == 0;
  row({"20 members of a group share one Nomad agent",
       "settled in " + figure(settled) + " s, " + std::to_string(lost) + " sessions lost in a minute, " +
           std::to_string(relay.open()) + " connections open",
       "0, under 100", verdict(lost == 0 && admits_others && group.is_spread_over(size))});
}

}  // namespace

void measure_overload() {
  heading("A server in trouble", {"trouble", "measured", "aim", ""});
  measure_blip();
  measure_slow_replies(1, 2400ms);
  measure_slow_replies(15, 3600ms);
  measure_slow_replies(15, 4900ms);
}

void measure_crowded_agent() {
  heading("A crowded Nomad agent", {"trouble", "measured", "aim", ""});
  measure_members_on_nomad();
}

}  // namespace bench
