#pragma once

#include <leasehold/core/settings.hpp>
#include <leasehold/core/stop_reason.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/log.hpp>
#include <leasehold/ride_out.hpp>
#include <leasehold/term.hpp>
#include <leasehold/witness_directory.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace leasehold {

/// The host's name in lower case, and a random suffix.
LEASEHOLD_API std::string default_identity();

/// What an elector tells the application. Calls never overlap, and started and stopped strictly alternate.
struct Callbacks {
  /// Start the work. It may run while the Term is valid.
  std::function<void(Term)> on_started_leading{};
  /// The work must have stopped when this returns, except for what holds a guard.
  std::function<void(StopReason)> on_stopped_leading{};
  /// The leader has changed, perhaps to this replica. Empty: there is none, as far as this replica knows.
  std::function<void(const std::string& identity)> on_new_leader{};
};

/// The settings of an elector or a semaphore. The defaults suit most services.
struct Options {
  /// The name written as holder: 1 to 253 printable ASCII characters. Safety does not depend on its being unique.
  std::string identity = default_identity();
  Timings timings{};  ///< Replicas of one election may differ in these.
  /// How long a stop waits for guards before it ends the term and leaves the Lease to expire.
  std::chrono::nanoseconds drain_timeout = default_drain_timeout;
  AfterLoss after_loss = AfterLoss::campaign_again;  ///< Whether a lost term ends the run.
  /// 0 or more. The holder makes way for a strictly higher one. It has no effect in a coordinated election.
  std::int32_t priority = 0;
  /// For a Lock with a candidate.
  WithoutCoordination without_coordination = WithoutCoordination::wait;
  Logger logger{};  ///< By default, warnings go to standard error.
  /// Published with each term, for others to read as Leader::value: up to 1024 printable ASCII characters.
  std::string value{};
  /// Only follow, until rejoin() is called.
  bool start_withdrawn = false;
  /// Lets a crash of this process be followed by a release, not by a wait for the Lease to expire.
  WitnessDirectory witness_directory{};
  /// How long a term may outlast an outage of the store, such as `10min`. By default, only renew_deadline.
  RideOut ride_out{};
};

/// The settings of an Observer or a BackgroundObserver.
struct ObserverOptions {
  /// The pace of retries. lease_duration counts only for a holder that states none.
  Timings timings{};
  Logger logger{};  ///< By default, warnings go to standard error.
};

/// Throws Error with Errc::invalid_options for what an elector's constructor would refuse.
LEASEHOLD_API void validate(const Options& options);

}  // namespace leasehold
