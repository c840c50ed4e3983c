#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/lock_source.hpp>
#include <leasehold/log.hpp>

#include <chrono>
#include <string>

namespace leasehold {

/// The settings of request_step_down().
struct StepDownOptions {
  /// The replica that is to lead. If empty, any other.
  std::string heir{};
  /// How long to wait for the next term, in real time.
  std::chrono::nanoseconds timeout = std::chrono::minutes{1};
  Logger logger{};  ///< By default, warnings go to standard error.
};

/// What came of request_step_down().
struct StepDownResult {
  /// Who was asked. If that is the heir, nothing was written.
  std::string previous{};
  /// Who leads now. It may be neither the heir nor another replica.
  std::string leader{};
  /// Empty, or a sentence on the replica of higher priority that will take the Lease back.
  std::string warning{};
};

/// Asks the holder of a Lease, from any process, to drain and make way, and blocks until the next term has begun. It
/// only reads and writes the Lease.
///
/// Throws Error: with Errc::rejected if there is no holder that can be asked, Errc::timed_out if no term begins in
/// time, in which case the request stands, or the code of a request that failed.
LEASEHOLD_API StepDownResult request_step_down(const LockSource& lease, const StepDownOptions& options = {});

}  // namespace leasehold
