#include "recipe_run.hpp"

#include <leasehold/core/election.hpp>

#include <algorithm>
#include <utility>

namespace simulator {

RecipeElector::RecipeElector(World& world, Process& process, ServedLease& lease, Hooks hooks)
    : process_{process},
      lease_{lease},
      hooks_{std::move(hooks)},
      election_{std::make_unique<core::Election>(core::Settings{
          .identity = process.machine().identity, .seed = world.bits(), .spreads_load = true, .notes = hooks_.notes})} {
}

RecipeElector::~RecipeElector() = default;

const std::optional<core::Record>& RecipeElector::record() const { return election_->record(); }

core::Instant RecipeElector::free_at() const { return core::detail::machine_of(*election_).free_at(); }

bool RecipeElector::idle() const { return core::detail::machine_of(*election_).idle(); }

void RecipeElector::feed(Input input) {
  const core::Now now = process_.clocks();
  switch (input) {
    case Input::tick: turn(election_->tick(now)); break;
    case Input::stop: turn(election_->stop(now)); break;
    case Input::withdraw: turn(election_->withdraw(now)); break;
    case Input::rejoin: turn(election_->rejoin(now)); break;
    case Input::step_down: turn(election_->step_down(now)); break;
    case Input::expire_watchdog: turn(election_->forfeit(now, leasehold::StopReason::watchdog_expired)); break;
    case Input::renew:
      core::detail::machine_of(*election_).hasten_renewal();
      turn(election_->tick(now));
      break;
  }
}

void RecipeElector::queue(bool waits) {
  core::detail::machine_of(*election_).set_queued(waits);
  post(Input::tick);
}

void RecipeElector::post(Input input) {
  process_.at(process_.after({}), [this, input] { feed(input); });
}

void RecipeElector::drop_guard() {
  process_.at(process_.after({}), [this] { turn({}); });
  guarded_ = false;
}

void RecipeElector::turn(const core::Actions& actions) {
  carry_out(actions);
  while (owed_ != Owed::nothing && !guarded_) {
    const bool drained = std::exchange(owed_, Owed::nothing) == Owed::drained;
    carry_out(drained ? election_->on_drained(process_.clocks()) : election_->on_term_closed(process_.clocks()));
  }
  if (const auto due = election_->wake_at(); std::exchange(alarm_, due) != due && due != core::never) {
    process_.at(process_.true_time(std::max(due, process_.clocks().elapsed)), [this, due] {
      if (due == alarm_) {
        feed(Input::tick);
      }
    });
  }
  if (hooks_.after_turn) {
    hooks_.after_turn();
  }
}

void RecipeElector::carry_out(const core::Actions& actions) {
  for (const auto& action : actions) {
    send(action);
    follow_term(action);
    if (hooks_.on_action) {
      hooks_.on_action(action);
    }
  }
}

void RecipeElector::send(const core::Action& action) {
  Server& server = lease_.server;
  if (const auto* read = std::get_if<core::Read>(&action)) {
    lease_.network.call(process_, read->delivery, [&server] { return server.get(); }, answering(read->id));
  } else if (const auto* write = std::get_if<core::Write>(&action)) {
    core::Record record = write->record;
    if (hooks_.before_write) {
      hooks_.before_write(record);
    }
    const auto serve = [this, &server, record] { return server.compare_and_swap(process_, record); };
    lease_.network.call(process_, write->delivery, serve, answering(write->id));
  } else if (const auto* watch = std::get_if<core::Watch>(&action)) {
    watches_[watch->id] = lease_.network.watch(process_, watch->delivery, answering(watch->id));
  } else if (const auto* cancel = std::get_if<core::Cancel>(&action);
             cancel != nullptr && watches_.contains(cancel->id)) {
    watches_.extract(cancel->id).mapped()->open = false;
  }
}

void RecipeElector::follow_term(const core::Action& action) {
  if (const auto* start = std::get_if<core::StartTerm>(&action)) {
    deadline_ = start->deadline;
  } else if (const auto* extend = std::get_if<core::ExtendTerm>(&action)) {
    deadline_ = extend->deadline;
  } else if (std::holds_alternative<core::Drain>(action)) {
    owed_ = Owed::drained;
  } else if (std::holds_alternative<core::EndTerm>(action)) {
    owed_ = Owed::closed;
    deadline_ = core::long_ago;
  } else if (std::holds_alternative<core::Finish>(action)) {
    finished_ = true;
  }
}

Network::Handler RecipeElector::answering(core::RequestId id) {
  ++requests_sent_;
  return [this, id](core::Reply reply) {
    if (const auto* snapshot = std::get_if<core::Snapshot>(&reply);
        snapshot != nullptr && snapshot->record && hooks_.on_record) {
      hooks_.on_record(*snapshot->record);
    }
    turn(election_->on_reply(process_.clocks(), id, std::move(reply)));
  };
}

RecipeRun::RecipeRun(World& in, std::size_t lease_count, std::size_t machine_count, Factory factory)
    : world{in}, factory_{std::move(factory)} {
  MessageFaults faults{.calm_at = calm_at,
                       .longest_delay = 2 * timings.lease_duration,
                       .longest_retry_after = timings.lease_duration,
                       .longest_latency = 20ms};
  for (std::size_t* chance : {&faults.loss, &faults.delay, &faults.errors}) {
    *chance = world.percent(50) ? world.below(40) : 0;
  }
  while (leases.size() < lease_count) {
    leases.emplace_back(world, faults, "lease " + std::to_string(leases.size()));
  }
  while (machines_.size() < machine_count) {
    add_machine();
  }
}

Machine& RecipeRun::add_machine() {
  const auto name = "r" + std::to_string(machines_.size());
  return machines_.emplace_back(
      Machine{.name = name, .identity = name, .rate = 1000 + static_cast<std::int64_t>(world.below(100))});
}

void RecipeRun::play_faults() {
  for (Machine& machine : machines_) {
    world.at(world.between({}, timings.retry_period), [this, &machine] { process_on(machine); });
  }
  for (auto count = world.below(30); count > 0; --count) {
    world.at(world.between({}, calm_at - 1ms), [this] { inject_fault(); });
  }
  world.run_until(calm_at);
  world.note("", [] { return "THE FAULTS END"; });
  revive_all();
}

void RecipeRun::revive_all() {
  for (Machine& machine : machines_) {
    process_on(machine);
  }
}

Process& RecipeRun::add_process() { return process_on(add_machine()); }

Process& RecipeRun::process_on(Machine& machine) {
  const auto found =
      std::ranges::find_if(processes_, [&](const auto& each) { return each->alive() && &each->machine() == &machine; });
  if (found != processes_.end()) {
    return **found;
  }
  Process& process = *processes_.emplace_back(factory_(machine));
  process.start();
  return process;
}

void RecipeRun::inject_fault() {
  Machine& machine = machines_.at(world.below(machines_.size()));
  Process& process = process_on(machine);
  const Time until = std::min(calm_at - 1ns, world.now() + world.between({}, 2 * timings.lease_duration));
  const auto inject = [&](const char* fault) { world.note(machine.name, [&] { return fault; }); };
  switch (world.below(6)) {
    case 0:
      inject("has trouble on its link");
      machine.link = {static_cast<Link::Trouble>(world.below(4)), until};
      break;
    case 1:
      inject("loses the watch of a Lease");
      leases.at(world.below(leases.size())).network.stall_watches(machine);
      break;
    case 2:
      // Pauses that overlap would reorder a process's events.
      if (world.now() > paused_until_) {
        inject("is paused");
        process.pause_until(paused_until_ = until);
      }
      break;
    case 3:
      inject("is killed");
      process.exit();
      break;
    case 4:
      inject("is stopped");
      process.stop();
      break;
    default: inject("is asked to step down"); process.step_down({});
  }
}

}  // namespace simulator
