// How much of a group's work is done while its members are in trouble, at the default timings. The groups run side by
// side, since they mostly wait.

#include <leasehold/background_shards.hpp>
#include <leasehold/kubernetes/store.hpp>

#include "bare.hpp"
#include "parts.hpp"
#include "relay.hpp"
#include "shard_processes.hpp"

#include <csignal>
#include <future>
#include <thread>

namespace bench {
namespace {

using Row = std::vector<std::string>;
using Member = test::ShardProcesses::Member;

/// Members named pod-0 and up, which have settled.
class TroubledGroup {
 public:
  TroubledGroup(std::size_t count, std::size_t size)
      : count_{count},
        kubeconfig{tenant_.contest.kubeconfig({.port = relay.port(), .user = "token: " + tenant_.token})},
        processes{count, {"--name=g", "--kubeconfig", kubeconfig}} {
    tenant_.contest.grant(R"(["delete"])");
    while (pods.size() < size) {
      pods.push_back(&start(pods.size()));
    }
    await([&] { return processes.is_spread_over(size); }, "the shards do not spread");
    std::this_thread::sleep_for(6s);
  }

  Member& start(std::size_t index) { return processes.join({"--id", "pod-" + std::to_string(index)}); }

  /// The percentage of shard-seconds between two moments that had no term, and when the last such gap ended. Gaps under
  /// a second are hand-overs, and count only in the first.
  [[nodiscard]] std::pair<double, Clock::time_point> unserved(Clock::time_point from, Clock::time_point to) const {
    Clock::duration total{};
    auto last = from;
    for (auto [shard, terms] : processes.terms()) {
      terms.push_back({to, to, 0});
      for (std::size_t index = 1; index < terms.size(); ++index) {
        const auto end = std::min(terms[index].start, to);
        const auto gap = end - std::clamp(terms[index - 1].end, from, to);
        total += std::max(gap, Clock::duration{});
        last = gap > 1s ? std::max(last, end) : last;
      }
    }
    return {100 * milliseconds(total) / milliseconds(to - from) / static_cast<double>(count_), last};
  }

  /// By shard: the identity that last started it.
  [[nodiscard]] std::map<std::size_t, std::string> owners() {
    std::map<std::size_t, std::pair<std::uint64_t, std::string>> newest;
    for (const Member& member : processes.members()) {
      for (const test::Json& event : test::events_in(member.process.out())) {
        auto& entry = newest[event["shard"].get<std::size_t>()];
        entry = std::max(entry, {event["token"].get<std::uint64_t>(), member.identity});
      }
    }
    std::map<std::size_t, std::string> found;
    for (const auto& [shard, entry] : newest) {
      found[shard] = entry.second;
    }
    return found;
  }

  [[nodiscard]] std::string returned_to(const std::map<std::size_t, std::string>& before) {
    const auto same =
        std::ranges::count_if(owners(), [&](const auto& each) { return before.at(each.first) == each.second; });
    return figure(100 * static_cast<double>(same) / static_cast<double>(count_)) + " % are back with their owner";
  }

  [[nodiscard]] Row row(const std::string& trouble, const std::string& outcome) const {
    return {trouble, outcome, std::to_string(processes.violations())};
  }

 private:
  std::size_t count_;
  Tenant tenant_;

