#pragma once

#include <leasehold/semaphore_control.hpp>
#include <leasehold/store.hpp>

#include "recipes/election/election_driver.hpp"
#include "recipes/semaphore/semaphore_machine.hpp"

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::detail {

/// Runs an election for each slot, on one executor, and lets a SemaphoreMachine say which of them may claim.
///
/// Its own turns may enter an election's, but never the reverse, so that the two locks are always taken in one order.
class SemaphoreDriver final : public Driver {
 public:
  /// Throws Error.
  SemaphoreDriver(const Store& store, const std::string& name, std::size_t slots, const SlotCallbacks& callbacks,
                  const Options& options);

  void relay_calls_to(CallbackRelay& relay) override;

  // Safe from any thread.
  [[nodiscard]] ElectionDriver& election(std::size_t index) const { return *elections_.at(index); }
  [[nodiscard]] std::optional<Slot> slot() const;
  /// `term` must be the latest on one of the slots.
  [[nodiscard]] Slot slot_of(const Term& term) const;
  [[nodiscard]] std::vector<Status> statuses() const;
  void step_down();
  void set_withdrawn(bool withdrawn);

 private:
  using Machine = core::detail::SemaphoreMachine;
  using Locks = std::vector<std::unique_ptr<Lock>>;

  SemaphoreDriver(Locks locks, const SlotCallbacks& callbacks, const Options& options);

  [[nodiscard]] Term term_on(TermKey /*key*/) const override { return slot().value_or(Slot{}).term; }
  void begin() override;
  void tick() override;
  bool follow_up() override;
  [[nodiscard]] core::Instant wake_at() const override { return stopping_ ? core::never : machine_->wake_at(); }
  void on_callback_failed() override;
  void on_finished() override {}
  void on_abandoned() override;

  void start_election(std::size_t index);
  void on_election_finished(const Outcome& outcome);

  void perform(const Machine::Withdraw& withdraw) const { election(withdraw.slot).allow_claims(false); }
  void perform(const Machine::Rejoin& rejoin) const { election(rejoin.slot).allow_claims(true); }
  void perform(const Machine::Queue& queue) const;
  void perform(const core::Notice& notice) { log(notice); }

  const Timings timings_;
  std::vector<std::shared_ptr<ElectionDriver>> elections_;
  /// From when the run begins, so that a process which forks before then does not share its random choices.
  std::optional<Machine> machine_;
  std::atomic<bool> withdrawn_;
  std::size_t finished_elections_ = 0;
  /// The first that an election ended in.
  std::optional<Error> error_;
  bool stopping_ = false;
};

}  // namespace leasehold::detail
