#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/detail/run.hpp>
#include <leasehold/shard_options.hpp>
#include <leasehold/shards_control.hpp>
#include <leasehold/store.hpp>

#include <memory>
#include <string>
#include <utility>

namespace leasehold {

/// One member of a group that shares out N shards, so that each has at most one owner. It runs on its Store's executor.
///
/// Threads, lifetime and errors are as for Elector: callbacks must not block.
class LEASEHOLD_API Shards final : public ShardsControl {
 public:
  /// `group` names the group's Lease, and has up to 63 characters. Sends nothing yet. Throws Error with
  /// Errc::invalid_options or Errc::invalid_name.
  Shards(std::shared_ptr<Store> store, const std::string& group, const ShardOptions& options,
         ShardCallbacks callbacks = {});

  /// Ends every term at once, with no hand-over and no on_stopped, and aborts the run.
  ~Shards();

  /// Takes part until stopped or cancelled, and completes as Elector::async_run() does.
  template <boost::asio::completion_token_for<void(boost::system::error_code)> Token>
  auto async_run(Token&& token) {
    return detail::async_run(runnable(), std::forward<Token>(token));
  }

  /// The Store's.
  [[nodiscard]] boost::asio::any_io_executor get_executor() const;

 private:
  [[nodiscard]] std::shared_ptr<detail::Driver> runnable() const;
};

}  // namespace leasehold
