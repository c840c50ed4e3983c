#pragma once

#include <leasehold/core/error.hpp>
#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/options.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/system/error_code.hpp>

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

namespace detail {
class Campaign;
}

/// Campaigns for one Lease, and tells the application when it leads.
///
/// Every member is safe from any thread and from a callback. Callbacks run on the Lock's executor and must not block.
/// Like any Asio object, it must not outlive its execution context.
class LEASEHOLD_API Elector {
 public:
  /// Sends nothing yet. Throws Error with Errc::invalid_options, or Errc::invalid_name for a candidate's identity.
  Elector(std::unique_ptr<Lock> lock, Callbacks callbacks, Options options = {});

  template <std::derived_from<Lock> SomeLock>
  Elector(SomeLock lock, Callbacks callbacks, Options options = {})
      : Elector{std::make_unique<SomeLock>(std::move(lock)), std::move(callbacks), std::move(options)} {}

  Elector(const Elector&) = delete;
  Elector& operator=(const Elector&) = delete;

  /// Ends any term at once, with no release and no on_stopped_leading, and aborts the run.
  ///
  /// If a callback is running on another thread, it waits for that. None starts afterwards.
  ~Elector();

  /// Campaigns until stopped. Trouble with the server is logged and retried. An elector runs once.
  ///
  /// Cancelling it, with any type, is as graceful as stop(). It completes, never inline, with
  /// - no error after stop(), once the Lease is released or given up on;
  /// - asio::error::operation_aborted after cancellation or destruction;
  /// - Errc::callback_failed if a callback threw. The term ends at once, the run winds up as for stop(), and just
  ///   before the completion the exception leaves the execution context's run(), as that of any handler does;
  /// - Errc::leadership_lost (see AfterLoss), Errc::unsupported_server or Errc::already_run.
  template <boost::asio::completion_token_for<void(boost::system::error_code)> Token>
  auto async_run(Token&& token) {
    return boost::asio::async_initiate<Token, void(boost::system::error_code)>(
        [campaign = campaign_](auto handler) { start(campaign, std::move(handler)); }, token);
  }

  /// Begins to leave: drains the work, ends the term and releases the Lease. Returns at once.
  void stop();

  /// Drains and releases as stop() does, but campaigns on. Returns at once, and does nothing outside a term.
  ///
  /// The others leave the Lease to `heir`, if that is given, for a retry period, and this replica leaves it to them
  /// for two. In a coordinated election the server chooses again. Throws Error with Errc::invalid_options.
  void step_down(std::string heir = {});

  /// Replaces Options::priority. Returns at once. Throws Error with Errc::invalid_options.
  void set_priority(std::int32_t priority);

  /// The sentence that goes with the error that the run ended in, or empty.
  [[nodiscard]] std::string diagnostic() const;

  [[nodiscard]] const std::string& identity() const;
  [[nodiscard]] boost::asio::any_io_executor get_executor() const;

 private:
  static void start(const std::shared_ptr<detail::Campaign>& campaign,
                    boost::asio::any_completion_handler<void(boost::system::error_code)> handler);

  std::shared_ptr<detail::Campaign> campaign_;
};

}  // namespace leasehold
