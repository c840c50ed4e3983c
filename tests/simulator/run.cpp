#include "run.hpp"

#include "fleet.hpp"
#include "nemesis.hpp"
#include "stage.hpp"

#include <algorithm>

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

Weather draw_weather(World& world, const Extremes& extremes) {
  const auto perhaps = [&] { return world.percent(45) ? world.below(40) : 0; };
  Weather weather{.calm_at = extremes.longest_lease * static_cast<std::int64_t>(2 + world.below(5)),
                  .longest_delay = extremes.longest_lease * 3,
                  .longest_retry_after = extremes.longest_lease,
                  .longest_latency = extremes.shortest_period / 100};
  weather.loss = perhaps();
  weather.delay = perhaps();
  weather.errors = perhaps();
  return weather;
}

/// Hits the leader with the worst that rule 11 says a term survives.
void check_short_fault(Stage& stage, const Process& leader, Time round_trip) {
  World& world = stage.world;
  Machine& machine = leader.machine();
  const auto on_its_clock = [&](Time time) { return time * 1000 / machine.rate; };
  const Time deadline = on_its_clock(machine.timings.renew_deadline);
  const Time period = on_its_clock(machine.timings.retry_period);

  world.run_until(world.now() + world.between({}, period));
  stage.stable_from = world.now();
  const auto kind = world.below(6);
  if (kind == 5) {
    stage.network.forget_connections(machine);
  } else if (const auto trouble = static_cast<Link::Trouble>(kind); trouble == Link::Trouble::slow) {
    // Each renewal needs the answer to the one before.
    machine.link.slowness = std::min(deadline / 2, deadline - period) - 2 * round_trip;
    stage.network.begin_trouble(machine, trouble, world.now() + 2 * deadline);
  } else {
    stage.network.begin_trouble(machine, trouble, world.now() + deadline - period * 5 / 4 - 3 * round_trip);
  }
  world.run_until(world.now() + 3 * deadline);
  require(leader.leads(), "a term is lost to a fault shorter than its deadline allows");
  world.reach(Case::outage_survived);
}

void play(World& world) {
  auto machines = draw_machines(world);
  const Extremes extremes = extremes_of(machines);
  const Weather weather = draw_weather(world, extremes);
  Stage stage{world, weather, extremes.longest_lease};
  Fleet fleet{stage, std::move(machines)};

  const Time stagger = world.percent(50) ? weather.longest_latency : extremes.longest_lease;
  for (Machine& machine : fleet.machines()) {
    world.at(world.between({}, stagger), [&] { fleet.start(machine); });
  }
  schedule_faults(stage, fleet);
  world.run_until(stage.calm_at);

  // The faults have ended only when a replica is running that has not been asked to stop.
  world.note("", [] { return "THE FAULTS END"; });
  Machine& first = fleet.machines().front();
  const Process* previous = fleet.on(first);
  const Time bound = extremes.longest_lease * 4 / 3 + extremes.longest_period * 5;
  Time leader_due = world.now() + bound;
  while (world.now() < leader_due) {
    if (previous == nullptr || !previous->alive()) {
      fleet.start(first);
      previous = fleet.on(first);
      leader_due = world.now() + bound;
    }
    world.run_until(std::min(leader_due, world.now() + extremes.shortest_period));
  }
  const Process* leader = stage.checker.leader();
  require(leader != nullptr, "there is no leader, though the faults have ended");

  if (!leader->machine().runs_client_go) {
    check_short_fault(stage, *leader, 2 * weather.longest_latency);
  }

  fleet.close();
  for (const Machine& machine : fleet.machines()) {
    if (Process* process = fleet.on(machine)) {
      process->stop();
    }
  }
  world.run_until(world.now() + 2 * extremes.longest_lease);
  require(std::ranges::none_of(fleet.machines(), [&](const Machine& each) { return fleet.on(each) != nullptr; }),
          "a replica never finishes stopping");
}

}  // namespace

Result run(std::uint64_t seed, bool with_timeline) {
  World world{seed, with_timeline};
  Result result;
  try {
    play(world);
  } catch (const Violation& violation) {
    result.violation = violation.what();
    world.note("", [&] { return "VIOLATION: " + std::string{violation.what()}; });
  }
  result.coverage = world.coverage();
  result.timeline = world.timeline();
  return result;
}

}  // namespace simulator
