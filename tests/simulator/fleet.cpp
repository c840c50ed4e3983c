#include "fleet.hpp"

#include <leasehold/core/text.hpp>

#include "coordinator.hpp"
#include "replica.hpp"

#include <algorithm>

namespace simulator {
namespace {

leasehold::Timings draw_timings(World& world, Time typical_period, bool for_client_go) {
  leasehold::Timings timings;
  const auto in_ms = [](Time time) { return std::chrono::floor<std::chrono::milliseconds>(time); };
  timings.retry_period = in_ms(world.between(typical_period * 2 / 3, typical_period * 3 / 2));
  timings.renew_deadline = in_ms(world.between(timings.retry_period * 3 / 2, timings.retry_period * 6));
  // client-go works on for a retry period more than we do, and rounds its duration down.
  const Time least = timings.renew_deadline + (for_client_go ? timings.retry_period + 1s : 10ms);
  timings.lease_duration = in_ms(world.between(least, least * 2));
  return timings;
}

/// In thousandths: the largest ratio of two clocks' rates that docs/guarantees.md allows.
std::int64_t largest_rate_ratio(const std::vector<Machine>& machines) {
  const bool beside_client_go = std::ranges::any_of(machines, &Machine::runs_client_go);
  std::int64_t ratio = 2000;
  for (const Machine& machine : machines) {
    const Time margin = machine.runs_client_go ? machine.timings.retry_period : Time{beside_client_go ? 1s : 0s};
    const Time lease = beside_client_go ? written_duration(machine) : machine.timings.lease_duration;
    ratio = std::min(ratio, lease * 1000 / (machine.timings.renew_deadline + margin));
    if (machine.ride_out > Time{}) {
      ratio = std::min({ratio, machine.timings.lease_duration * 1000 / machine.timings.renew_deadline,
                        written_duration(machine) * 1000 / (machine.ride_out + margin)});
    }
  }
  return ratio;
}

/// The server compares times of day, so a coordinated election makes progress only on clocks that agree.
void make_candidates(World& world, std::vector<Machine>& machines) {
  const std::size_t fall_back_percent = world.percent(25) ? 40 : 0;
  for (Machine& machine : machines) {
    const Machine& namesake = *std::ranges::find(machines, machine.identity, &Machine::identity);
    machine.candidate_version = namesake.candidate_version.value_or(world.below(4));
    machine.falls_back = &namesake == &machine ? world.percent(fall_back_percent) : namesake.falls_back;
    machine.wall_offset = true_wall_offset;
  }
}

void give_ride_outs(World& world, std::vector<Machine>& machines) {
  const std::size_t percent = world.percent(60) ? 100 : 70;
  for (Machine& machine : machines) {
    if (!machine.runs_client_go && world.percent(percent)) {
      machine.ride_out = machine.timings.renew_deadline * static_cast<std::int64_t>(11 + world.below(40)) / 10;
    }
    machine.host = world.below(4);
  }
}

}  // namespace

std::chrono::seconds written_duration(const Machine& machine) {
  const leasehold::Timings& timings = machine.timings;
  if (machine.ride_out > Time{}) {
    const Time scaled = machine.ride_out * (timings.lease_duration / 1ms) / (timings.renew_deadline / 1ms);
    return std::chrono::ceil<std::chrono::seconds>(std::max(scaled, machine.ride_out + 1s));
  }
  return machine.runs_client_go
             ? std::chrono::floor<std::chrono::seconds>(timings.lease_duration)
             : std::chrono::ceil<std::chrono::seconds>(std::max(timings.lease_duration, timings.renew_deadline + 1s));
}

namespace {

void choose_style(World& world, std::vector<Machine>& machines, bool coordinated) {
  if (coordinated) {
    make_candidates(world, machines);
  } else if (world.percent(25)) {
    give_ride_outs(world, machines);
  }
}

void spread_clock_rates(World& world, std::vector<Machine>& machines, bool may_differ) {
  const std::int64_t spread = may_differ ? largest_rate_ratio(machines) - 1000 : 0;
  for (Machine& machine : machines) {
    machine.rate += spread * static_cast<std::int64_t>(world.below(3)) / 2;
    if (machine.rate != machines[0].rate) {
      world.reach(Case::clock_rates);
    }
  }
}

}  // namespace

std::vector<Machine> draw_machines(World& world) {
  const Time typical_period = 250ms * (1 << world.below(4));
  const bool alike = world.percent(30);
  std::vector<Machine> machines(2 + world.below(1 + world.below(6)));
  const bool coordinated = world.percent(15);
  const bool witnessed = world.percent(30);
  const bool ranked = world.percent(20);
  machines.back().runs_client_go = !coordinated && world.percent(25);
  for (std::size_t index = 0; index < machines.size(); ++index) {
    Machine& machine = machines[index];
    machine.name = machine.runs_client_go ? "go" : std::string(1, static_cast<char>('a' + index));
    machine.identity = machine.name;
    if (index > 0 && !machine.runs_client_go && world.percent(15)) {
      machine.identity = machines[index - 1].identity;
      world.inject(Case::twin, machine.name);
    }
    const bool copies = alike && index > 0 && !machine.runs_client_go;
    machine.timings = copies ? machines[0].timings : draw_timings(world, typical_period, machine.runs_client_go);
    machine.boot_offset = world.between(0s, 1000s);
    machine.wall_offset = world.between(4h, 6h);
    machine.has_witness = witnessed && !machine.runs_client_go;
    machine.priority = ranked ? static_cast<std::int32_t>(world.below(4)) : 0;
  }
  choose_style(world, machines, coordinated);
  spread_clock_rates(world, machines, !coordinated && world.percent(60));
  for (const Machine& machine : machines) {
    world.note(machine.name, [&] {
      using leasehold::format_duration;
      return "is '" + machine.identity + "', " + format_duration(machine.timings.lease_duration) + "/" +
             format_duration(machine.timings.renew_deadline) + "/" + format_duration(machine.timings.retry_period) +
             ", clock rate " + std::to_string(machine.rate) + "/1000, priority " + std::to_string(machine.priority) +
             (machine.candidate_version ? ", version " + std::to_string(*machine.candidate_version) : "") +
             (machine.falls_back ? ", falls back" : "") +
             (machine.ride_out > Time{}
                  ? ", rides out " + format_duration(machine.ride_out) + " on host " + std::to_string(machine.host)
                  : "");
    });
  }
  return machines;
}

Fleet::Fleet(Cluster& cluster, std::vector<Machine> machines) : cluster_{cluster}, machines_{std::move(machines)} {}

Process* Fleet::on(const Machine& machine) const {
  const auto found = std::ranges::find_if(
      processes_, [&](const auto& process) { return process->alive() && &process->machine() == &machine; });
  return found == processes_.end() ? nullptr : found->get();
}

void Fleet::start(Machine& machine) {
  if (closed_ || on(machine) != nullptr) {
    return;
  }
  if (cluster_.world.now() < cluster_.checker.newcomers_barred_until()) {
    cluster_.world.at(cluster_.checker.newcomers_barred_until(), [this, &machine] { start(machine); });
    return;
  }
  if (std::ranges::any_of(processes_, [&](const auto& process) { return &process->machine() == &machine; })) {
    cluster_.world.inject(Case::restarted, machine.name);
  }
  machine.link.forgotten = false;
  processes_.push_back(machine.runs_client_go ? make_client_go(cluster_, machine) : make_replica(cluster_, machine));
  cluster_.checker.add(*processes_.back());
  processes_.back()->start();
}

}  // namespace simulator
