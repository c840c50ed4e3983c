#include "rides.hpp"

#include <algorithm>
#include <set>

namespace simulator {
namespace {

class RideCheck {
 public:
  RideCheck(Cluster& cluster, Fleet& fleet, Time round_trip)
      : cluster_{cluster}, fleet_{fleet}, round_trip_{round_trip} {
    for (const Machine& machine : fleet.machines()) {
      longest_ = std::max(longest_, machine.timings.lease_duration);
    }
  }

  void play() {
    // For offers that were taken away to be made again, and for watches to be mended.
    world_.run_until(world_.now() + 3 * longest_ + 3s);
    cluster_.stable_from = world_.now();
    const auto deputies = check_choice();
    if (deputies.empty()) {
      return lose_machine();
    }
    Process& deputy = *deputies[world_.below(deputies.size())];
    switch (world_.below(6)) {
      case 0: return count_writes();
      case 1: return lose_deputy(deputy);
      case 2: return lose_machine();
      case 3: return cut_leader_off();
      default: return take_store_away(world_.percent(30) ? &deputy : nullptr);
    }
  }

 private:
  /// On the leader's clock.
  [[nodiscard]] Time lasting(Time time) const { return time * 1000 / machine_.rate; }
  [[nodiscard]] Time calm_period() const { return std::max<Time>(timings_.retry_period, 2s); }
  [[nodiscard]] std::vector<std::uint64_t> named() const { return cluster_.server.record()->mark->ride_out->deputies; }

  /// Returns the deputies.
  std::vector<Process*> check_choice() {
    std::vector<Process*> deputies;
    std::size_t riders = 0;
    std::set<std::uint64_t> hosts{machine_.host};
    std::set<std::uint64_t> hosts_used{machine_.host};
    for (const Machine& machine : fleet_.machines()) {
      Process* process = fleet_.on(machine);
      if (process != nullptr && process != &leader_ && machine.ride_out > Time{}) {
        ++riders;
        hosts.insert(machine.host);
        if (std::ranges::count(named(), process->instance()) > 0) {
          deputies.push_back(process);
          hosts_used.insert(machine.host);
        }
      }
    }
    require(deputies.size() == std::min<std::size_t>(riders, 2) && named().size() == deputies.size(),
            "the leader does not name as many deputies as it can");
    require(hosts_used.size() == std::min<std::size_t>(hosts.size(), 3), "deputies share a machine needlessly");
    return deputies;
  }

  void count_writes() {
    const auto before = cluster_.server.history().size();
    const Time period = std::clamp(machine_.ride_out - timings_.renew_deadline + timings_.retry_period,
                                   timings_.retry_period, calm_period());
    // A renewal falls on the last ping of its period.
    world_.run_until(world_.now() + 10 * lasting(period / timings_.retry_period * timings_.retry_period));
    // Such a deputy is now and then dropped for not having seen a renewal, and named again.
    const auto polls_too_seldom = [&](const Machine& each) {
      return each.link.watch_forbidden_until == Time::max() &&
             each.timings.retry_period + 2 * round_trip_ >= lasting(timings_.lease_duration - timings_.retry_period);
    };
    if (std::ranges::any_of(fleet_.machines(), polls_too_seldom)) {
      return;
    }
    const auto& history = cluster_.server.history();
    std::size_t renewals = 0;
    for (std::size_t index = before; index < history.size(); ++index) {
      renewals += history[index].record->spec != history[index - 1].record->spec ? 1U : 0U;
    }
    require(renewals <= 11, "a leader whose deputies answer writes too often");
    // To a deputy whose clock is fast, renewals can seem overdue, and it then tests the store (rule 38).
    const auto is_faster = [&](const Machine& each) { return each.rate > machine_.rate; };
    require(history.size() - before <= 11 || std::ranges::any_of(fleet_.machines(), is_faster),
            "deputies write, though their leader renews on time");
    world_.reach(Case::calm_renewals);
  }

