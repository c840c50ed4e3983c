#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/term.hpp>

#include <chrono>
#include <cstdint>
#include <memory>

namespace leasehold::testing {

class ManualClock;

/// A term that a test makes and ends, on a clock of its own, with no elector. Safe from any thread.
class LEASEHOLD_API ManualTerm {
 public:
  /// The term lasts for `renew_deadline` from now, and from each renew().
  explicit ManualTerm(std::uint64_t token = 1, std::chrono::nanoseconds renew_deadline = std::chrono::seconds{10});
  ManualTerm(const ManualTerm&) = delete;
  ManualTerm& operator=(const ManualTerm&) = delete;

  /// Ends the term.
  ~ManualTerm();

  /// What to hand to the code under test.
  [[nodiscard]] Term term() const { return Term{state_}; }

  /// Lets time pass. If that reaches the deadline or the watchdog, the term is lost.
  void advance(std::chrono::nanoseconds duration);

  /// Does nothing once the term is over.
  void renew();

  /// As a voluntary stop begins: the stop token is signalled and guards are refused, but the term stays valid.
  void begin_stop();

  /// Loses the term at once.
  void end();

  /// Whether no guard is left, so that an elector could release.
  [[nodiscard]] bool drained() const;

 private:
  std::shared_ptr<ManualClock> clock_;
  std::chrono::nanoseconds renew_deadline_;
  std::shared_ptr<leasehold::detail::TermState> state_;
};

}  // namespace leasehold::testing
