#pragma once

#include "recipe_run.hpp"
#include "recipes/jobs/job_machine.hpp"

#include <optional>
#include <utility>

namespace simulator {

/// What the library's rider is to a JobMachine. `Ledger` is the machine's.
template <class Ledger>
class JobReplica : public Process {
 public:
  using JobMachine = core::detail::JobMachine;
  using RunEnd = core::detail::RunEnd;
  using Input = RecipeElector::Input;

  JobReplica(RecipeRun& run, Machine& machine, const JobMachine::Limits& limits, const auto&... of_ledger)
      : Process{run.world, machine},
        run_{run},
        lease_{run.leases.front()},
        ledger_{of_ledger...},
        job_{ledger_, limits, run.world.bits()},
        elector_{run.world,
                 *this,
                 lease_,
                 {.on_action = std::bind_front(&JobReplica::on_action, this),
                  .on_record = [this](const core::Record& record) { ledger_.see(record); },
                  .before_write = [this](core::Record& record) { ledger_.amend(clocks().wall, record); },
                  .after_turn = [this] { soon(); }}} {}

  void start() override { elector_.post(Input::tick); }
  void stop() override { elector_.post(Input::stop); }
  void step_down(const std::string& /*heir*/) override { elector_.post(Input::step_down); }
  [[nodiscard]] bool leads() const override { return elector_.leads(); }
  [[nodiscard]] bool has_run() const { return elector_.guarded(); }

 protected:
  virtual void on_term_started() {}
  /// It must lead to report() and close_run().
  virtual void start_run(core::WallTime tick) = 0;
  virtual void on_told_to_stop() {}
  virtual void on_exit() {}

  void report(RunEnd end) {
    core::detail::Step step{clocks()};
    job_.run_ended(step, end);
    soon();
  }

  void close_run() {
    job_.run_closed();
    elector_.drop_guard();
  }

  /// Whether the present run has been told to stop, or has lost its term.
  [[nodiscard]] bool told_to_stop() const { return told_to_stop_ || !leads(); }
  [[nodiscard]] RecipeRun& story() const { return run_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

 private:
  void soon() {
    if (!std::exchange(turn_is_due_, true)) {
      at(world().now(), [this] {
        turn_is_due_ = false;
        turn();
      });
    }
  }

  void on_action(const core::Action& action) {
    if (std::holds_alternative<core::StartTerm>(action)) {
      job_.term_started(clocks().elapsed);
      on_term_started();
    } else if (std::holds_alternative<core::Drain>(action)) {
      job_.term_drains(clocks().elapsed);
    } else if (std::holds_alternative<core::EndTerm>(action)) {
      job_.term_ended();
      tell_to_stop();
    }
  }

  void tell_to_stop() {
    if (has_run() && !std::exchange(told_to_stop_, true)) {
      on_told_to_stop();
    }
  }

  void turn(core::RequestId answered = 0, const core::Reply& reply = {}) {
    core::detail::Step step{clocks()};
    job_.receive(step, answered, reply);
    const auto orders = job_.proceed(step, leads());
    for (const auto& action : step.take_actions()) {
      send(action);
    }
    if (const auto due = step.alarm(); due != core::never && std::exchange(alarm_, due) != due) {
      at(true_time(due), [this, due] { due == alarm_ ? (alarm_ = core::never, turn()) : void(); });
    }
    carry_out(orders);
    if (elector_.finished() && !job_.is_recording_last_run()) {
      on_exit();
      exit();
    }
  }

  void carry_out(const JobMachine::Orders& orders) {
    if (orders.stop_run) {
      tell_to_stop();
    }
    if (orders.start_run) {
      require(!has_run(), "a replica starts a run beside its last");
      require(leads(), "a run starts outside a term");
      told_to_stop_ = false;
      elector_.take_guard();
      start_run(*orders.start_run);
    }
    for (const auto& [ordered, input] : {std::pair{orders.renew, Input::renew},
                                         {orders.step_down, Input::step_down},
                                         {orders.forfeit, Input::expire_watchdog}}) {
      if (ordered) {
        elector_.feed(input);
      }
    }
    if (orders.leave) {
      // Late enough for a claim to land meanwhile.
      at(world().now() + world().between({}, 100ms), [this] { stop(); });
    }
  }

  void send(const core::Action& action) {
    if (const auto* read = std::get_if<core::Read>(&action)) {
      lease_.network.call(*this, read->delivery, [this] { return lease_.server.get(); }, answering(read->id));
    } else if (const auto* write = std::get_if<core::Write>(&action)) {
      const auto serve = [this, record = write->record] { return lease_.server.compare_and_swap(*this, record); };
      lease_.network.call(*this, write->delivery, serve, answering(write->id));
    }
  }

  Network::Handler answering(core::RequestId id) {
    return [this, id](const core::Reply& reply) {
      if (const auto* snapshot = std::get_if<core::Snapshot>(&reply); snapshot != nullptr && snapshot->record) {
        ledger_.see(*snapshot->record);
      }
      turn(id, reply);
    };
  }

  RecipeRun& run_;
  ServedLease& lease_;
  Ledger ledger_;
  JobMachine job_;
  RecipeElector elector_;
  core::Instant alarm_ = core::never;
  bool turn_is_due_ = false;
  bool told_to_stop_ = false;
};

}  // namespace simulator
