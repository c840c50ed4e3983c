// Rule 32.

#include "recipe_run.hpp"
#include "recipes/semaphore/semaphore_machine.hpp"

#include <algorithm>

namespace simulator {
namespace {

using core::detail::SemaphoreMachine;
using Input = RecipeElector::Input;

class SlotReplica final : public Process {
 public:
  SlotReplica(RecipeRun& run, Machine& machine, std::size_t slots, std::vector<std::uint64_t>& last_tokens)
      : Process{run.world, machine},
        run_{run},
        last_tokens_{last_tokens},
        semaphore_{slots, RecipeRun::timings, run.world.bits()} {
    for (std::size_t slot = 0; slot < slots; ++slot) {
      electors_.emplace_back(run.world, *this, run.leases.at(slot),
                             RecipeElector::Hooks{.on_action = std::bind_front(&SlotReplica::on_action, this, slot),
                                                  .after_turn = std::bind_front(&SlotReplica::after_turn, this, slot),
                                                  .notes = {{core::detail::slots_note, std::to_string(slots)}}});
    }
  }

  void start() override { post_to_all(Input::withdraw); }
  void step_down(const std::string& /*heir*/) override { post_to_all(Input::step_down); }

  void stop() override {
    stopping_ = true;
    post_to_all(Input::stop);
  }

  [[nodiscard]] bool leads() const override { return std::ranges::any_of(electors_, &RecipeElector::leads); }
  [[nodiscard]] std::size_t slots() const { return electors_.size(); }

  [[nodiscard]] std::size_t requests_sent() const {
    std::size_t count = 0;
    for (const RecipeElector& elector : electors_) {
      count += elector.requests_sent();
    }
    return count;
  }

 private:
  void post_to_all(Input input) {
    for (RecipeElector& elector : electors_) {
      elector.post(input);
    }
  }

  void after_turn(std::size_t slot) {
    const RecipeElector& elector = electors_.at(slot);
    semaphore_.see(slot, elector.record(), elector.free_at(), elector.idle());
    at(world().now(), [this] { choose(); });
    if (std::ranges::all_of(electors_, &RecipeElector::finished)) {
      exit();
    }
  }

  void choose() {
    if (stopping_) {
      return;
    }
    for (const auto& output : semaphore_.tick(clocks())) {
      if (const auto* withdraw = std::get_if<SemaphoreMachine::Withdraw>(&output)) {
        electors_.at(withdraw->slot).feed(Input::withdraw);
      } else if (const auto* rejoin = std::get_if<SemaphoreMachine::Rejoin>(&output)) {
        electors_.at(rejoin->slot).feed(Input::rejoin);
      } else if (const auto* queue = std::get_if<SemaphoreMachine::Queue>(&output)) {
        for (RecipeElector& elector : electors_) {
          elector.queue(queue->waits);
        }
      } else {
        world().reach(Case::other_slot_count);
      }
    }
    if (const auto due = semaphore_.wake_at(); due != core::never && std::exchange(alarm_, due) != due) {
      at(true_time(due), [this] { choose(); });
    }
  }

  void on_action(std::size_t slot, const core::Action& action) {
    RecipeElector& elector = electors_.at(slot);
    if (const auto* start = std::get_if<core::StartTerm>(&action)) {
      world().note(name(), [&] { return "takes slot " + std::to_string(slot); });
      check_start(slot, start->token);
      elector.take_guard();
    } else if (elector.guarded() &&
               (std::holds_alternative<core::Drain>(action) || std::holds_alternative<core::EndTerm>(action))) {
      const Time work_left = world().now() < RecipeRun::calm_at ? world().between({}, 3s) : Time{};
      at(world().now() + work_left, [this, &elector, term = terms_] {
        if (term == terms_) {
          elector.drop_guard();
        }
      });
    } else if (const auto* write = std::get_if<core::Write>(&action);
               write != nullptr && write->record.spec.holder.empty() && leads()) {
      world().reach(Case::spare_slot_released);
    }
  }

  void check_start(std::size_t slot, std::uint64_t token) {
    world().reach(Case::slot_taken);
    require(std::exchange(last_tokens_.at(slot), token) < token, "a slot's token does not rise");
    ++terms_;
    require(std::ranges::count_if(electors_, &RecipeElector::leads) == 1, "a replica has two slots");
    require(std::ranges::none_of(electors_, &RecipeElector::guarded),
            "a replica starts before its last work has ended");
    for (const SlotReplica* other : run_.running<SlotReplica>()) {
      require(other == this || slot >= other->slots() || !other->electors_.at(slot).leads(), "a slot has two holders");
    }
  }

  RecipeRun& run_;
  std::vector<std::uint64_t>& last_tokens_;
  SemaphoreMachine semaphore_;
  std::deque<RecipeElector> electors_;
  core::Instant alarm_ = core::never;
  std::size_t terms_ = 0;
  bool stopping_ = false;
};

class SlotsStory {
 public:
  explicit SlotsStory(World& world)
      : slots_{1 + world.below(3)},
        replicas_{1 + world.below(5)},
        odd_counts_{world.percent(30) ? 25U : 0U},
        run_{world, slots_ + 1, replicas_, [this](Machine& machine) {
               const std::size_t slots = slots_ + (run_.world.percent(odd_counts_) ? 1 : 0);
               return std::make_unique<SlotReplica>(run_, machine, slots, last_tokens_);
             }} {}

  void play() {
    run_.play_faults();
    odd_counts_ = 0;
    for (SlotReplica* replica : run_.running<SlotReplica>()) {
      if (replica->slots() != slots_) {
        replica->exit();
      }
    }
    run_.run_for(2 * lease);
    run_.revive_all();
    run_.run_for(2 * lease);
    require(holders().size() == std::min(slots_, replicas_), "a slot stays free while a replica waits");
    check_other_count();
    if (replicas_ > slots_) {
      check_silence();
      holders().front()->stop();
      run_.run_for(RecipeRun::promptly);
      require(holders().size() == slots_, "a released slot is not taken at once");
    }
  }

 private:
  static constexpr Time lease = RecipeRun::timings.lease_duration;

  [[nodiscard]] std::vector<SlotReplica*> holders() const {
    auto all = run_.running<SlotReplica>();
    std::erase_if(all, [](const SlotReplica* replica) { return !replica->leads(); });
    return all;
  }

  void check_other_count() {
    odd_counts_ = 100;
    Process& odd = run_.add_process();
    run_.run_for(lease / 2);
    require(!odd.leads(), "a replica takes a slot beside holders that state another number");
    odd.exit();
  }

  void check_silence() {
    const auto sent_by_waiters = [&] {
      std::size_t count = 0;
      for (const SlotReplica* replica : run_.running<SlotReplica>()) {
        count += replica->leads() ? 0 : replica->requests_sent();
      }
      return count;
    };
    const auto before = sent_by_waiters();
    run_.run_for(lease);
    require(sent_by_waiters() == before, "a waiting replica sends requests");
  }

  std::size_t slots_;
  std::size_t replicas_;
  /// The chance in percent that a new process has one slot more.
  std::size_t odd_counts_;
  std::vector<std::uint64_t> last_tokens_ = std::vector<std::uint64_t>(slots_ + 1);
  RecipeRun run_;
};

}  // namespace

void play_slots(World& world) { SlotsStory{world}.play(); }

}  // namespace simulator