 public:
  test::Relay relay;
  std::string kubeconfig;
  test::ShardProcesses processes;
  std::vector<Member*> pods;
};

Row keep_crashing(std::chrono::seconds life) {
  constexpr auto third = 2min;
  TroubledGroup group{64, 4};
  const auto began = Clock::now();
  for (Member* victim = group.pods.back(); Clock::now() < began + 3 * third; victim = &group.start(3)) {
    std::this_thread::sleep_until(victim == group.pods.back() ? began
                                                              : std::min(Clock::now() + life, began + 3 * third));
    victim->freeze(SIGKILL);
    std::this_thread::sleep_for(4s);
  }
  std::string outcome = "unserved in each 2 minutes:";
  for (auto from = began; from < began + 3 * third; from += third) {
    outcome += " " + figure(group.unserved(from, from + third).first) + " %";
  }
  const auto last = group.unserved(began, began + 3 * third).second;
  return group.row(
      "one member of 4 dies " + std::to_string(life.count()) + " s after each start, and restarts 4 s later",
      outcome + ". The last gap ends " + figure(milliseconds(last - began) / 1000) + " s after the first crash");
}

Row keep_throwing() {
  TroubledGroup group{64, 3};
  const auto began = Clock::now();
  leasehold::BackgroundShards broken{
      leasehold::kubernetes_store(leasehold::load_config({.kubeconfig = group.kubeconfig})),
      "g",
      {.count = 64, .logger = {.level = leasehold::LogLevel::off}}};
  broken.run_for_each([](const auto&...) { throw std::runtime_error{"the database is down"}; });
  std::this_thread::sleep_for(6min);
  return group.row("the work of one member of 4 throws at once, for 6 minutes",
                   figure(group.unserved(began, Clock::now()).first) + " % unserved. It is given a shard " +
                       std::to_string(broken.status().terms_started) + " times");
}

Row lose_the_server(test::Relay::Mode how) {
  TroubledGroup group{600, 5};
  const auto before = group.owners();
  group.relay.set(how);
  std::this_thread::sleep_for(12s);
  group.relay.set(test::Relay::Mode::passing);
  const auto ended = Clock::now();
  std::this_thread::sleep_for(45s);
  std::size_t most = 0;
  std::size_t terms = 0;
  for (const Member* member : group.pods) {
    std::size_t owned = 0;
    for (const test::Json& event : test::events_in(member->process.out())) {
      const bool starts = event["event"] == "started_shard";
      const Clock::time_point at{std::chrono::nanoseconds{event["monotonic_ns"].get<std::int64_t>()}};
      owned = starts ? owned + 1 : owned - 1;
      terms += starts && at > ended ? 1 : 0;
      most = at > ended && starts ? std::max(most, owned) : most;
    }
  }
  const auto served = figure(milliseconds(group.unserved(ended, Clock::now()).second - ended) / 1000);
  return group.row(
      std::string{"all 5 members are "} + (how == test::Relay::Mode::refusing ? "refused" : "unanswered") + " for 12 s",
      "all 600 are served " + served + " s later, in " + std::to_string(terms) + " terms. The largest share is " +
          figure(static_cast<double>(most) / 120) + ", and " + group.returned_to(before));
}

Row restart_in_turn() {
  TroubledGroup group{64, 4};
  const auto before = group.owners();
  const auto began = Clock::now();
  for (std::size_t index = group.pods.size(); index-- > 0;) {
    group.pods[index]->process.stop(SIGTERM);
    std::this_thread::sleep_for(3s);
    group.start(index);
    std::this_thread::sleep_for(2s);
  }
  const auto unserved = group.unserved(began, Clock::now()).first;
  std::this_thread::sleep_for(30s);
  return group.row("4 members restart in turn, under their names",
                   group.returned_to(before) + ". " + figure(unserved) + " % unserved meanwhile");
}

}  // namespace

void measure_shard_troubles() {
  const std::vector<std::function<Row()>> stories{[] { return keep_crashing(1s); },
                                                  [] { return keep_crashing(20s); },
                                                  [] { return keep_crashing(50s); },
                                                  keep_throwing,
                                                  [] { return lose_the_server(test::Relay::Mode::refusing); },
                                                  [] { return lose_the_server(test::Relay::Mode::partitioned); },
                                                  restart_in_turn};
  std::vector<std::future<Row>> rows;
  for (const auto& story : stories) {
    rows.push_back(std::async(std::launch::async, story));
    std::this_thread::sleep_for(3s);  // One at a time sets itself up.
  }
  heading("Shards in trouble, on 64 shards unless it says otherwise", {"trouble", "outcome", "overlaps"});
  for (auto& each : rows) {
    row(each.get());
  }
}

}  // namespace bench
