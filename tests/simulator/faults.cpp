#include "faults.hpp"

#include "operator.hpp"
#include "witness.hpp"

#include <algorithm>
#include <array>

namespace simulator {
namespace {

using Fault = void (*)(Cluster&, Fleet&);

/// The leader as often as all the others.
Machine& victim(Cluster& cluster, Fleet& fleet) {
  const Process* leader = cluster.checker.leader();
  return leader != nullptr && cluster.world.percent(50)
             ? leader->machine()
             : fleet.machines()[cluster.world.below(fleet.machines().size())];
}

Time some_end(Cluster& cluster) {
  const Time longest = cluster.longest_lease * 2 / (std::int64_t{1} << cluster.world.below(3));
  return std::min(cluster.calm_at, cluster.world.now() + cluster.world.between({}, longest));
}

void trouble_link(Cluster& cluster, Fleet& fleet) {
  const auto trouble = static_cast<Link::Trouble>(cluster.world.below(5));
  const Time until = some_end(cluster);
  const Machine& chosen = victim(cluster, fleet);
  const bool everyone = cluster.world.percent(20);
  for (Machine& machine : fleet.machines()) {
    if (everyone || &machine == &chosen) {
      machine.link.slowness = cluster.world.between({}, std::min(cluster.longest_lease, cluster.calm_at - until));
      cluster.begin_trouble(machine, trouble, until);
    }
  }
}

void trouble_peers(Cluster& cluster, Fleet& fleet) {
  cluster.peers.trouble(victim(cluster, fleet), fleet.machines(), some_end(cluster));
}

/// The leader loses the store, with some or all of the others, and something else goes wrong before it is back.
void strand_leader(Cluster& cluster, Fleet& fleet) {
  World& world = cluster.world;
  const Time until = some_end(cluster);
  const Process* leader = cluster.checker.leader();
  const std::size_t share = world.percent(30) ? 100 : 50;
  for (Machine& machine : fleet.machines()) {
    if ((leader != nullptr && &machine == &leader->machine()) || world.percent(share)) {
      cluster.begin_trouble(machine, static_cast<Link::Trouble>(world.below(4)), until);
    }
  }
  world.at(world.between(world.now(), std::min(until, cluster.calm_at - 1ns)), [&cluster, &fleet] {
    Process* process = fleet.on(victim(cluster, fleet));
    process != nullptr&& cluster.world.percent(30) ? process->stop() : trouble_peers(cluster, fleet);
  });
}

void forget_connections(Cluster& cluster, Fleet& fleet) { cluster.forget_connections(victim(cluster, fleet)); }

void trouble_watch(Cluster& cluster, Fleet& /*fleet*/) {
  World& world = cluster.world;
  if (cluster.network.watches().empty()) {
    return;
  }
  const auto watch = cluster.network.watches()[world.below(cluster.network.watches().size())];
  constexpr std::array cases{Case::watch_stalled, Case::watch_lagged, Case::watch_replayed, Case::watch_expired};
  const Case fault = cases.at(world.below(cases.size()));
  world.inject(fault, watch->process->name());
  const auto& history = cluster.server.history();
  if (fault == Case::watch_stalled) {
    watch->stalled = true;
  } else if (fault == Case::watch_lagged) {
    watch->busy_until = std::max(watch->busy_until, some_end(cluster));
  } else if (fault == Case::watch_expired) {
    cluster.network.push(watch, core::Failure{leasehold::Errc::watch_ended});
  } else {
    for (auto index = history.size() - 1 - world.below(std::min<std::size_t>(history.size(), 12));
         index < history.size(); ++index) {
      cluster.network.push(watch, history[index]);
    }
  }
}

void pause(Cluster& cluster, Fleet& fleet) {
  if (Process* process = fleet.on(victim(cluster, fleet))) {
    cluster.world.inject(Case::paused, process->name());
    process->pause_until(some_end(cluster));
  }
}

void crash_one(Cluster& cluster, Fleet& fleet) {
  if (Process* process = fleet.on(victim(cluster, fleet))) {
    crash(cluster, *process);
  }
}

void trouble_witness(Cluster& cluster, Fleet& fleet) {
  if (Process* process = fleet.on(victim(cluster, fleet)); process != nullptr && process->machine().has_witness) {
    cluster.world.percent(50) ? destroy_elector(cluster, *process) : mislead_witness(cluster, *process);
  }
}

void stop(Cluster& cluster, Fleet& fleet) {
  if (Process* process = fleet.on(victim(cluster, fleet))) {
    cluster.world.inject(Case::stopped, process->name());
    process->stop();
  }
}

void jump_wall_clock(Cluster& cluster, Fleet& fleet) {
  Machine& machine = victim(cluster, fleet);
  cluster.world.inject(Case::wall_jump, machine.name);
  const Time size = cluster.world.percent(50) ? 1h : cluster.world.between({}, cluster.longest_lease);
  machine.wall_offset += cluster.world.percent(50) ? size : -size;
}

void jump_server_clock(Cluster& cluster, Fleet& /*fleet*/) {
  cluster.world.inject(Case::server_clock_jump, "lease");
  cluster.server_clock_error = cluster.world.between({}, 2 * cluster.longest_lease);
  cluster.world.at(some_end(cluster), [&cluster] { cluster.server_clock_error = {}; });
}

void delete_candidate(Cluster& cluster, Fleet& fleet) {
  cluster.world.inject(Case::candidate_deleted, "operator");
  cluster.candidate_stores.at(victim(cluster, fleet).identity).server.overwrite(std::nullopt);
}

void change_priority(Cluster& cluster, Fleet& fleet) {
  Machine& machine = victim(cluster, fleet);
  machine.priority = static_cast<std::int32_t>(cluster.world.below(4));
  cluster.world.inject(Case::priority_changed, machine.name);
  if (Process* process = fleet.on(machine)) {
    process->update_priority();
  }
}

void step_down(Cluster& cluster, Fleet& fleet) {
  const std::array<std::string, 3> heirs{"", "absent", victim(cluster, fleet).identity};
  const auto& heir = heirs.at(cluster.world.below(heirs.size()));
  if (cluster.world.percent(50)) {
    ask_to_step_down(cluster, heir);
  } else if (Process* process = fleet.on(victim(cluster, fleet))) {
    cluster.world.inject(Case::step_down_called, process->name());
    process->step_down(heir);
  }
}

void withdraw(Cluster& cluster, Fleet& fleet) {
  if (Process* process = fleet.on(victim(cluster, fleet))) {
    cluster.world.inject(Case::withdrew, process->name());
    process->withdraw_until(cluster.world.between(cluster.world.now(), cluster.calm_at));
  }
}

/// The servers are down for long enough to end every term, as they are for a real restore.
void restore(Cluster& cluster, Fleet& fleet) {
  const Time back_at = cluster.world.now() + cluster.longest_lease;
  if (back_at >= cluster.calm_at) {
    return;
  }
  for (Machine& machine : fleet.machines()) {
    cluster.begin_trouble(machine, Link::Trouble::refusing, back_at);
  }
  cluster.world.at(back_at, [&cluster] {
    if (cluster.world.now() - cluster.server.last_write().time >= cluster.longest_lease - 100ms) {
      cluster.world.inject(Case::restored, "operator");
      cluster.server.restore(cluster.world.below(cluster.server.history().size()));
      cluster.checker.forget_tokens();
      cluster.restored = true;
    }
  });
}

void restart_idle_machines(Cluster& cluster, Fleet& fleet) {
  for (Machine& machine : fleet.machines()) {
    if (cluster.world.percent(50)) {
      fleet.start(machine);
    }
  }
}

}  // namespace

void schedule_faults(Cluster& cluster, Fleet& fleet) {
  World& world = cluster.world;
  const auto repeat = [&](Fault fault, std::size_t times) {
    for (std::size_t count = 0; count < times; ++count) {
      world.at(world.between({}, cluster.calm_at - 1ns), [fault, &cluster, &fleet] { fault(cluster, fleet); });
    }
  };
  const auto perhaps = [&](Fault fault, std::size_t most_times) {
    repeat(fault, world.percent(45) ? 1 + world.below(most_times) : 0);
  };

  for (const Fault fault :
       {trouble_link, trouble_link, trouble_watch, forget_connections, pause, crash_one, stop, trouble_witness}) {
    perhaps(fault, 6);
  }
  if (std::ranges::any_of(fleet.machines(), [](const Machine& machine) { return machine.ride_out > Time{}; })) {
    perhaps(trouble_peers, 8);
    repeat(strand_leader, world.below(4));
  }
  if (cluster.candidate_stores.empty()) {
    perhaps(jump_wall_clock, 6);
  } else {
    perhaps(jump_server_clock, 4);
    perhaps(delete_candidate, 4);
  }
  if (std::ranges::any_of(fleet.machines(), [](const Machine& machine) { return machine.priority > 0; })) {
    perhaps(change_priority, 6);
  }
  repeat(step_down, world.percent(25) ? 1 + world.below(6) : 0);
  repeat(withdraw, world.percent(25) ? 1 + world.below(4) : 0);
  perhaps([](Cluster& on, Fleet&) { annotate(on); }, 30);
  // client-go takes a deleted or emptied Lease at once.
  if (std::ranges::none_of(fleet.machines(), &Machine::runs_client_go) && world.percent(90)) {
    perhaps([](Cluster& on, Fleet&) { tamper(on); }, 24);
  } else if (world.percent(30)) {
    repeat(restore, 1);
  }
  repeat(restart_idle_machines, 12);

  cluster.slow_drains = world.percent(50) ? 60 : 0;
  cluster.sudden_stops = world.percent(30) ? 20 : 0;
  for (Machine& machine : fleet.machines()) {
    if (world.percent(12)) {
      machine.link.watch_forbidden_until = world.percent(50) ? Time::max() : world.between({}, cluster.calm_at);
    }
  }
}

}  // namespace simulator
