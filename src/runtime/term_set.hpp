#pragma once

#include <leasehold/core/stop_reason.hpp>
#include <leasehold/term.hpp>

#include "runtime/driver.hpp"
#include "runtime/term_state.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

namespace leasehold::detail {

/// Starts, drains and ends a driver's terms, one for each key at most. It watches their guards and watchdogs, and pairs
/// their callbacks. All members run in the driver's turns, unless they say otherwise.
class TermSet {
 public:
  struct Callbacks {
    std::function<void(TermKey, Term)> on_started{};
    std::function<void(TermKey, StopReason)> on_stopped{};
  };

  /// What the machine must hear of.
  struct Progress {
    /// Their watchdogs have run out.
    std::vector<TermKey> wedged{};
    /// They were asked to drain, and have.
    std::vector<TermKey> drained{};
    /// They have ended, and none of their work is left.
    std::vector<TermKey> closed{};

    [[nodiscard]] bool empty() const { return wedged.empty() && drained.empty() && closed.empty(); }
  };

  TermSet(Driver& driver, Callbacks callbacks);
  TermSet(const TermSet&) = delete;
  TermSet& operator=(const TermSet&) = delete;
  ~TermSet();

  /// Terms that start from now on rest on the result.
  const std::shared_ptr<Tenure>& begin_tenure(core::Instant deadline, std::shared_ptr<void> kept);
  /// The same, for a tenure that another set extends and ends.
  void share_tenure_of(const TermState& term) { tenure_ = term.shared_tenure(); }
  /// Returns false if the tenure is over, or somebody has already seen it so. `lapse` is the reason if it runs out.
  bool extend_tenure(core::Instant deadline, StopReason lapse = StopReason::deadline_passed);
  /// Signals every stop token before any callback can hold the others up. end() must follow for each term.
  void end_tenure(StopReason reason);

  // Each tell_ comes apart, so that the driver can first bring its status up to date.

  std::shared_ptr<TermState> start(TermKey key, std::uint64_t token);
  /// A term that is over before the call can be made is told of by neither callback.
  void tell_started(TermKey key);
  void drain(TermKey key);
  /// Returns whether it had been asked to drain.
  bool end(TermKey key);
  /// Returns false if the callback ran on the executor and threw, so that the work may still be running.
  bool tell_stopped(TermKey key, StopReason reason);

  /// The key may go to another replica, though the last term's work has not ended here.
  void give_up_on(TermKey key);

  [[nodiscard]] Progress take_progress();
  [[nodiscard]] core::Instant wake_at() const { return watchdogs_.empty() ? core::never : watchdogs_.begin()->first; }

  /// Ends every term, with no callback. It may run on the thread that abandons the driver.
  void abandon();
  /// After abandon(), when a callback has thrown: the other terms' work must stop all the same.
  void tell_all_stopped();

  // Safe from any thread.
  /// Since when a call of on_started has waited behind others, or core::never.
  [[nodiscard]] core::Instant start_waits_since() const;
  /// While a call of on_stopped is still to return: when the queue of callbacks last moved. Otherwise core::long_ago.
  [[nodiscard]] core::Instant stops_moved_at() const;

 private:
  class ToldTerm;
  struct Shared;

  enum class Phase : std::uint8_t { running, draining, drained, closing };

  /// A term, until none of its work is left.
  struct Work {
    std::shared_ptr<ToldTerm> term;
    Phase phase = Phase::running;
    /// Its entry in watchdogs_.
    core::Instant watchdog = core::never;
  };

  [[nodiscard]] std::function<void()> waker(TermKey key) const;
  void schedule_watchdog(TermKey key, Work& work);
  void find_wedged(Progress& progress);

  Driver& driver_;
  const std::shared_ptr<Shared> shared_;
  std::shared_ptr<Tenure> tenure_;
  std::map<TermKey, Work> work_;
  /// Those whose work may have drained or closed.
  std::vector<TermKey> to_look_at_;
  /// When to look at each watchdog, which may have been put off since.
  std::set<std::pair<core::Instant, TermKey>> watchdogs_;
};

}  // namespace leasehold::detail
