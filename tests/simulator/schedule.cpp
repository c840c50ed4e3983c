// Rule 39.

#include "job_replica.hpp"
#include "recipes/jobs/tick_ledger.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace simulator {
namespace {

using core::detail::done_tick;
using core::detail::TickLedger;
using leasehold::Missed;
using leasehold::Tick;
using leasehold::TickOutcome;

constexpr Time lease = RecipeRun::timings.lease_duration;
constexpr Time finish_within = 3s;
constexpr Time drain_timeout = 6s;

/// What has truly happened to the ticks.
struct TickHistory {
  leasehold::Schedule schedule;
  /// How the runs that came to an end did so.
  std::map<Tick, std::set<TickOutcome>> ended{};
  std::optional<Tick> recorded{};
  /// As of the claim of the term on the Lease. A predecessor may add its tick at any time after that.
  std::optional<Tick> recorded_at_claim{};
  core::Spec spec{};
  /// Those that started since the faults have been over, with how late they were.
  std::vector<std::pair<Tick, Time>> started{};
  /// Runs are brief, and end well.
  bool calm = false;
  /// But for the next, which takes this long and heeds no stop.
  std::optional<Time> next_run_takes{};
};

class Scheduler final : public JobReplica<TickLedger> {
 public:
  Scheduler(RecipeRun& run, Machine& machine, TickHistory& history)
      : JobReplica{run,
                   machine,
                   {.drain_timeout = drain_timeout,
                    .finish_within = finish_within,
                    .max_run = history.schedule.max_run},
                   history.schedule,
                   RecipeRun::timings},
        history_{history} {}

  [[nodiscard]] bool is_at_work() const { return has_run() && !told_to_stop(); }

 private:
  void on_term_started() override { recorded_before_term_ = history_.recorded_at_claim; }

  void start_run(Tick tick) override {
    world().note(name(), [&] { return "starts the tick " + leasehold::detail::in_utc(tick); });
    check_start(tick);
    history_.started.emplace_back(tick, clocks().wall - tick);
    tick_ = tick;
    began_ = clocks().elapsed;
    const auto ordered = std::exchange(history_.next_run_takes, std::nullopt);
    heeds_stop_ = !ordered && (history_.calm || world().percent(80));
    const Time usual = history_.calm || world().percent(70) ? Time{20ms} : lease;
    at(world().now() + ordered.value_or(world().between({}, usual)), [this, run = ++runs_] { end_run(run); });
  }

  void check_start(Tick tick) const {
    const leasehold::Schedule& schedule = history_.schedule;
    require((tick.time_since_epoch() - schedule.offset) % schedule.period == 0us, "a run starts for no tick");
    require(tick <= clocks().wall, "a tick starts early");
    require(tick > recorded_before_term_, "a recorded tick is started again");
    require(tick > own_last_, "a replica repeats a tick of its own");
    for (const Scheduler* other : story().running<Scheduler>()) {
      require(other == this || !other->has_run() || !other->leads(), "two runs overlap");
    }
    const auto missed_for = clocks().wall - 2 * lease - tick;
    const auto allowed = std::array{1, 100, 0}.at(static_cast<std::size_t>(schedule.missed));
    require(missed_for <= allowed * schedule.period, "a missed tick is run that was to be skipped");
    if (missed_for > Time{}) {
      world().reach(Case::missed_tick_run);
    }
    if (history_.ended.contains(tick)) {
      world().reach(Case::unrecorded_tick_repeated);
    }
  }

  void on_told_to_stop() override {
    // A timer that a pause held back may find the run overdue, and the term already over.
    if (!ledger().status().running) {
      count_as(TickOutcome::timed_out);
    }
    if (heeds_stop_) {
      at(world().now() + world().between({}, 100ms), [this, run = runs_] { end_run(run); });
    }
  }

