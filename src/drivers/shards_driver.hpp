#pragma once

#include <leasehold/core/detail/shards/shards_machine.hpp>
#include <leasehold/shard_options.hpp>
#include <leasehold/store.hpp>

#include "drivers/driver.hpp"
#include "elector/term_state.hpp"
#include "shards/shard_leases.hpp"
#include "shards/shards_state.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace leasehold::detail {

/// Drives a ShardsMachine: carries its actions out on a Store and the callbacks, and decides nothing.
class ShardsDriver final : public Driver {
 public:
  using StopSignal = std::function<void(const std::shared_ptr<TermState>&)>;

  /// Throws Error with Errc::invalid_options or Errc::invalid_name.
  static std::shared_ptr<ShardsDriver> make(std::shared_ptr<Store> store, const std::string& group,
                                            const ShardOptions& options, ShardCallbacks callbacks);

  ShardsDriver(std::unique_ptr<ShardLeases> leases, core::detail::ShardsSettings settings, const ShardOptions& options,
               ShardCallbacks callbacks);

  // Safe from any thread.
  [[nodiscard]] std::uint32_t count() const { return settings_.count; }
  [[nodiscard]] const ShardsState& state() const { return state_; }
  [[nodiscard]] ShardsStatus status() const;

  /// Before the run: for stop callbacks that are to run elsewhere than on the executor.
  void signal_stops_with(StopSignal signal) { signal_stop_ = std::move(signal); }

  /// From a callback: the term that it is about.
  [[nodiscard]] const std::shared_ptr<TermState>& term_of(Shard shard) const { return work_.at(shard).term; }

 private:
  using Machine = core::detail::ShardsMachine;

  /// A term, until none of its work is left.
  struct Work {
    enum class Phase : std::uint8_t { running, draining, drained, closing };

    std::shared_ptr<TermState> term;
    Phase phase = Phase::running;
    bool told_started = false;
    /// Its entry in watchdogs_.
    core::Instant watchdog = core::never;
  };

  /// The shards whose terms want a look, as they may from any thread.
  struct Wakes {
    std::mutex mutex;
    std::vector<Shard> shards;
  };

  void begin() override;
  void tick() override { carry_out(machine_->tick(now())); }
  bool follow_up() override;
  [[nodiscard]] core::Instant wake_at() const override;
  void after_turn() override;
  void on_callback_failed() override { forfeit_ = StopReason::callback_failed; }
  void on_finished() override;
  void on_abandoned() override;

  void carry_out(core::detail::ShardsActions actions);
  bool report_idle_work();
  void check_watchdog(Shard shard);
  void schedule_watchdog(Shard shard, core::Instant due);
  [[nodiscard]] std::function<void()> waker(Shard shard);
  void note_trouble(core::detail::LeaseHandle source, const core::Notice& notice);
  [[nodiscard]] std::string explain(Machine::Obstacle obstacle) const;

  void perform(const core::detail::OpenLease& open) { leases_->perform(open); }
  void perform(const core::detail::CloseLease& close);
  void perform(core::detail::OnLease on);
  void perform(const core::detail::ListSessions& list) { leases_->perform(list); }
  void perform(const core::detail::StartSession& start);
  void perform(const core::detail::ExtendSession& extend);
  void perform(const core::detail::EndSession& end);
  void perform(const core::detail::StartShard& start);
  void perform(const core::detail::DrainShard& drain);
  void perform(const core::detail::EndShard& end);
  void perform(const core::detail::NewTable& news);
  void perform(const core::Notice& notice) { note_trouble(0, notice); }
  void perform(const core::Finish& finish) { Driver::finish(finish.error); }

  const std::unique_ptr<ShardLeases> leases_;
  const core::detail::ShardsSettings settings_;
  const ShardCallbacks callbacks_;
  /// Made when the run begins. A process that forks before then must not share its random ids with the child.
  std::optional<Machine> machine_;
  StopSignal signal_stop_ = &TermState::signal_stop;
  ShardsState state_;

  std::shared_ptr<TermState> session_;
  std::map<Shard, Work> work_;
  Wakes wakes_;
  /// Shards whose work may have drained or closed.
  std::vector<Shard> to_look_at_;
  /// When to look at a shard's watchdog, which may have been put off since.
  std::set<std::pair<core::Instant, Shard>> watchdogs_;
  std::optional<StopReason> forfeit_;

  std::uint32_t stored_count_ = 0;
  Machine::Obstacle obstacle_ = Machine::Obstacle::none;
  /// By the Lease that it is about, or 0 for lists.
  std::map<core::detail::LeaseHandle, std::string> troubles_;
};

}  // namespace leasehold::detail
