// Rule 42.

#include "recipe_run.hpp"

#include <algorithm>

namespace simulator {
namespace {

/// Waits for the Lease, works for a second, and exits, as `leasehold run` does.
class Worker final : public Process {
 public:
  Worker(RecipeRun& run, Machine& machine, std::size_t& terms)
      : Process{run.world, machine},
        run_{run},
        terms_{terms},
        came_after_{terms},
        elector_{run.world, *this, run.leases.front(), {.on_action = std::bind_front(&Worker::on_action, this)}} {}

  void start() override { elector_.post(RecipeElector::Input::tick); }
  void stop() override { elector_.post(RecipeElector::Input::stop); }
  [[nodiscard]] bool leads() const override { return elector_.leads(); }

  /// How many terms have gone to others since it came.
  [[nodiscard]] std::size_t passed_over() const { return terms_ - came_after_; }

 private:
  void on_action(const core::Action& action) {
    if (std::holds_alternative<core::StartTerm>(action)) {
      ++terms_;
      require(std::ranges::count_if(run_.running<Worker>(), &Worker::leads) == 1, "two workers lead");
      at(world().now() + 1s, [this] { stop(); });
    } else if (std::holds_alternative<core::Finish>(action)) {
      exit();
      world().at(world().now(), [&run = run_] { run.revive_all(); });
    }
  }

  RecipeRun& run_;
  std::size_t& terms_;
  std::size_t came_after_;
  RecipeElector elector_;
};

}  // namespace

void play_turns(World& world) {
  const std::size_t workers = 3 + world.below(4);
  std::size_t terms = 0;
  RecipeRun run{world, 1, workers, [&](Machine& machine) {
                  if (machine.name == "r0") {
                    machine.link = {Link::Trouble::slow, Time::max(), 100ms};
                  }
                  return std::make_unique<Worker>(run, machine, terms);
                }};
  run.run_for(RecipeRun::calm_at);
  run.revive_all();
  for (int second = 0; second < 30; ++second) {
    run.run_for(1s);
    for (const Worker* worker : run.running<Worker>()) {
      require(worker->passed_over() <= 4 + workers, "a worker is passed over again and again");
      if (worker->passed_over() > 3) {
        world.reach(Case::passed_over);
      }
    }
  }
  require(terms >= 20, "taking turns leaves the Lease free");
}

}  // namespace simulator