  void count_as(TickOutcome outcome) {
    if (tick_) {
      if (outcome == TickOutcome::timed_out) {
        require(clocks().elapsed - began_ >= history_.schedule.max_run.value_or(Time::max()), "a run times out early");
        world().reach(Case::run_timed_out);
      }
      history_.ended[*tick_].insert(outcome);
      own_last_ = std::exchange(tick_, std::nullopt);
    }
  }

  void end_run(std::size_t run) {
    if (run != runs_ || !has_run()) {
      return;
    }
    if (told_to_stop()) {
      world().reach(Case::run_cut_short);
      report(RunEnd::cut_short);
    } else {
      const bool fails = !history_.calm && world().percent(20);
      count_as(fails ? TickOutcome::failed : TickOutcome::succeeded);
      report(fails ? RunEnd::failed : RunEnd::succeeded);
    }
    close_run();
  }

  TickHistory& history_;
  std::optional<Tick> recorded_before_term_;
  std::optional<Tick> own_last_;
  /// Until it counts as done.
  std::optional<Tick> tick_;
  core::Instant began_;
  std::size_t runs_ = 0;
  bool heeds_stop_ = true;
};

void check_ticks(TickHistory& history, const core::Snapshot& stored) {
  const auto done = done_tick(*stored.record);
  require(done.has_value(), "a claim records no tick");
  require(done->tick >= history.recorded, "the recorded tick falls");
  require(done->outcome >= TickOutcome::skipped || history.ended[done->tick].contains(done->outcome),
          "a tick is recorded with an outcome that no run of it had");
  history.recorded = done->tick;
  const core::Spec before = std::exchange(history.spec, stored.record->spec);
  if (!history.spec.holder.empty() && history.spec.acquire_time != before.acquire_time) {
    history.recorded_at_claim = done->tick;
  }
}

leasehold::Schedule any_schedule(World& world) {
  const auto period = std::chrono::floor<std::chrono::milliseconds>(world.between(3s, 12s));
  return {.period = period,
          // So that no tick falls on a moment at which the story looks.
          .offset = std::chrono::floor<std::chrono::milliseconds>(world.between({}, period - 1ms)) + 500us,
          .missed = static_cast<Missed>(world.below(3)),
          .max_run = world.percent(50) ? std::optional<Time>{5s} : std::nullopt};
}

class ScheduleStory {
 public:
  explicit ScheduleStory(World& world)
      : world_{world},
        history_{any_schedule(world)},
        run_{world, 1, 2 + world.below(2), [this](Machine& machine) { return make_replica(machine); }} {
    run_.leases.front().server.on_change(std::bind_front(check_ticks, std::ref(history_)));
  }

  void play() {
    for (auto count = world_.percent(60) ? world_.below(12) : 0; count > 0; --count) {
      world_.at(world_.between({}, RecipeRun::calm_at - 1ms), [this] { set_a_clock_wrong(); });
    }
    run_.play_faults();
    settle();
    check_each_tick_runs();
    switch (world_.below(4)) {
      case 0: check_stop_during_run(); break;
      case 1: check_run_that_hangs(); break;
      case 2: check_outage_during_run(); break;
      default: check_spell_with_no_replica();
    }
  }

 private:
  std::unique_ptr<Process> make_replica(Machine& machine) {
    machines_.insert({machine.name, &machine});
    if (history_.calm) {
      machine.rate = 1000;
    }
    return std::make_unique<Scheduler>(run_, machine, history_);
  }

  void set_a_clock_wrong() {
    if (!machines_.empty()) {
      world_.reach(Case::schedule_clock_wrong);
      std::next(machines_.begin(), static_cast<long>(world_.below(machines_.size())))->second->wall_offset =
          world_.between(-3 * lease, 3 * lease);
    }
  }

  void kill_all() {
    for (Scheduler* replica : run_.running<Scheduler>()) {
      replica->exit();
    }
  }

