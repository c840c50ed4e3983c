#include "nemesis.hpp"

#include "operator.hpp"

#include <algorithm>
#include <array>

namespace simulator {
namespace {

using Fault = void (*)(Stage&, Fleet&);

/// The leader as often as all the others.
Machine& victim(Stage& stage, Fleet& fleet) {
  const Process* leader = stage.checker.leader();
  return leader != nullptr && stage.world.percent(50) ? leader->machine()
                                                      : fleet.machines()[stage.world.below(fleet.machines().size())];
}

Time some_end(Stage& stage) {
  const Time longest = stage.longest_lease * 2 / (std::int64_t{1} << stage.world.below(3));
  return std::min(stage.calm_at, stage.world.now() + stage.world.between({}, longest));
}

void trouble_link(Stage& stage, Fleet& fleet) {
  const auto trouble = static_cast<Link::Trouble>(stage.world.below(5));
  const Time until = some_end(stage);
  const Machine& chosen = victim(stage, fleet);
  const bool everyone = stage.world.percent(20);
  for (Machine& machine : fleet.machines()) {
    if (everyone || &machine == &chosen) {
      machine.link.slowness = stage.world.between({}, std::min(stage.longest_lease, stage.calm_at - until));
      stage.begin_trouble(machine, trouble, until);
    }
  }
}

void forget_connections(Stage& stage, Fleet& fleet) { stage.forget_connections(victim(stage, fleet)); }

void trouble_watch(Stage& stage, Fleet& /*fleet*/) {
  World& world = stage.world;
  if (stage.network.watches().empty()) {
    return;
  }
  const auto watch = stage.network.watches()[world.below(stage.network.watches().size())];
  constexpr std::array cases{Case::watch_stalled, Case::watch_lagged, Case::watch_replayed, Case::watch_expired};
  const Case fault = cases.at(world.below(cases.size()));
  world.inject(fault, watch->process->name());
  const auto& history = stage.server.history();
  if (fault == Case::watch_stalled) {
    watch->stalled = true;
  } else if (fault == Case::watch_lagged) {
    watch->busy_until = std::max(watch->busy_until, some_end(stage));
  } else if (fault == Case::watch_expired) {
    stage.network.push(watch, core::Failure{leasehold::Errc::watch_ended});
  } else {
    for (auto index = history.size() - 1 - world.below(std::min<std::size_t>(history.size(), 12));
         index < history.size(); ++index) {
      stage.network.push(watch, history[index]);
    }
  }
}

void pause(Stage& stage, Fleet& fleet) {
  if (Process* process = fleet.on(victim(stage, fleet))) {
    stage.world.inject(Case::paused, process->name());
    process->pause_until(some_end(stage));
  }
}

void crash(Stage& stage, Fleet& fleet) {
  if (Process* process = fleet.on(victim(stage, fleet))) {
    stage.world.inject(Case::crashed, process->name());
    process->exit();
  }
}

void stop(Stage& stage, Fleet& fleet) {
  if (Process* process = fleet.on(victim(stage, fleet))) {
    stage.world.inject(Case::stopped, process->name());
    process->stop();
  }
}

void jump_wall_clock(Stage& stage, Fleet& fleet) {
  Machine& machine = victim(stage, fleet);
  stage.world.inject(Case::wall_jump, machine.name);
  const Time size = stage.world.percent(50) ? 1h : stage.world.between({}, stage.longest_lease);
  machine.wall_offset += stage.world.percent(50) ? size : -size;
}

void jump_server_clock(Stage& stage, Fleet& /*fleet*/) {
  stage.world.inject(Case::server_clock_jump, "lease");
  stage.server_clock_error = stage.world.between({}, 2 * stage.longest_lease);
  stage.world.at(some_end(stage), [&stage] { stage.server_clock_error = {}; });
}

void delete_candidate(Stage& stage, Fleet& fleet) {
  stage.world.inject(Case::candidate_deleted, "operator");
  stage.booths.at(victim(stage, fleet).identity).server.overwrite(std::nullopt);
}

void change_priority(Stage& stage, Fleet& fleet) {
  Machine& machine = victim(stage, fleet);
  machine.priority = static_cast<std::int32_t>(stage.world.below(4));
  stage.world.inject(Case::priority_changed, machine.name);
  if (Process* process = fleet.on(machine)) {
    process->update_priority();
  }
}

void step_down(Stage& stage, Fleet& fleet) {
  const std::array<std::string, 3> heirs{"", "absent", victim(stage, fleet).identity};
  const auto& heir = heirs.at(stage.world.below(heirs.size()));
  if (stage.world.percent(50)) {
    ask_to_step_down(stage, heir);
  } else if (Process* process = fleet.on(victim(stage, fleet))) {
    stage.world.inject(Case::step_down_called, process->name());
    process->step_down(heir);
  }
}

void withdraw(Stage& stage, Fleet& fleet) {
  if (Process* process = fleet.on(victim(stage, fleet))) {
    stage.world.inject(Case::withdrew, process->name());
    process->withdraw_until(stage.world.between(stage.world.now(), stage.calm_at));
  }
}

/// The servers are down for long enough to end every term, as they are for a real restore.
void restore(Stage& stage, Fleet& fleet) {
  const Time back_at = stage.world.now() + stage.longest_lease;
  if (back_at >= stage.calm_at) {
    return;
  }
  for (Machine& machine : fleet.machines()) {
    stage.begin_trouble(machine, Link::Trouble::refusing, back_at);
  }
  stage.world.at(back_at, [&stage] {
    if (stage.world.now() - stage.server.last_write().time >= stage.longest_lease - 100ms) {
      stage.world.inject(Case::restored, "operator");
      stage.server.restore(stage.world.below(stage.server.history().size()));
      stage.checker.forget_tokens();
    }
  });
}

void restart_idle_machines(Stage& stage, Fleet& fleet) {
  for (Machine& machine : fleet.machines()) {
    if (stage.world.percent(50)) {
      fleet.start(machine);
    }
  }
}

}  // namespace

void schedule_faults(Stage& stage, Fleet& fleet) {
  World& world = stage.world;
  const auto repeat = [&](Fault fault, std::size_t times) {
    for (std::size_t count = 0; count < times; ++count) {
      world.at(world.between({}, stage.calm_at - 1ns), [fault, &stage, &fleet] { fault(stage, fleet); });
    }
  };
  const auto perhaps = [&](Fault fault, std::size_t most_times) {
    repeat(fault, world.percent(45) ? 1 + world.below(most_times) : 0);
  };

  for (const Fault fault : {trouble_link, trouble_link, trouble_watch, forget_connections, pause, crash, stop}) {
    perhaps(fault, 6);
  }
  if (stage.booths.empty()) {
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
  perhaps([](Stage& on, Fleet&) { annotate(on); }, 30);
  // client-go takes a deleted or emptied Lease at once.
  if (std::ranges::none_of(fleet.machines(), &Machine::runs_client_go) && world.percent(90)) {
    perhaps([](Stage& on, Fleet&) { tamper(on); }, 24);
  } else if (world.percent(30)) {
    repeat(restore, 1);
  }
  repeat(restart_idle_machines, 12);

  stage.slow_drains = world.percent(50) ? 60 : 0;
  stage.sudden_stops = world.percent(30) ? 20 : 0;
  for (Machine& machine : fleet.machines()) {
    if (world.percent(12)) {
      machine.link.watch_forbidden_until = world.percent(50) ? Time::max() : world.between({}, stage.calm_at);
    }
  }
}

}  // namespace simulator