  void lose_deputy(Process& deputy) {
    const bool crashes = world_.percent(50);
    crashes ? deputy.exit() : deputy.stop();
    const bool polls = deputy.machine().link.watch_forbidden_until == Time::max();
    const Time to_learn = polls ? deputy.machine().timings.retry_period : Time{};
    world_.run_until(world_.now() + (crashes ? 2 * lasting(timings_.retry_period) : to_learn) + 16 * round_trip_);
    require(!deputy.alive(), "a deputy is slow to stop");
    require(std::ranges::count(named(), deputy.instance()) == 0, "a deputy that has gone is not dropped");
    world_.run_until(world_.now() + 2 * longest_);
    world_.reach(Case::deputy_dropped);
  }

  void require_successor_within(Time time, const char* otherwise) {
    cluster_.stable_from = Time::max();
    const auto token = cluster_.checker.last_token();
    // A named successor may hold the others back for a period, and a follower with no watch polls.
    Time period{};
    for (const Machine& machine : fleet_.machines()) {
      period = std::max(period, machine.timings.retry_period);
    }
    const bool prompt = std::ranges::all_of(fleet_.machines(), [](const Machine& each) {
      return each.priority == 0 && each.link.watch_forbidden_until != Time::max();
    });
    world_.run_until(world_.now() + time + (prompt ? period / 16 : 3 * period) + 12 * round_trip_);
    const Process* next = cluster_.checker.leader();
    require(cluster_.checker.last_token() != token || (next != nullptr && next != &leader_), otherwise);
  }

  void lose_machine() {
    leader_.exit();
    if (named().empty()) {
      fleet_.start(machine_);
    }
    require_successor_within(timings_.lease_duration, "a lost leader is not replaced after its lease duration");
    world_.reach(Case::lost_leader_replaced);
  }

  void cut_leader_off() {
    const Time bound = 2s + 3 * timings_.lease_duration;
    cluster_.begin_trouble(machine_, Link::Trouble::dropping, world_.now() + bound + 4 * longest_);
    require_successor_within(bound, "a leader that alone is cut off from the store is not replaced");
    world_.run_until(machine_.link.trouble_until);
    world_.reach(Case::cut_off_leader_replaced);
  }

  void take_store_away(Process* stopping) {
    const auto trouble = world_.percent(50) ? Link::Trouble::refusing : Link::Trouble::dropping;
    const Time longest = lasting(machine_.ride_out - calm_period() - timings_.retry_period / 2) - 6 * round_trip_;
    if (longest <= Time{}) {
      return;
    }
    const Time until = world_.now() + (world_.percent(50) ? longest : world_.between({}, longest));
    for (Machine& machine : fleet_.machines()) {
      cluster_.begin_trouble(machine, trouble, until);
    }
    if (stopping != nullptr) {
      stopping->stop();
      // From its goodbye on it may not release, and so has nothing to stay for.
      const Time gone_by = world_.now() + stopping->machine().timings.lease_duration +
                           2 * lasting(timings_.retry_period) + 16 * round_trip_;
      world_.run_until(std::min(gone_by, until));
      require(gone_by > until || !stopping->alive(), "a deputy stays on after its goodbye");
    }
    world_.run_until(until + 3 * longest_);
    require(leader_.leads(), "a term does not outlast an outage shorter than its ride-out");
    world_.reach(Case::outage_ridden);
  }

  Cluster& cluster_;
  Fleet& fleet_;
  Time round_trip_;
  World& world_ = cluster_.world;
  Machine& machine_ = cluster_.checker.leader()->machine();
  Process& leader_ = *fleet_.on(machine_);
  leasehold::Timings timings_ = machine_.timings;
  Time longest_{};
};

}  // namespace

void check_ride(Cluster& cluster, Fleet& fleet, Time round_trip) { RideCheck{cluster, fleet, round_trip}.play(); }

}  // namespace simulator
