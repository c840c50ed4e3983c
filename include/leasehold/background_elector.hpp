#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/elector_control.hpp>
#include <leasehold/lock_source.hpp>
#include <leasehold/options.hpp>
#include <leasehold/schedule.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

namespace leasehold {

namespace detail {
class Background;
}

/// An elector with threads of its own, for a program that has no Asio. It campaigns for as long as it lives.
///
/// Callbacks run one at a time on a thread apart from the renewals, and may block. The Lease is not released while
/// on_started_leading or on_stopped_leading is running. Stop callbacks and the log hook may block too.
/// A term that ends while an earlier callback still blocks is told of by neither. Every member is safe from any thread.
///
/// Its threads block all signals but faults. A child process inherits that, and would ignore SIGTERM: start it with
/// POSIX_SPAWN_SETSIGMASK. In a forked child it does nothing and never leads. exit() stops it, and waits up to a second
/// for the drain and the release.
class LEASEHOLD_API BackgroundElector final : public ElectorControl {
 public:
  /// Starts the campaign, so a callback can run before this returns. Throws Error for bad settings.
  explicit BackgroundElector(const LockSource& lease, Callbacks callbacks = {}, const Options& options = {});

  /// Stops, and waits for the drain, the release and its threads. From one of those threads it only begins the stop,
  /// and no further callback starts; if on_stopped_leading is thus left out, the Lease is left to expire.
  ~BackgroundElector();

  /// Blocks until there is a term in which work may start, whether or not on_started_leading has run yet. Empty once
  /// `stop` is requested, even while leading, or the run has ended.
  [[nodiscard]] std::optional<Term> wait_for_term(const std::stop_token& stop = {}) const;

  /// The same, and empty after `timeout` of real time.
  [[nodiscard]] std::optional<Term> wait_for_term(std::chrono::nanoseconds timeout) const;

  /// Calls `work` on a thread of its own once in each term, the present one included. Returns at once.
  ///
  /// `work` must return when the term's stop token is signalled: the release waits for it. If it returns sooner the
  /// term goes on, and if it throws the run ends.
  void run_while_leading(std::function<void(Term)> work);

  /// Calls `work` on a thread of its own for each tick that no replica has done, while this one leads. Returns at once.
  ///
  /// Runs never overlap. `work` must return when its term's stop token is signalled, and then the tick is left to the
  /// next leader. If it throws, that is logged and the tick counts as done. An elector takes one schedule. Throws Error
  /// with Errc::invalid_options.
  void run_every(const Schedule& schedule, std::function<void(Tick, Term)> work);

  /// Blocks until the run is over and its callbacks and work have returned. It does not begin a stop.
  ///
  /// Rethrows what a callback or the work threw, and throws Error if the run ended in one. From one of the
  /// elector's own threads, where it could never return, it throws std::system_error.
  void wait() const;

 private:
  explicit BackgroundElector(std::shared_ptr<detail::Background> background);

  std::shared_ptr<detail::Background> background_;
};

}  // namespace leasehold
