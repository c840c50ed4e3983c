// Rule 33.

#include "recipe_run.hpp"
#include "recipes/jobs/key_writer.hpp"
#include "recipes/jobs/once_machine.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

namespace simulator {
namespace {

using core::detail::done_keys;
using core::detail::KeyWriter;
using core::detail::OnceMachine;
using Input = RecipeElector::Input;

/// What has truly happened to the keys.
struct KeyHistory {
  std::set<std::string> succeeded;
  std::set<std::string> recorded;
  /// As of the claim of the term on the Lease. A predecessor may add its key at any time after that.
  std::set<std::string> recorded_at_claim;
  /// The keys of the replicas that succeeded so shortly before the calm, or in it, that they must still be trying then.
  std::vector<std::pair<std::string, const Process*>> owed;
  /// No release came before the term on the Lease.
  bool taken_over = false;
  core::Spec spec;
};

class JobRunner final : public Process {
 public:
  JobRunner(RecipeRun& run, Machine& machine, std::string key, KeyHistory& history)
      : Process{run.world, machine},
        key_{std::move(key)},
        history_{history},
        run_{run},
        lease_{run.leases.front()},
        once_{key_},
        elector_{run.world,
                 *this,
                 run.leases.front(),
                 {.on_action = std::bind_front(&JobRunner::on_action, this),
                  .on_record = std::bind_front(&JobRunner::on_record, this),
                  .before_write = std::bind_front(&OnceMachine::amend, &once_)}} {}

  void start() override { elector_.post(Input::tick); }
  void stop() override { elector_.post(Input::stop); }
  void step_down(const std::string& /*heir*/) override { elector_.post(Input::step_down); }
  [[nodiscard]] bool leads() const override { return elector_.leads(); }

 private:
  void on_record(const core::Record& record) {
    once_.see(record);
    // Late enough for a claim to land meanwhile.
    if (once_.recorded() && !elector_.guarded()) {
      at(world().now() + world().between({}, 100ms), [this] { stop(); });
    }
  }

  void on_action(const core::Action& action) {
    if (std::holds_alternative<core::StartTerm>(action)) {
      begin_term();
    } else if (std::holds_alternative<core::Drain>(action) || std::holds_alternative<core::EndTerm>(action)) {
      told_to_stop_ = true;
    } else if (std::holds_alternative<core::Finish>(action)) {
      at(after({}), [this] { exit_if_done(); });
    }
  }

  void begin_term() {
    told_to_stop_ = false;
    recorded_before_term_ = history_.recorded_at_claim.contains(key_);
    const bool taken_over_in_calm = history_.taken_over && world().now() >= RecipeRun::calm_at;
    at(after(once_.start_delay(RecipeRun::timings.retry_period)), [this, term = ++terms_, taken_over_in_calm] {
      if (term != terms_ || told_to_stop_ || !leads()) {
        return;
      }
      if (!once_.may_start()) {
        world().reach(Case::done_key_skipped);
        return;
      }
      const auto still_trying = [&](const auto& each) { return each.first == key_ && each.second->alive(); };
      require(!taken_over_in_calm || std::ranges::none_of(history_.owed, still_trying),
              "a job starts again, though its predecessor could reach the store to record it");
      start_job();
    });
  }

  void start_job() {
    world().note(name(), [&] { return "starts the job for " + key_; });
    require(!recorded_before_term_, "a recorded key is started again");
    if (history_.succeeded.contains(key_)) {
      world().reach(Case::unrecorded_key_repeated);
    }
    elector_.take_guard();
    at(world().now() + world().between({}, RecipeRun::timings.renew_deadline), [this] { end_job(); });
  }

  void end_job() {
    const int code = world().now() < RecipeRun::calm_at && world().percent(30) ? 1 : 0;
    once_.job_ended(told_to_stop_ ? OnceMachine::JobEnd::told_to_stop : OnceMachine::JobEnd::by_itself, code);
    if (!told_to_stop_ || once_.recorded()) {
      stop();
    }
    // Some leave helpers behind, which hold back the release.
    const Time lingering = world().percent(30) ? world().between({}, RecipeRun::timings.renew_deadline) : Time{};
    at(world().now() + lingering, [this] { elector_.drop_guard(); });
    if (!told_to_stop_ && code == 0) {
      succeed(lingering == Time{} ? KeyWriter::Release::follows_at_once : KeyWriter::Release::is_held_back);
    }
  }

