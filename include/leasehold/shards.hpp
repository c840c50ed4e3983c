#pragma once

#include <leasehold/coroutine.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/runnable.hpp>
#include <leasehold/shard_options.hpp>
#include <leasehold/shards_control.hpp>
#include <leasehold/store.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

/// One member of a group that shares out N shards, so that each has at most one owner. It runs on its Store's executor.
class LEASEHOLD_API Shards final : public Runnable<ShardsControl> {
 public:
  /// Makes the coroutine of one term on one shard.
  using Work = std::function<boost::asio::awaitable<void>(Shard, Term)>;

  /// `group` names the group's Lease, and has up to 63 characters. Sends nothing yet. Throws Error with
  /// Errc::invalid_options or Errc::invalid_name.
  Shards(std::shared_ptr<Store> store, const std::string& group, const ShardOptions& options,
         ShardCallbacks callbacks = {});

  /// The same, with the arguments in the order that the other recipes have.
  Shards(std::shared_ptr<Store> store, const std::string& group, ShardCallbacks callbacks, const ShardOptions& options)
      : Shards{std::move(store), group, options, std::move(callbacks)} {}

  /// Runs `work` once in each term on each shard, the present ones included, each on a strand of `executor`. Returns at
  /// once.
  ///
  /// The shard is not handed over before the work has ended, which `on_stop` decides as for async_while_leading(). If
  /// it returns sooner the term goes on. If it throws, that is logged, and the shard is given up.
  void run_for_each(const boost::asio::any_io_executor& executor, Work work, OnStop on_stop = OnStop::finish);

  /// Awaits a term on `shard` other than `previous`, as Elector::async_next_term() does. Pass `{}` at first. Throws
  /// Error for a shard past the count.
  template <boost::asio::completion_token_for<void(boost::system::error_code, Term)> Token>
  auto async_next_term(Shard shard, const Term& previous, Token&& token) {
    return detail::async_next_term(driver(), existing(shard), previous, std::forward<Token>(token));
  }
};

}  // namespace leasehold
