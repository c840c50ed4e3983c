#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/shard_options.hpp>
#include <leasehold/shards_control.hpp>
#include <leasehold/store_source.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

namespace leasehold {

namespace detail {
class Background;
}

/// Shards with threads of its own, for a program that has no Asio. It is a member for as long as it lives.
///
/// Callbacks run one at a time on a thread apart from the renewals, and may block. One that does keeps those of other
/// shards waiting, so wind slow work down under a guard. A shard is not handed over before its on_stopped has returned,
/// for as long as some callback returns in each drain_timeout. Stop callbacks and the log hook may block too. A term
/// that ends before its on_started could run is told of by neither callback.
///
/// Signals, fork() and exit() are as for BackgroundElector.
class LEASEHOLD_API BackgroundShards final : public ShardsControl {
 public:
  /// Joins `group`, so a callback can run before this returns. Throws Error for bad settings.
  BackgroundShards(const StoreSource& store, const std::string& group, const ShardOptions& options,
                   ShardCallbacks callbacks = {});

  /// The same, with the arguments in the order that the other recipes have.
  BackgroundShards(const StoreSource& store, const std::string& group, ShardCallbacks callbacks,
                   const ShardOptions& options)
      : BackgroundShards{store, group, options, std::move(callbacks)} {}

  /// Stops, and waits for the hand-over and its threads. From one of those threads it only begins the stop.
  ~BackgroundShards();

  /// Blocks until there is a term on `shard` in which work may start. Empty once `stop` is requested or the run has
  /// ended. Throws Error for a shard past the count.
  [[nodiscard]] std::optional<Term> wait_for_term(Shard shard, const std::stop_token& stop = {}) const;

  /// The same, and empty after `timeout` of real time.
  [[nodiscard]] std::optional<Term> wait_for_term(Shard shard, std::chrono::nanoseconds timeout) const;

  /// Calls `work` on a thread of its own once in each term on each shard, the present ones included. Returns at once.
  ///
  /// `work` must return when the term's stop token is signalled. While the term is still valid it may first finish what
  /// it has begun: the hand-over waits. If it returns sooner the term goes on. If it throws, that is logged, and the
  /// shard is given up.
  void run_for_each(std::function<void(Shard, Term)> work);

  /// As BackgroundElector::wait().
  void wait() const;

 private:
  explicit BackgroundShards(std::shared_ptr<detail::Background> background);

  std::shared_ptr<detail::Background> background_;
};

}  // namespace leasehold
