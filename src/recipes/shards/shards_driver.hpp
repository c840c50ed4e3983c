#pragma once

#include <leasehold/shard_options.hpp>
#include <leasehold/store.hpp>

#include "recipes/deputies/peers.hpp"
#include "recipes/shards/session_reporter.hpp"
#include "recipes/shards/shard_leases.hpp"
#include "recipes/shards/shards_machine.hpp"
#include "recipes/shards/shards_state.hpp"
#include "runtime/driver.hpp"
#include "runtime/term_set.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace leasehold::detail {

/// Drives a ShardsMachine: carries its actions out on a Store and the callbacks, and decides nothing.
class ShardsDriver final : public Driver {
 public:
  /// Throws Error with Errc::invalid_options or Errc::invalid_name.
  static std::shared_ptr<ShardsDriver> make(std::shared_ptr<Store> store, const std::string& group,
                                            const ShardOptions& options, ShardCallbacks callbacks);

  ShardsDriver(std::unique_ptr<ShardLeases> leases, core::detail::ShardsSettings settings, const ShardOptions& options,
               ShardCallbacks callbacks);

  // Safe from any thread.
  [[nodiscard]] std::uint32_t count() const { return settings_.count; }
  [[nodiscard]] const ShardsState& state() const { return *state_; }
  [[nodiscard]] ShardsStatus status() const;
  void give_up(Shard shard);
  /// Only if its term has `token`. `why` completes "the work of shard 7".
  void give_up(Shard shard, std::uint64_t token, std::string why);
  void set_withdrawn(bool withdrawn);
  void publish(std::string value);
  /// Throws Error with Errc::invalid_options if it is false.
  static void require_work(bool is_given);
  void add_worker(const ShardsState::Worker& worker);
  void work_threw(Shard shard, const Term& term, const std::exception_ptr& exception);

 private:
  using Machine = core::detail::ShardsMachine;

  [[nodiscard]] Term term_on(TermKey shard) const override { return Term{state_->term(shard)}; }
  void begin() override;
  void tick() override { carry_out(machine_->tick(now())); }
  bool follow_up() override;
  [[nodiscard]] core::Instant wake_at() const override;
  void after_turn() override;
  void on_callback_failed() override { forfeit_ = StopReason::callback_failed; }
  void on_finished() override;
  void on_abandoned() override;

  void carry_out(core::detail::ShardsActions actions);
  void report(const TermSet::Progress& progress);
  [[nodiscard]] core::Instant callbacks_excused_until() const;
  void note_trouble(core::detail::LeaseHandle source, const core::Notice& notice);
  [[nodiscard]] std::string explain(Machine::Obstacle obstacle) const;

  void perform(const core::detail::OpenLease& open);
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
  void perform(const core::detail::DeputyNews& news);
  void perform(const core::Notice& notice) { note_trouble(0, notice); }
  void perform(const core::Finish& finish) { Driver::finish(finish.error); }

  const std::unique_ptr<ShardLeases> leases_;
  /// Its value and its withdrawal follow the application's calls, on the executor.
  core::detail::ShardsSettings settings_;
  Peers peers_;
  /// Made when the run begins. A process that forks before then must not share its random ids with the child.
  std::optional<Machine> machine_;
  /// Shared with the calls that wait their turn.
  const std::shared_ptr<ShardsState> state_;
  SessionReporter sessions_;
  const std::shared_ptr<const std::function<void()>> on_extended_;

  TermSet terms_;
  core::Instant failure_logged_at_ = core::long_ago;
  core::Instant excused_until_ = core::long_ago;
  std::optional<StopReason> forfeit_;

  std::uint32_t stored_count_ = 0;
  Machine::Obstacle obstacle_ = Machine::Obstacle::none;
  /// By the Lease that it is about, or 0 for lists.
  std::map<core::detail::LeaseHandle, std::string> troubles_;
};

}  // namespace leasehold::detail
