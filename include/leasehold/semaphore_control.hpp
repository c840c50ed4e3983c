#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/options.hpp>
#include <leasehold/run_control.hpp>
#include <leasehold/status.hpp>
#include <leasehold/term.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace leasehold {

/// Every replica follows every slot's Lease.
inline constexpr std::size_t most_slots = 64;

/// One of a semaphore's slots, and this replica's term on it.
struct Slot {
  /// From 0.
  std::size_t index = 0;
  /// Its token is higher than that of every earlier term on the same slot.
  Term term{};
};

/// What a semaphore tells the application. Calls never overlap, and started and stopped strictly alternate.
struct SlotCallbacks {
  /// Start the work. It may run while the Term is valid.
  std::function<void(std::size_t index, Term)> on_started{};
  /// The work must have stopped when this returns, except for what holds a guard.
  std::function<void(std::size_t index, StopReason)> on_stopped{};
  /// A slot's holder has changed, perhaps to this replica. Empty: there is none, as far as this replica knows.
  std::function<void(std::size_t index, const std::string& identity)> on_new_holder{};
};

/// The name of the Lease of one slot: `NAME-slot-INDEX`.
[[nodiscard]] LEASEHOLD_API std::string slot_lease_name(const std::string& name, std::size_t index);

/// What can be asked of a Semaphore and a BackgroundSemaphore alike. No member waits for the server or a callback.
class LEASEHOLD_API SemaphoreControl : public RunControl {
 public:
  /// Drains and releases as stop() does, but then waits for a slot again. Does nothing outside a term.
  void step_down();

  /// Steps down if it holds a slot, and claims none until rejoin().
  void withdraw();

  /// Waits for a slot again after withdraw().
  void rejoin();

  /// The slot on which this replica has a valid term at this instant, if any.
  [[nodiscard]] std::optional<Slot> slot() const;

  /// One for each slot, by index. to_prometheus() takes them as they are.
  [[nodiscard]] std::vector<Status> statuses() const;

  /// Options::identity.
  [[nodiscard]] const std::string& identity() const;

 protected:
  using RunControl::RunControl;
  ~SemaphoreControl() = default;
};

}  // namespace leasehold
