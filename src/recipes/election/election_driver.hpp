#pragma once

#include <leasehold/core/election.hpp>
#include <leasehold/election_hooks.hpp>
#include <leasehold/elector_control.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/options.hpp>

#include "recipes/deputies/peers.hpp"
#include "recipes/election/rider.hpp"
#include "recipes/election/shared_status.hpp"
#include "recipes/election/term_reporter.hpp"
#include "recipes/witness/instance_files.hpp"
#include "runtime/driver.hpp"
#include "runtime/term_set.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace leasehold::detail {

/// Drives a core::Election: carries its actions out on a Lock and the callbacks, and decides nothing.
class ElectionDriver final : public Driver {
 public:
  using Input = std::function<core::Actions(core::Election&, core::Now)>;
  using LeaderCallback = std::function<void(const Leader&)>;

  /// The options that a Rider goes by.
  struct Patience {
    Timings timings{};
    core::Duration ride_out{};
    core::Duration drain_timeout{};
  };

  static ElectionDriver& of(const ElectorControl& elector) { return elector.driver_as<ElectionDriver>(); }

  ElectionDriver(std::unique_ptr<Lock> lock, Callbacks callbacks, const Options& options);
  /// An observer: a replica that has withdrawn from the start.
  ElectionDriver(std::unique_ptr<Lock> lock, LeaderCallback on_change, const ObserverOptions& options);
  /// A Lock must outlive its operations.
  ~ElectionDriver() override;

  // Safe from any thread.
  [[nodiscard]] Term term() const { return inherited() ? Term{} : shared_status_.term(); }
  [[nodiscard]] Leader leader() const { return inherited() ? Leader{} : shared_status_.leader(); }
  [[nodiscard]] Status status() const;
  /// Gives the election an input, as soon as it runs.
  void give(Input input);
  void step_down(std::string heir);
  void set_priority(std::int32_t priority);
  void set_withdrawn(bool withdrawn) { give(withdrawal(withdrawn)); }
  [[nodiscard]] Patience patience() const { return {timings_, peers_.long_duration(timings_), drain_timeout_}; }
  /// Throws Error with Errc::invalid_options if it has been given one before.
  void carry(std::shared_ptr<Rider> rider);

  /// Before the run.
  void set_hooks(ElectionHooks hooks) { hooks_ = std::move(hooks); }

  /// Before the run: the notes that make the Lease another recipe's than an election's.
  void state_in_writes(core::Notes notes) { settings_->notes = std::move(notes); }

  /// Before the run: for a recipe that is built on this election, and must see it after each turn.
  void show_turns_to(std::function<void(const core::Election&)> observer) { turn_observer_ = std::move(observer); }

  /// For such a recipe: rejoins or withdraws at once, and logs nothing. Only between turns, once the Lease is seen.
  void allow_claims(bool allowed);

 private:
  friend class JobRider;

  enum class Sent : std::uint8_t { request, renewal, watch };

  /// An election has one term at a time.
  static constexpr TermKey only_term = 0;

  [[nodiscard]] Term term_on(TermKey /*key*/) const override { return shared_status_.term(); }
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
  void follow_closing_term();
  void renew_now();
  void take_on(std::shared_ptr<Rider> rider);
  void deputise(const core::Settings& settings);

  template <class Request>
  void perform(const Request& request);
  void perform(const core::Cancel& cancel) { port().cancel(cancel.id); }
  void perform(const core::StartTerm& start);
  void perform(const core::ExtendTerm& extend);
  void perform(const core::Drain& drain);
  void perform(const core::EndTerm& end);
  void perform(const core::NewLeader& leader);
  void perform(const core::Notice& notice);
  void perform(const core::Finish& finish);

  void receive(core::RequestId id, core::Reply reply, Sent sent, core::Instant sent_at);
  void receive(core::RequestId id, core::CandidateReply reply, Sent sent, core::Instant sent_at);
  void call_hooks(const core::Reply& reply, Sent sent);

  std::unique_ptr<Lock> lock_;
  /// Shared with the calls that wait their turn.
  const std::shared_ptr<const std::function<void(const std::string&)>> on_new_leader_;
  const std::shared_ptr<const LeaderCallback> on_change_;
  ElectionHooks hooks_;
  std::unique_ptr<CandidateStore> candidate_;
  /// Until the run begins. A process that forks before then must not share its random instance with the child.
  std::unique_ptr<core::Settings> settings_;
  std::optional<core::Election> election_;
  std::function<void(const core::Election&)> turn_observer_;
  SharedStatus shared_status_;
  TermReporter reporter_;

  TermSet terms_;
  Operation readiness_;
  const std::shared_ptr<const InstanceFiles> instance_files_;
  std::shared_ptr<InstanceLock> instance_lock_;
  Operation instance_start_;
  Peers peers_;
  /// Null with no ride-out, and outside the run.
  std::unique_ptr<core::detail::Deputation> deputation_;
  /// What give() was given before the run.
  std::vector<Input> early_inputs_;
  const Timings timings_{};
  const core::Duration drain_timeout_{};
  std::atomic<bool> was_given_rider_ = false;
  std::shared_ptr<Rider> rider_;
  /// The election is over, and the rider may not be.
  std::unique_ptr<core::Finish> finish_;
  std::optional<StopReason> forfeit_;
  /// The run has begun, and any file for a witness is made.
  bool campaigning_ = false;
  bool in_term_ = false;
};

}  // namespace leasehold::detail
