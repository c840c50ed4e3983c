#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/lock_source.hpp>
#include <leasehold/operation.hpp>
#include <leasehold/store_source.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

/// For your own tests: a cluster in memory, on a clock that the test moves.
namespace leasehold::testing {

class MemoryStore;

/// A cluster for a test: Leases in memory, virtual time, rivals and faults. It needs no Asio and no test framework.
///
/// Elections run on its one thread, and time moves only in advance() and expire(). Threads of the test's own, and a
/// BackgroundElector's callbacks, run in real time: wait for them before advancing. Declare it before its electors,
/// and call advance() and expire() only from the test's threads, or a Background class's callbacks.
class LEASEHOLD_API Sandbox {
 public:
  /// Starts its thread, with no Lease yet.
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  /// Ends its rivals and its thread. Destroy your own recipes first.
  ~Sandbox();

  /// For a BackgroundElector or a BackgroundObserver. `replica` is what partition() knows it by.
  [[nodiscard]] LockSource lease(std::string name, std::string replica = {});

  /// The same, for an Elector or an Observer.
  [[nodiscard]] std::unique_ptr<Lock> lock(const std::string& name, const std::string& replica = {});

  /// The whole store, as one replica reaches it, for a recipe that takes more than one Lease.
  [[nodiscard]] StoreSource source(std::string replica = {});

  /// The same, opened: for a Heartbeat's Lock and a Membership's Directory.
  [[nodiscard]] std::shared_ptr<Store> open(const std::string& replica = {});

  /// Lets every election do all that it would in `duration`. Rethrows what an Elector's callback threw.
  ///
  /// Time stands still for each run of BackgroundElector::run_every(), until it ends or has had a second of real time.
  void advance(std::chrono::nanoseconds duration = {});

  /// Takes the store away from all until the result is destroyed, while replicas still reach each other. Let that come
  /// before a Background class's destructor, which would wait for a release that cannot get through.
  Operation outage();

  /// Cuts `replica` off from the store and from the others until the result is destroyed, which must be as early as for
  /// an outage. It and the next two throw Error if `replica` has no Lock yet.
  Operation partition(const std::string& replica = {});

  /// Freezes `replica` until the result is destroyed, as SIGSTOP would: time passes for its terms, but its recipes send
  /// nothing and hear nothing. Your own threads run on. End it before a Background class's destructor, as a partition.
  Operation pause(const std::string& replica = {});

  /// Kills `replica`: the runs of its recipes end at once, with no release and no callback. Their terms turn invalid
  /// and their stop tokens are signalled, so that your threads can end. To restart it, make new ones under its name.
  void crash(const std::string& replica = {});

  /// Calls `handler` inside the advance() that reaches `delay` from now, on the sandbox's thread, unless the result has
  /// been destroyed. sleep.hpp has the same for coroutines.
  Operation after(std::chrono::nanoseconds delay, std::function<void()> handler);

  /// Sets every replica's time of day forward or back, while no time passes for terms and timers. A schedule notices
  /// within a retry period of advance(). So a test of a schedule need not pay for the renewals between its ticks.
  void skip(std::chrono::nanoseconds duration);

  /// It begins at midnight on 1 January 2030, in UTC.
  [[nodiscard]] std::chrono::sys_time<std::chrono::microseconds> time_of_day() const;

  /// How far time has been advanced.
  [[nodiscard]] std::chrono::nanoseconds elapsed() const;

  /// Cuts the holder off until its Lease has expired, so that it loses its term and any rival takes over. Given the
  /// name of a group of shards or of a semaphore, it does that to every member or holder. Throws Error for an unknown
  /// name.
  void expire(const std::string& name);

  /// Adds a real elector, with the default timings. Its identity is its name for partition() too.
  void add_rival(const std::string& name, const std::string& identity = "rival", std::int32_t priority = 0);

  /// Whom the Lease names, or empty, once the elections have done all that is due.
  [[nodiscard]] std::string holder(const std::string& name);

  /// For what an operator might do to a Lease: see memory_store.hpp.
  [[nodiscard]] MemoryStore& store();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace leasehold::testing
