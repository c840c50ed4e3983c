#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/core/actions.hpp>
#include <leasehold/log.hpp>
#include <leasehold/term.hpp>

#include "runtime/callback_relay.hpp"
#include "runtime/lease_port.hpp"
#include "support/async.hpp"
#include "support/this_process.hpp"

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace leasehold::detail {

/// Tells one of a driver's terms from the others that it has at the same time, as a shard's number does.
using TermKey = std::uint32_t;

/// What all drivers of a state machine share: one run, its alarm and requests, and calls into the application.
///
/// All members run on the executor, unless they say otherwise.
class Driver : public std::enable_shared_from_this<Driver> {
 public:
  enum class Stop : std::uint8_t { asked, cancelled };

  struct Outcome {
    std::optional<Error> error{};
    /// What a callback threw.
    std::exception_ptr exception{};
    bool aborted = false;
  };

  /// The fields of each log entry. An empty identity is left out.
  struct Names {
    std::string lease{};
    std::string identity{};
  };

  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  /// Calls `on_finish` once, perhaps inline.
  void run(std::function<void(const Outcome&)> on_finish);

  /// Before the run: has the application's code run elsewhere than on the executor. `relay` is used until abandon().
  virtual void relay_calls_to(CallbackRelay& relay) { relay_ = &relay; }

  /// Calls `handler` once, perhaps inline: with the next_term(), or with none once the run is over. Returns a function
  /// that has it called with none at once.
  std::function<void()> await_term(TermKey key, const Term& previous, std::function<void(const Term&)> handler);

  /// Has the threads that wait for something look again.
  void announce_news();

  // Safe from any thread.
  /// Completes "it threw".
  static std::string describe(const std::exception_ptr& exception);
  /// The term on `key`, if work may start in it and it is not `previous`. Otherwise none.
  [[nodiscard]] Term next_term(TermKey key, const Term& previous) const;
  [[nodiscard]] const Executor& executor() const { return executor_; }
  [[nodiscard]] const Names& names() const { return names_; }
  [[nodiscard]] std::string diagnostic() const;

  /// Makes the run this process's, as run() does.
  void bind_to_this_process() { home_ = this_process(); }

  /// Whether this is a forked child's copy of a run. It must take no lock, and touch nothing that the parent shares.
  [[nodiscard]] bool inherited() const noexcept { return home_ != ProcessTag::none && home_ != this_process(); }

  void stop(Stop how = Stop::asked);
  /// Ends the run as if a callback had thrown `exception`. `hold` is kept until then.
  void fail(std::exception_ptr exception, Aftermath aftermath, std::shared_ptr<void> hold);
  /// Ends the run. No callback is running on another thread when it returns, and none starts.
  void abandon();

 protected:
  Driver(Executor executor, std::shared_ptr<Clock> clock, Logger logger, Names names);

  /// The latest term on `key`, or none. Safe from any thread.
  [[nodiscard]] virtual Term term_on(TermKey /*key*/) const { return {}; }

  /// The run has begun. It is not in a turn.
  virtual void begin() = 0;
  virtual void tick() = 0;
  /// Gives the machine one input that is waiting, such as a stop. Returns false if there is none.
  virtual bool follow_up() = 0;
  [[nodiscard]] virtual core::Instant wake_at() const = 0;
  virtual void after_turn() {}
  virtual void on_callback_failed() {}
  /// The run is over, or will never begin. It may be called twice.
  virtual void on_finished() = 0;
  /// On the thread that abandons, with no callback running.
  virtual void on_abandoned() {}

  /// Runs `input` and all that follows from it, and sets the alarm. Does nothing outside the run.
  void turn(const std::function<void()>& input);
  /// Runs `code` while abandon() cannot, in the run or before it.
  void between_turns(const std::function<void()>& code) {
    const std::scoped_lock lock{gate_};
    code();
  }
  /// A turn for tick().
  void wake();
  void finish(const std::optional<Error>& error = std::nullopt);
  /// Runs `code` on the executor, later, with this kept alive. Safe from any thread.
  void post(std::function<void()> code);

  /// Runs the application's code. If that throws it begins a stop, and returns false.
  bool call(const std::function<void()>& code);
  /// The same, or leaves that to the relay.
  bool tell(Call what);
  /// As announce_news(), and answers those who await a term on `key`.
  void announce_term(TermKey key);
  void callback_threw(const std::exception_ptr& exception);
  /// A `cause` is for the entry that ends a term.
  void log(LogLevel level, const std::string& message, std::string_view cause = {});
  void log(const core::Notice& notice);
  /// For a driver that acts for others.
  void log_about(const Names& subject, LogLevel level, const std::string& message, std::string_view cause = {});

  [[nodiscard]] const std::shared_ptr<Clock>& clock() const { return clock_; }
  [[nodiscard]] core::Now now() const { return clock_->now(); }
  [[nodiscard]] bool running() const { return on_finish_ && !abandoned_ && !inherited(); }
  /// Whether a test has crashed its machine, so that it must not even say goodbye.
  [[nodiscard]] bool has_crashed() const { return crashed_; }
  [[nodiscard]] bool has_failed() const { return static_cast<bool>(outcome_.exception); }
  [[nodiscard]] const std::exception_ptr& thrown() const { return outcome_.exception; }
  [[nodiscard]] bool stop_due() const { return stop_due_; }
  bool take_stop() { return std::exchange(stop_due_, false); }
  /// Whether stop() has been called, though its turn may not have come.
  [[nodiscard]] bool stop_asked() const { return stop_asked_; }
  LeasePort& port() { return port_; }

 private:
  friend class Peers;
  friend class TermSet;

  struct Waiter {
    Term previous;
    /// Empty once it has been called.
    std::function<void(const Term&)> handler;
  };

  void signal_stop(const std::shared_ptr<TermState>& term);
  void await_signals();

  const Executor executor_;
  const std::shared_ptr<Clock> clock_;
  const Logger logger_;
  const Names names_;
  std::atomic<ProcessTag> home_ = ProcessTag::none;

  /// Held while the application's code may run, so that abandon() can wait for it, or be called from it.
  std::recursive_mutex gate_;
  bool abandoned_ = false;
  bool has_run_ = false;
  bool over_ = false;
  bool stop_due_ = false;
  std::atomic<bool> stop_asked_ = false;
  std::atomic<bool> crashed_ = false;
  std::function<void(const Outcome&)> on_finish_;
  Outcome outcome_;
  LeasePort port_;
  CallbackRelay* relay_ = nullptr;
  std::multimap<TermKey, std::shared_ptr<Waiter>> waiters_;
  Operation on_halt_;
  Operation alarm_;
  core::Instant alarm_at_ = core::never;

  mutable std::mutex diagnostic_mutex_;
  std::string diagnostic_;
};

/// Throws Error with Errc::invalid_options for a null store.
template <class Pointer>
auto& required(const Pointer& store) {
  if (!store) {
    throw Error{Errc::invalid_options, "a null pointer was given for the store. Pass one, such as a LeaseLock."};
  }
  return *store;
}

}  // namespace leasehold::detail
