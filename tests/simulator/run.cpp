#include "run.hpp"

#include "cluster.hpp"
#include "coordinator.hpp"
#include "faults.hpp"
#include "fleet.hpp"
#include "group.hpp"
#include "overload.hpp"
#include "recipe_run.hpp"
#include "rides.hpp"
#include "shards.hpp"
#include "witness.hpp"

#include <algorithm>
#include <array>

namespace simulator {
namespace {

struct Extremes {
  Time longest_lease{};
  Time longest_period{};
  Time shortest_period = Time::max();
};

Extremes extremes_of(const std::vector<Machine>& machines) {
  Extremes extremes;
  for (const Machine& machine : machines) {
    extremes.longest_lease = std::max<Time>(extremes.longest_lease, written_duration(machine));
    extremes.longest_period = std::max(extremes.longest_period, machine.timings.retry_period);
    extremes.shortest_period = std::min(extremes.shortest_period, machine.timings.retry_period);
  }
  return extremes;
}

MessageFaults draw_message_faults(World& world, const Extremes& extremes) {
  const auto perhaps = [&] { return world.percent(45) ? world.below(40) : 0; };
  MessageFaults message_faults{.calm_at = extremes.longest_lease * static_cast<std::int64_t>(2 + world.below(5)),
                               .longest_delay = extremes.longest_lease * 3,
                               .longest_retry_after = extremes.longest_lease,
                               .longest_latency = extremes.shortest_period / 100};
  message_faults.loss = perhaps();
  message_faults.delay = perhaps();
  message_faults.errors = perhaps();
  return message_faults;
}

/// Hits the leader with the worst that rule 11 says a term survives.
void check_short_fault(Cluster& cluster, const Process& leader, Time round_trip, std::int64_t other_writers) {
  World& world = cluster.world;
  Machine& machine = leader.machine();
  const auto on_its_clock = [&](Time time) { return time * 1000 / machine.rate; };
  const Time deadline = on_its_clock(machine.timings.renew_deadline);
  const Time period = on_its_clock(machine.timings.retry_period);

  world.run_until(world.now() + world.between({}, period));
  cluster.stable_from = world.now();
  const auto kind = world.below(6);
  if (kind == 5) {
    cluster.forget_connections(machine);
  } else if (const auto trouble = static_cast<Link::Trouble>(kind); trouble == Link::Trouble::slow) {
    // Each renewal needs the answer to the one before, and one more for each follower that names itself meanwhile.
    machine.link.slowness = std::min(deadline / 2, deadline - period) / (1 + other_writers) - 2 * round_trip;
    cluster.begin_trouble(machine, trouble, world.now() + 2 * deadline);
  } else {
    cluster.begin_trouble(machine, trouble, world.now() + deadline - period * 5 / 4 - 3 * round_trip);
  }
  world.run_until(world.now() + 3 * deadline);
  require(leader.leads(), "a term is lost to a fault shorter than its deadline allows");
  world.reach(Case::outage_survived);
}

/// Whether no running replica has a better right to lead.
bool is_best(const Process& leader, const Cluster& cluster, Fleet& fleet) {
  const Machine& own = leader.machine();
  const bool chosen_by_server = own.candidate_version && !own.falls_back;
  // Neither client-go nor a replica that has fallen back answers to the server, and only the latter to a priority.
  return own.runs_client_go || std::ranges::none_of(fleet.machines(), [&](const Machine& other) {
           if (fleet.on(other) == nullptr || other.runs_client_go || other.falls_back != own.falls_back) {
             return false;
           }
           return chosen_by_server ? cluster.candidate_stores.at(other.identity).version < own.candidate_version
                                   : other.priority > own.priority;
         });
}

/// Runs until `bound` after the faults have ended, which they have only when a replica runs that is not stopping.
void await_recovery(Cluster& cluster, Fleet& fleet, Time bound, Time step) {
  World& world = cluster.world;
  Machine& first = fleet.machines().front();
  const Process* previous = fleet.on(first);
  for (Time due = world.now() + bound; world.now() < due; world.run_until(std::min(due, world.now() + step))) {
    if (previous == nullptr || !previous->alive()) {
      fleet.start(first);
      previous = fleet.on(first);
      due = world.now() + bound;
    }
  }
}

/// Runs until the right replica has led for `quiet` on end.
void await_settling(Cluster& cluster, Fleet& fleet, Time bound, Time quiet) {
  World& world = cluster.world;
  const Time due = world.now() + bound;
  std::uint64_t token = 0;
  for (Time since = world.now(); world.now() < since + quiet; world.run_until(world.now() + quiet / 8)) {
    const Process* leader = cluster.checker.leader();
    if (leader == nullptr || !is_best(*leader, cluster, fleet) ||
        std::exchange(token, cluster.checker.last_token()) != cluster.checker.last_token()) {
      require(world.now() < due, "leadership does not settle");
      since = world.now();
    }
  }
  cluster.stable_from = world.now();
  world.reach(cluster.candidate_stores.empty() ? Case::settled_by_priority : Case::settled_by_version);
}

void shut_down(Cluster& cluster, Fleet& fleet) {
  fleet.close();
  cluster.stable_from = Time::max();
  for (const Machine& machine : fleet.machines()) {
    if (Process* process = fleet.on(machine)) {
      process->stop();
    }
  }
  cluster.world.run_until(cluster.world.now() + 2 * cluster.longest_lease);
  require(std::ranges::none_of(fleet.machines(), [&](const Machine& each) { return fleet.on(each) != nullptr; }),
          "a replica never finishes stopping");
}

void play(World& world) {
  auto machines = draw_machines(world);
  const Extremes extremes = extremes_of(machines);
  const MessageFaults message_faults = draw_message_faults(world, extremes);
  const Time lease = extremes.longest_lease;
  const bool coordinated = machines.front().candidate_version.has_value();
  const bool ranked = std::ranges::any_of(machines, [](const Machine& machine) { return machine.priority > 0; });
  const bool rides = std::ranges::any_of(machines, [](const Machine& machine) { return machine.ride_out > Time{}; });
  Cluster cluster{world, message_faults, lease};
  std::optional<Coordinator> coordinator;
  if (coordinated) {
    for (const Machine& machine : machines) {
      cluster.candidate_stores.try_emplace(machine.identity, world, machine, message_faults);
    }
    coordinator.emplace(cluster);
  }
  Fleet fleet{cluster, std::move(machines)};

  const Time stagger = world.percent(50) ? message_faults.longest_latency : lease;
  for (Machine& machine : fleet.machines()) {
    world.at(world.between({}, stagger), [&] { fleet.start(machine); });
  }
  schedule_faults(cluster, fleet);
  world.run_until(cluster.calm_at);

  world.note("", [] { return "THE FAULTS END"; });
  await_recovery(cluster, fleet, lease * 4 / 3 + extremes.longest_period * 5, extremes.shortest_period);
  if (coordinated) {
    // A replica that falls back asks again only every 30 s, and the server takes its time too.
    await_settling(cluster, fleet, 70 * lease + 60s, lease + 15s);
    world.run_until(world.now() + lease + 15s);
  } else {
    // A hand-over to a higher priority may be under way.
    require(ranked || cluster.checker.leader() != nullptr, "there is no leader, though the faults have ended");
    if (ranked) {
      await_settling(cluster, fleet, 70 * lease, lease);
    }
    if (const Process& leader = *cluster.checker.leader(); !leader.machine().runs_client_go) {
      check_short_fault(cluster, leader, 2 * message_faults.longest_latency,
                        ranked || rides ? std::ssize(fleet.machines()) - 1 : 0);
    }
    if (cluster.checker.leader()->machine().ride_out > Time{}) {
      check_ride(cluster, fleet, 2 * message_faults.longest_latency);
    }
  }
  if (const Process* leader = cluster.checker.leader(); leader != nullptr && leader->machine().has_witness) {
    check_prompt_release(cluster, *fleet.on(leader->machine()), 2 * message_faults.longest_latency);
  }
  shut_down(cluster, fleet);
}

}  // namespace

Result run(std::uint64_t seed, bool with_timeline) {
  World world{seed, with_timeline};
  Result result;
  try {
    if (seed % 10 == 7) {
      std::array{play_slots, play_once, play_sidecar}.at(seed / 10 % 3)(world);
    } else if (seed % 20 == 9) {
      seed % 200 == 9 ? play_turns(world) : play_schedule(world);
    } else if (seed % 50 == 3) {
      play_overload(world);
    } else if (seed % 10 == 5) {
      play_shards(world);
    } else {
      seed % 10 == 0 ? play_group(world) : play(world);
    }
  } catch (const Violation& violation) {
    result.violation = violation.what();
    world.note("", [&] { return "VIOLATION: " + std::string{violation.what()}; });
  }
  result.coverage = world.coverage();
  result.service = world.service();
  result.timeline = world.timeline();
  return result;
}

}  // namespace simulator
