// Rule 33.

#include "job_replica.hpp"
#include "recipes/jobs/key_ledger.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace simulator {
namespace {

using core::detail::done_keys;
using core::detail::KeyLedger;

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

class JobRunner final : public JobReplica<KeyLedger> {
 public:
  JobRunner(RecipeRun& run, Machine& machine, const std::string& key, KeyHistory& history)
      : JobReplica{run, machine, {}, key}, key_{key}, history_{history} {}

 private:
  void on_term_started() override {
    recorded_before_term_ = history_.recorded_at_claim.contains(key_);
    taken_over_in_calm_ = history_.taken_over && world().now() >= RecipeRun::calm_at;
    if (recorded_before_term_) {
      world().reach(Case::done_key_skipped);
    }
  }

  void start_run(core::WallTime /*tick*/) override {
    world().note(name(), [&] { return "starts the job for " + key_; });
    const auto still_trying = [&](const auto& each) { return each.first == key_ && each.second->alive(); };
    require(!taken_over_in_calm_ || std::ranges::none_of(history_.owed, still_trying),
            "a job starts again, though its predecessor could reach the store to record it");
    require(!recorded_before_term_, "a recorded key is started again");
    if (history_.succeeded.contains(key_)) {
      world().reach(Case::unrecorded_key_repeated);
    }
    at(world().now() + world().between({}, RecipeRun::timings.renew_deadline), [this] { end_job(); });
  }

  void end_job() {
    const bool fails = world().now() < RecipeRun::calm_at && world().percent(30);
    if (told_to_stop()) {
      report(RunEnd::cut_short);
    } else {
      fails ? report(RunEnd::failed) : succeed();
    }
    // Some leave helpers behind, which hold back the release.
    world().percent(30)
        ? at(world().now() + world().between({}, RecipeRun::timings.renew_deadline), [this] { close_run(); })
        : close_run();
  }

  void succeed() {
    history_.succeeded.insert(key_);
    owes_key_ = world().now() + 2 * RecipeRun::timings.lease_duration > RecipeRun::calm_at;
    if (owes_key_) {
      history_.owed.emplace_back(key_, this);
    }
    if (owes_key_ && world().now() < RecipeRun::calm_at - 1ns && world().percent(50)) {
      take_store_away();
    }
    report(RunEnd::succeeded);
  }

  /// From every replica until the calm, when the key races the claim of a successor.
  void take_store_away() {
    world().note(name(), [] { return "has succeeded just as the store goes away"; });
    const auto trouble = world().percent(50) ? Link::Trouble::refusing : Link::Trouble::dropping;
    story().revive_all();
    for (const Process* each : story().running<JobRunner>()) {
      each->machine().link = {trouble, RecipeRun::calm_at - 1ns};
    }
  }

  void on_exit() override {
    require(!owes_key_ || history_.recorded.contains(key_), "a replica gives up its key too soon");
  }

  std::string key_;
  KeyHistory& history_;
  bool recorded_before_term_ = false;
  bool taken_over_in_calm_ = false;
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
