#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/shard_options.hpp>
#include <leasehold/shards_control.hpp>
#include <leasehold/store_source.hpp>

#include <memory>
#include <string>

namespace leasehold {

namespace detail {
class Background;
}

/// Shards with threads of its own, for a program that has no Asio. It is a member for as long as it lives.
///
/// Callbacks run one at a time on a thread apart from the renewals, and may block. One that does keeps those of other
/// shards waiting, so wind slow work down under a guard. Stop callbacks and the log hook may block too. A term's stop
/// token is signalled from another thread, a moment after keep() has begun to refuse. A term that ends before its
/// on_started could run is told of by neither callback.
///
/// Signals, fork() and exit() are as for BackgroundElector.
class LEASEHOLD_API BackgroundShards final : public ShardsControl {
 public:
  /// Joins `group`, so a callback can run before this returns. Throws Error for bad settings.
  BackgroundShards(const StoreSource& store, const std::string& group, const ShardOptions& options,
                   ShardCallbacks callbacks = {});

  /// Stops, and waits for the hand-over and its threads. From one of those threads it only begins the stop.
  ~BackgroundShards();

  /// As BackgroundElector::wait().
  void wait() const;

 private:
  explicit BackgroundShards(std::shared_ptr<detail::Background> background);

  std::shared_ptr<detail::Background> background_;
};

}  // namespace leasehold
