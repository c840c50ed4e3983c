#pragma once

#include <leasehold/core/settings.hpp>

#include "world.hpp"

#include <functional>
#include <string>
#include <utility>

namespace simulator {

/// A machine's link to the server.
struct Link {
  enum class Trouble : std::uint8_t {
    refusing,
    /// Everything is lost.
    dropping,
    /// Everything arrives when the trouble ends.
    holding,
    /// Requests arrive, replies do not.
    deaf,
    slow,
  };

  Trouble trouble = Trouble::refusing;
  Time trouble_until{};
  Time slowness{};
  /// The pooled connections are dead, until a request asks for a fresh one.
  bool forgotten = false;
  /// If set, they are not silent, but lead to a server that gives this answer to everything.
  std::optional<leasehold::Errc> bad_server{};
  Time watch_forbidden_until{};
};

/// What outlives a process: its settings, its clocks and its link.
struct Machine {
  std::string name{};
  std::string identity{};
  leasehold::Timings timings{};
  bool runs_client_go = false;
  std::int32_t priority = 0;
  /// In a coordinated election: its binary version, and whether its API server holds no elections.
  std::optional<int> candidate_version{};
  bool falls_back = false;
  bool has_witness = false;
  /// G, or zero. Machines with one `host` have one boot id.
  Time ride_out{};
  std::uint64_t host = 0;
  /// How fast its clocks run, in thousandths of true time.
  std::int64_t rate = 1000;
  Time boot_offset{};
  Time wall_offset{};
  Link link{};
};

/// One life of an elector on a machine. It stays in memory to the end of the run, so events may point to it.
class Process {
 public:
  Process(World& world, Machine& machine) : world_{world}, machine_{machine} {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  virtual ~Process() = default;

  virtual void start() = 0;
  virtual void stop() = 0;
  virtual void step_down(const std::string& /*heir*/) {}
  virtual void withdraw_until(Time /*time*/) {}
  /// Its machine's priority has changed.
  virtual void update_priority() {}

  /// That of its mark, if it is a leasehold elector.
  [[nodiscard]] virtual std::optional<std::uint64_t> instance() const { return std::nullopt; }
  /// The Lease as it last saw it.
  [[nodiscard]] virtual std::optional<core::Record> record() const { return std::nullopt; }

  /// Whether its application may be acting as the leader at this instant.
  [[nodiscard]] virtual bool leads() const = 0;

  [[nodiscard]] Machine& machine() const { return machine_; }
  [[nodiscard]] const std::string& name() const { return machine_.name; }
  [[nodiscard]] bool alive() const { return alive_; }
  void exit() { alive_ = false; }
  void pause_until(Time time) { paused_until_ = std::max(paused_until_, time); }

  /// Runs `event` at `time`, or after a pause that covers it, and not at all once the process is gone.
  void at(Time time, std::function<void()> event) {
    world_.at(time, [this, event = std::move(event)]() mutable {
      if (alive_ && world_.now() < paused_until_) {
        at(paused_until_, std::move(event));
      } else if (alive_) {
        event();
      }
    });
  }

  [[nodiscard]] core::Now clocks() const {
    const Time elapsed = world_.now() * machine_.rate / 1000;
    return {core::Instant{machine_.boot_offset + elapsed},
            core::WallTime{std::chrono::floor<std::chrono::microseconds>(machine_.wall_offset + elapsed)}};
  }

  /// The first true time at which its clock shows `moment`.
  [[nodiscard]] Time true_time(core::Instant moment) const {
    return ((moment.time_since_epoch() - machine_.boot_offset) * 1000 + Time{machine_.rate - 1}) / machine_.rate;
  }

  /// The true time at which `duration` will have passed on its clock.
  [[nodiscard]] Time after(core::Duration duration) const { return true_time(clocks().elapsed + duration); }

 protected:
  [[nodiscard]] World& world() const { return world_; }

 private:
  World& world_;
  Machine& machine_;
  bool alive_ = true;
  Time paused_until_{};
};

}  // namespace simulator