  /// With one time for all, and none that is behind a tick which a wrong clock has recorded.
  void settle() {
    history_.calm = true;
    kill_all();
    for (const auto& [name, machine] : machines_) {
      machine->wall_offset = 4 * lease;
    }
    run_.revive_all();
    run_.run_for(3 * lease);
  }

  [[nodiscard]] Scheduler& leader() const {
    const auto all = run_.running<Scheduler>();
    const auto found = std::ranges::find_if(all, &Scheduler::leads);
    require(found != all.end(), "a schedule has no leader");
    return **found;
  }

  void check_each_tick_runs() {
    history_.started.clear();
    run_.run_for(2 * history_.schedule.period);
    require(history_.started.size() == 2, "a tick is not run once");
    require(std::ranges::all_of(history_.started, [](const auto& each) { return each.second < 1ms; }),
            "a tick starts late on an idle leader");
    await_run(20ms);
    run_.run_for(RecipeRun::promptly);
    require(history_.recorded == history_.started.back().first, "a tick is not recorded at once");
  }

  /// Runs until just after the next has started. Returns its tick.
  Tick await_run(Time takes) {
    run_.run_for(RecipeRun::promptly);
    history_.started.clear();
    history_.next_run_takes = takes;
    const Tick next =
        leasehold::DoneTick{leader().clocks().wall, {}, history_.schedule.period, history_.schedule.offset}.next();
    run_.run_for(next - leader().clocks().wall + 1ms);
    require(history_.started.size() == 1 && history_.started.front().first == next, "a tick does not start");
    return next;
  }

  [[nodiscard]] long starts_of(Tick tick) const {
    return std::ranges::count(history_.started, tick, &std::pair<Tick, Time>::first);
  }

  void check_stop_during_run() {
    const bool in_time = world_.percent(50);
    const Tick tick = await_run(in_time ? finish_within - 1s : finish_within + 1s);
    leader().stop();
    run_.run_for(lease);
    require(starts_of(tick) == (in_time ? 1 : 2),
            in_time ? "a stop does not let a run finish" : "a run that a stop cut short is not repeated");
  }

  void check_run_that_hangs() {
    const Tick tick = await_run(1h);
    const Scheduler& hung = leader();
    run_.run_for(3 * lease);
    if (history_.schedule.max_run) {
      require(!hung.leads() && history_.started.size() > 1, "a run that hangs stops the schedule");
      require(starts_of(tick) == 1, "a run that timed out is repeated");
    } else {
      require(hung.is_at_work() && history_.started.size() == 1, "a long run is not left alone");
    }
  }

  void check_outage_during_run() {
    const Tick tick = await_run(1s);
    const Time until = world_.now() + world_.between(lease, lease + 10s);
    for (const auto& [name, machine] : machines_) {
      machine->link = {Link::Trouble::refusing, until};
    }
    run_.run_for(4 * lease);
    require(starts_of(tick) == 1, "a tick starts again, though its leader could reach the store to record it");
  }

  void check_spell_with_no_replica() {
    const Tick last = await_run(20ms);
    run_.run_for(RecipeRun::promptly);
    kill_all();
    run_.run_for(world_.between(3 * lease, world_.percent(10) ? 120 * Time{history_.schedule.period} : 10 * lease));
    history_.started.clear();
    run_.revive_all();
    run_.run_for(lease + 2 * RecipeRun::timings.retry_period);
    require(!history_.started.empty(), "a schedule does not resume");
    const auto [first, late] = history_.started.front();
    const Time period = history_.schedule.period;
    const auto allowed = std::array{1, 100, 0}.at(static_cast<std::size_t>(history_.schedule.missed));
    require(first == last + period || late + period > 2 * lease + allowed * period,
            "a tick is skipped that was to run");
  }

  World& world_;
  TickHistory history_;
  std::map<std::string, Machine*> machines_;
  RecipeRun run_;
};

}  // namespace

void play_schedule(World& world) { ScheduleStory{world}.play(); }

}  // namespace simulator
