#pragma once

#include <leasehold/detail/export.hpp>

#include <chrono>
#include <compare>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <utility>

/// Leader election, and the other recipes that are built from Leases. Start at BackgroundElector or Elector.
namespace leasehold {

namespace detail {
class TermState;
}

/// A view of one spell of leadership. Cheap to copy, safe from any thread, and free to outlive its elector.
class LEASEHOLD_API Term {
 public:
  /// Stands for work in flight. See keep().
  class Guard {
   public:
    Guard() = default;

    /// False if the guard was refused: don't start the work.
    explicit operator bool() const noexcept { return hold_ != nullptr; }

    /// Says that the work is done, as destroying the guard does.
    void reset() noexcept { hold_.reset(); }

   private:
    friend class Term;
    explicit Guard(std::shared_ptr<void> hold) : hold_{std::move(hold)} {}

    std::shared_ptr<void> hold_;
  };

  /// A term that is already over.
  Term() = default;
  /// For the library. A test gets its terms from testing::ManualTerm.
  explicit Term(std::shared_ptr<detail::TermState> state) : state_{std::move(state)} {}

  /// Whether this replica leads at this instant. Once false, it stays false. In a forked child it is false.
  ///
  /// Reads the clock, so it is right after a pause of the process even if no callback has run yet. It is not right
  /// after a pause of a virtual machine whose clock stood still meanwhile. Takes no lock.
  [[nodiscard]] bool valid() const noexcept;

  /// How long the term is certain to last, barring an operator; zero once it is over. Use it as the work's time-out.
  [[nodiscard]] std::chrono::nanoseconds remaining() const noexcept;

  /// A fencing token, higher than that of every earlier term on this Lease. Pass it to what the work writes to.
  [[nodiscard]] std::uint64_t token() const noexcept;

  /// Signalled when a stop begins or the term is lost. Under an Elector its callbacks run where the renewals do, and
  /// must not block. Under a BackgroundElector they may, and the release waits for them.
  [[nodiscard]] std::stop_token stop_token() const noexcept;

  /// Delays a voluntary release, and this replica's next term, until the guard and its copies are destroyed.
  ///
  /// Hold one around work that should finish before a successor starts. It cannot save a term that is lost, so check
  /// valid() before each side effect. The guard is empty once a stop has begun or the term is over.
  [[nodiscard]] Guard keep() const;

  /// Ends the term with StopReason::watchdog_expired, unless this is called again within `timeout`.
  ///
  /// Call it whenever the work makes progress. valid() and remaining() follow it. If the wedged work holds a guard
  /// the Lease is left to expire; otherwise it is released.
  void arm_watchdog(std::chrono::nanoseconds timeout) const;

  /// For while the work is idle.
  void disarm_watchdog() const { arm_watchdog(std::chrono::nanoseconds::max()); }

  /// True for copies of one term. Terms on two shards or slots differ, even if their tokens are equal.
  bool operator==(const Term& other) const noexcept = default;

  /// By token, so of two terms on one Lease, shard or slot, the later is the greater.
  std::strong_ordering operator<=>(const Term& other) const noexcept;

 private:
  friend class detail::TermState;

  std::shared_ptr<detail::TermState> state_;
};

}  // namespace leasehold
