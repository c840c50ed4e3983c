#pragma once

#include <leasehold/core/election.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/options.hpp>

#include "drivers/driver.hpp"
#include "drivers/term_reporter.hpp"
#include "elector/shared_status.hpp"
#include "elector/term_state.hpp"
#include "witness/instance_files.hpp"

#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

namespace leasehold::detail {

/// Drives a core::Election: carries its actions out on a Lock and the callbacks, and decides nothing.
class ElectionDriver final : public Driver {
 public:
  using Input = std::function<core::Actions(core::Election&, core::Now)>;
  using LeaderCallback = std::function<void(const Leader&)>;
  /// Signals a term's stop token. The token must show it by the time that this returns.
  using StopSignal = std::function<void(const std::shared_ptr<TermState>&)>;

  ElectionDriver(std::unique_ptr<Lock> lock, Callbacks callbacks, const Options& options);
  /// An observer: a replica that has withdrawn from the start.
  ElectionDriver(std::unique_ptr<Lock> lock, LeaderCallback on_change, const ObserverOptions& options);
  /// A Lock must outlive its operations.
  ~ElectionDriver() override;

  // Safe from any thread.
  [[nodiscard]] Term term() const { return inherited() ? Term{} : shared_status_.term(); }
  [[nodiscard]] Term term_after(const Term& previous) const { return shared_status_.term_after(previous); }
  [[nodiscard]] Leader leader() const { return inherited() ? Leader{} : shared_status_.leader(); }
  [[nodiscard]] Status status() const;
  /// Gives the election an input, as soon as it runs.
  void tell(Input input);
  void step_down(std::string heir);
  void set_priority(std::int32_t priority);
  void set_withdrawn(bool withdrawn) { tell(withdrawal(withdrawn)); }
  /// on_started_leading waits, or has ceased to wait, behind another callback.
  void note_start_waiting(bool waiting) {
    shared_status_.start_waits_since(waiting ? clock()->elapsed() : core::never);
  }

  /// Calls `handler` once, perhaps inline: with a term other than `previous`, or with none once the run is over.
  /// Returns a function that has it called with none at once.
  std::function<void()> await_term(const Term& previous, std::function<void(std::optional<Term>)> handler);

  /// Before the run: for stop callbacks that are to run elsewhere than on the executor.
  void signal_stops_with(StopSignal signal) { signal_stop_ = std::move(signal); }

  /// Before the run: the notes that make the Lease another recipe's than an election's.
  void state_in_writes(core::detail::Notes notes) { settings_->notes = std::move(notes); }

  /// Before the run: for a recipe that is built on this election, and must see it after each turn.
  void show_turns_to(std::function<void(const core::Election&)> observer) { turn_observer_ = std::move(observer); }

  /// For such a recipe: rejoins or withdraws at once, and logs nothing. Only between turns, once the Lease is seen.
  void allow_claims(bool allowed);

  /// From a callback: keeps the newest term from draining or closing, though it may be over.
  std::shared_ptr<void> hold_term() { return term_->hold(); }

 private:
  /// The answer that the election is waiting for.
  enum class Owed : std::uint8_t { nothing, drained, closed };
  enum class Sent : std::uint8_t { request, renewal, watch };
  using Waiter = std::function<void(std::optional<Term>)>;

  void begin() override;
  void tick() override { carry_out(election_->tick(now())); }
  bool follow_up() override;
  [[nodiscard]] core::Instant wake_at() const override;
  void after_turn() override;
  void on_callback_failed() override { forfeit_ = StopReason::callback_failed; }
  void on_finished() override;
  void on_abandoned() override;

  TermReporter::Log log_function();
  void start_campaign();
  void let_go_of_instance_lock();
  Input withdrawal(bool withdrawn);
  void feed(const Input& input);
  void carry_out(const core::Actions& actions);
  void answer_waiters(const std::optional<Term>& term);

  void perform(const core::Read& read);
  void perform(const core::Write& write);
  void perform(const core::Watch& watch);
  void perform(const core::ReadCandidate& read);
  void perform(const core::WriteCandidate& write);
  void perform(const core::WatchCandidate& watch);
  void perform(const core::DeleteCandidate& erase);
  void perform(const core::Cancel& cancel);
  void perform(const core::StartTerm& start);
  void perform(const core::ExtendTerm& extend);
  void perform(const core::Drain& drain);
  void perform(const core::EndTerm& end);
  void perform(const core::NewLeader& leader);
  void perform(const core::Notice& notice);
  void perform(const core::Finish& finish);

  template <class Object>
  std::function<void(core::BasicReply<Object>)> reply_handler(core::RequestId id, Sent sent = Sent::request);

  std::unique_ptr<Lock> lock_;
  const Callbacks callbacks_;
  const LeaderCallback on_change_;
  std::unique_ptr<CandidateStore> candidate_;
  /// Until the run begins. A process that forks before then must not share its random instance with the child.
  std::unique_ptr<core::Settings> settings_;
  std::optional<core::Election> election_;
  StopSignal signal_stop_ = &TermState::signal_stop;
  std::function<void(const core::Election&)> turn_observer_;
  SharedStatus shared_status_;
  TermReporter reporter_;

  std::shared_ptr<TermState> term_;
  Operation readiness_;
  const std::shared_ptr<const InstanceFiles> instance_files_;
  std::shared_ptr<InstanceLock> instance_lock_;
  Operation instance_start_;
  /// What tell() was given before the run.
  std::vector<Input> early_inputs_;
  std::list<std::shared_ptr<Waiter>> waiters_;
  Owed owed_ = Owed::nothing;
  std::optional<StopReason> forfeit_;
  /// The run has begun, and any file for a witness is made.
  bool campaigning_ = false;
  bool in_term_ = false;
  bool told_started_ = false;
  bool over_ = false;
};

}  // namespace leasehold::detail