  void succeed(KeyWriter::Release release) {
    history_.succeeded.insert(key_);
    owes_key_ = world().now() + 2 * RecipeRun::timings.lease_duration > RecipeRun::calm_at;
    if (owes_key_) {
      history_.owed.emplace_back(key_, this);
    }
    if (owes_key_ && world().now() < RecipeRun::calm_at - 1ns && world().percent(50)) {
      take_store_away();
    }
    writer_.emplace(once_, RecipeRun::timings, release, clocks().elapsed, world().bits());
    run_writer();
  }

  /// From every replica until the calm, when the key races the claim of a successor.
  void take_store_away() {
    world().note(name(), [] { return "has succeeded just as the store goes away"; });
    const auto trouble = world().percent(50) ? Link::Trouble::refusing : Link::Trouble::dropping;
    run_.revive_all();
    for (const Process* each : run_.running<JobRunner>()) {
      each->machine().link = {trouble, RecipeRun::calm_at - 1ns};
    }
  }

  void run_writer(core::RequestId answered = 0, const core::Reply& reply = {}) {
    if (!writer_) {
      return;
    }
    core::detail::Step step{clocks()};
    writer_->receive(step, answered, reply);
    writer_->proceed(step);
    for (const auto& action : step.take_actions()) {
      carry_out_for_writer(action);
    }
    if (const auto due = step.alarm(); due != core::never && std::exchange(alarm_, due) != due) {
      at(true_time(due), [this] { run_writer(); });
    }
  }

  void carry_out_for_writer(const core::Action& action) {
    if (const auto* read = std::get_if<core::Read>(&action)) {
      lease_.network.call(*this, read->delivery, [this] { return lease_.server.get(); }, answering(read->id));
    } else if (const auto* write = std::get_if<core::Write>(&action)) {
      const auto serve = [this, record = write->record] { return lease_.server.compare_and_swap(*this, record); };
      lease_.network.call(*this, write->delivery, serve, answering(write->id));
    } else if (std::holds_alternative<core::Finish>(action)) {
      writer_.reset();
      exit_if_done();
    }
  }

  Network::Handler answering(core::RequestId id) {
    return [this, id](const core::Reply& reply) {
      if (const auto* snapshot = std::get_if<core::Snapshot>(&reply); snapshot != nullptr && snapshot->record) {
        on_record(*snapshot->record);
      }
      run_writer(id, reply);
    };
  }

  void exit_if_done() {
    if (elector_.finished() && !writer_) {
      require(!owes_key_ || history_.recorded.contains(key_), "a replica gives up its key too soon");
      exit();
    }
  }

  std::string key_;
  KeyHistory& history_;
  RecipeRun& run_;
  ServedLease& lease_;
  OnceMachine once_;
  RecipeElector elector_;
  std::optional<KeyWriter> writer_;
  core::Instant alarm_ = core::never;
  std::size_t terms_ = 0;
  bool recorded_before_term_ = false;
  bool told_to_stop_ = false;
  bool owes_key_ = false;
};

void check_keys(KeyHistory& history, const core::Snapshot& stored) {
  const auto keys = done_keys(*stored.record);
  const std::set<std::string> present{keys.begin(), keys.end()};
  require(std::ranges::includes(present, history.recorded), "the Lease forgets a key");
  require(std::ranges::includes(history.succeeded, present), "a key is recorded whose job has not succeeded");
  history.recorded = present;
  const core::Spec before = std::exchange(history.spec, stored.record->spec);
  if (!history.spec.holder.empty() && history.spec.acquire_time != before.acquire_time) {
    history.taken_over = !before.holder.empty();
    history.recorded_at_claim = present;
  }
}

}  // namespace

void play_once(World& world) {
  constexpr std::array keys{"a", "a,b", "a%2Cb", "b", "c d", "the last"};
  KeyHistory history;
  RecipeRun run{world, 1, 2 + world.below(3), [&](Machine& machine) {
                  const auto key = world.now() > RecipeRun::calm_at ? keys.size() - 1 : world.below(keys.size() - 1);
                  return std::make_unique<JobRunner>(run, machine, keys.at(key), history);
                }};
  run.leases.front().server.on_change(std::bind_front(check_keys, std::ref(history)));
  const auto await_jobs = [&] {
    run.run_for(8 * RecipeRun::timings.lease_duration);
    require(run.running<JobRunner>().empty(), "a replica waits for ever");
  };
  run.play_faults();
  await_jobs();
  run.revive_all();
  await_jobs();
  require(history.recorded.contains(keys.back()), "a job has succeeded in the calm, and its key is not recorded");
}

}  // namespace simulator
