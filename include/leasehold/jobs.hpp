#pragma once

// Work that is done once for a key, or once for each tick. See also BackgroundElector::run_every(), and async_jobs.hpp.

#include <leasehold/core/record.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/lock_source.hpp>
#include <leasehold/options.hpp>
#include <leasehold/schedule.hpp>
#include <leasehold/term.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace leasehold {

class Elector;

namespace detail {
class RunState;
}

/// The most bytes that a job's key may have.
inline constexpr std::size_t longest_job_key = 256;

/// Blocks until the job for `key` is done, by this replica or another. Returns true if `work` did it, on this thread.
///
/// `work` must return when its term's stop token is signalled. That run does not count, and a later term starts
/// another. What `work` throws is rethrown, with nothing recorded. Throws Error for bad settings, and std::system_error
/// with std::errc::operation_canceled once `stop` has been requested.
LEASEHOLD_API bool run_once(const LockSource& lease, const std::string& key, const std::function<void(Term)>& work,
                            const Options& options = {}, const std::stop_token& stop = {});

/// The keys that a Lease records as done, the newest first.
[[nodiscard]] LEASEHOLD_API std::vector<std::string> done_keys(const core::Record& lease);

/// The latest tick that a Lease records as done, if it has a schedule.
[[nodiscard]] LEASEHOLD_API std::optional<DoneTick> last_tick(const core::Record& lease);

/// Throws Error with Errc::invalid_options.
LEASEHOLD_API void validate(const Schedule& schedule);

/// One run of work that is neither a blocking function nor a coroutine. Cheap to copy, and safe from any thread.
///
/// Only the first report counts. If the last copy goes with none, the run was cut short: it counts as never started,
/// and this replica steps down.
class LEASEHOLD_API JobRun {
 public:
  /// For the library.
  explicit JobRun(std::shared_ptr<detail::RunState> state) : state_{std::move(state)} {}

  /// It ends with the run. Its guards hold back the next run, and the release.
  [[nodiscard]] Term term() const;
  /// Under a schedule, the tick that is run.
  [[nodiscard]] Tick tick() const;

  /// The work is complete, even if it had been told to stop.
  void succeed() const;
  /// `how` completes "the run of the tick failed: ", in the log.
  void fail(std::string how) const;

 private:
  std::shared_ptr<detail::RunState> state_;
};

/// Has `elector` call `start`, as one of its callbacks, whenever a run for `key` is to start. The elector's own run
/// ends once the key is done, or a run has failed here.
///
/// An elector takes one job or one schedule. Throws Error with Errc::invalid_options.
LEASEHOLD_API void attach_job(Elector& elector, const std::string& key, std::function<void(JobRun)> start);

/// The same for each tick, for as long as the elector runs.
LEASEHOLD_API void attach_schedule(Elector& elector, const Schedule& schedule, std::function<void(JobRun)> start);

}  // namespace leasehold
