#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/settings.hpp>

#include "network.hpp"

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::core {
class Election;
}

namespace simulator {

// Each is a whole story of a recipe that is built on the elector, through faults and the calm after.
void play_slots(World& world);
void play_once(World& world);
void play_schedule(World& world);
void play_turns(World& world);
void play_sidecar(World& world);

/// One Lease, and the way to it.
struct ServedLease {
  ServedLease(World& world, const MessageFaults& message_faults, const std::string& name)
      : server{world, name}, network{world, server, message_faults} {}

  Server server;
  Network network;
};

/// What the library's driver is to a recipe: one Election on one Lease, with a guard on its term.
class RecipeElector {
 public:
  enum class Input : std::uint8_t { tick, stop, withdraw, rejoin, step_down, expire_watchdog, renew };

  /// Any may be empty.
  struct Hooks {
    std::function<void(const core::Action&)> on_action{};
    std::function<void(const core::Record&)> on_record{};
    std::function<void(core::Record&)> before_write{};
    std::function<void()> after_turn{};
    core::Notes notes = core::Settings{}.notes;
  };

  RecipeElector(World& world, Process& process, ServedLease& lease, Hooks hooks);
  RecipeElector(const RecipeElector&) = delete;
  RecipeElector& operator=(const RecipeElector&) = delete;
  ~RecipeElector();

  /// Not from a hook.
  void feed(Input input);
  void post(Input input);

  /// As a semaphore does.
  void queue(bool waits);

  void take_guard() { guarded_ = true; }
  void drop_guard();

  [[nodiscard]] bool guarded() const { return guarded_; }
  [[nodiscard]] bool leads() const { return process_.alive() && process_.clocks().elapsed < deadline_; }
  [[nodiscard]] core::Instant deadline() const { return deadline_; }
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] std::size_t requests_sent() const { return requests_sent_; }

  // As Election's.
  [[nodiscard]] const std::optional<core::Record>& record() const;
  [[nodiscard]] core::Instant free_at() const;
  [[nodiscard]] bool idle() const;

 private:
  enum class Owed : std::uint8_t { nothing, drained, closed };

  void turn(const core::Actions& actions);
  void carry_out(const core::Actions& actions);
  void send(const core::Action& action);
  void follow_term(const core::Action& action);
  Network::Handler answering(core::RequestId id);

  Process& process_;
  ServedLease& lease_;
  Hooks hooks_;
  std::unique_ptr<core::Election> election_;
  std::map<core::RequestId, std::shared_ptr<Network::Watch>> watches_;
  core::Instant alarm_ = core::never;
  core::Instant deadline_ = core::long_ago;
  std::size_t requests_sent_ = 0;
  Owed owed_ = Owed::nothing;
  bool guarded_ = false;
  bool finished_ = false;
};

/// The machines and Leases of a recipe's story, at the default timings, and the faults that befall them.
class RecipeRun {
 public:
  static constexpr leasehold::Timings timings{};
  static constexpr Time calm_at = 6 * timings.lease_duration;
  /// Ample for a hand-over once the faults have ended, and far shorter than any wait in the rules.
  static constexpr Time promptly = 300ms;

  /// Makes a process for the machine, which is not started yet.
  using Factory = std::function<std::unique_ptr<Process>(Machine&)>;

  RecipeRun(World& in, std::size_t lease_count, std::size_t machine_count, Factory factory);

  /// Runs to the end of the faults, and starts a process on each machine that then has none.
  void play_faults();
  void run_for(Time time) { world.run_until(world.now() + time); }
  void revive_all();
  /// On a machine of its own, which no fault touches.
  Process& add_process();

  /// Those that are alive, as what the factory makes.
  template <class Made>
  [[nodiscard]] std::vector<Made*> running() const {
    std::vector<Made*> found;
    for (const auto& process : processes_) {
      if (process->alive()) {
        found.push_back(static_cast<Made*>(process.get()));
      }
    }
    return found;
  }

  World& world;
  std::deque<ServedLease> leases;

 private:
  Machine& add_machine();
  Process& process_on(Machine& machine);
  void inject_fault();

  Factory factory_;
  std::deque<Machine> machines_;
  std::vector<std::unique_ptr<Process>> processes_;
  Time paused_until_{};
};

}  // namespace simulator
