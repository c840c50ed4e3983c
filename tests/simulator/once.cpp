// Rule 33.

#include <leasehold/core/detail/once/once_machine.hpp>

#include "recipe_run.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace simulator {
namespace {

using core::detail::done_keys;
using core::detail::OnceMachine;
using Input = RecipeElector::Input;

/// What has truly happened to the keys.
struct KeyHistory {
  std::set<std::string> succeeded;
  std::set<std::string> recorded;
};

class JobRunner final : public Process {
 public:
  JobRunner(RecipeRun& run, Machine& machine, std::string key, KeyHistory& history)
      : Process{run.world, machine},
        key_{std::move(key)},
        history_{history},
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
    if (once_.recorded()) {
      at(world().now() + world().between({}, 100ms), [this] { stop(); });
    }
  }

  void on_action(const core::Action& action) {
    if (std::holds_alternative<core::StartTerm>(action)) {
      once_.may_start() ? start_job() : world().reach(Case::done_key_skipped);
    } else if (std::holds_alternative<core::Drain>(action) || std::holds_alternative<core::EndTerm>(action)) {
      told_to_stop_ = true;
    } else if (std::holds_alternative<core::Finish>(action)) {
      exit();
    }
  }

  void start_job() {
    world().note(name(), [&] { return "starts the job for " + key_; });
    require(!history_.recorded.contains(key_), "a recorded key is started again");
    if (history_.succeeded.contains(key_)) {
      world().reach(Case::unrecorded_key_repeated);
    }
    told_to_stop_ = false;
    elector_.take_guard();
    at(world().now() + world().between({}, RecipeRun::timings.renew_deadline), [this] { end_job(); });
  }

  void end_job() {
    const int code = world().now() < RecipeRun::calm_at && world().percent(30) ? 1 : 0;
    once_.job_ended(told_to_stop_ ? OnceMachine::JobEnd::told_to_stop : OnceMachine::JobEnd::by_itself, code);
    if (!told_to_stop_ && code == 0) {
      history_.succeeded.insert(key_);
    }
    if (!told_to_stop_) {
      stop();
    }
    elector_.drop_guard();
  }

  std::string key_;
  KeyHistory& history_;
  OnceMachine once_;
  RecipeElector elector_;
  bool told_to_stop_ = false;
};

void check_keys(KeyHistory& history, const core::Snapshot& stored) {
  const auto keys = done_keys(*stored.record);
  const std::set<std::string> present{keys.begin(), keys.end()};
  require(std::ranges::includes(present, history.recorded), "the Lease forgets a key");
  require(std::ranges::includes(history.succeeded, present), "a key is recorded whose job has not succeeded");
  history.recorded = present;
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
