#pragma once

#include <leasehold/core/error.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/detail/run.hpp>
#include <leasehold/elector_control.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/options.hpp>

#include <concepts>
#include <memory>
#include <utility>

namespace leasehold {

/// Campaigns for one Lease on an Asio executor, and tells the application when it leads.
///
/// Every member is safe from any thread and from a callback. Callbacks run on the Lock's executor and must not block.
/// Like any Asio object, it must not outlive its execution context.
class LEASEHOLD_API Elector final : public ElectorControl {
 public:
  /// Sends nothing yet. Throws Error with Errc::invalid_options, or Errc::invalid_name for a candidate's identity.
  explicit Elector(std::unique_ptr<Lock> lock, Callbacks callbacks = {}, const Options& options = {});

  template <std::derived_from<Lock> SomeLock>
  explicit Elector(SomeLock lock, Callbacks callbacks = {}, const Options& options = {})
      : Elector{std::make_unique<SomeLock>(std::move(lock)), std::move(callbacks), options} {}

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
    return detail::async_run(runnable(), std::forward<Token>(token));
  }

  /// Awaits a term other than `previous` in which work may start: the present one, or the next. Pass `{}` at first.
  ///
  /// It needs async_run() beside it. It completes, never inline, with the term, or with
  /// asio::error::operation_aborted if it is cancelled or the run ends. Cancelling it leaves the campaign alone.
  template <boost::asio::completion_token_for<void(boost::system::error_code, Term)> Token>
  auto async_next_term(const Term& previous, Token&& token) {
    return boost::asio::async_initiate<Token, void(boost::system::error_code, Term)>(
        [running = driver(), previous](auto handler) { await_term(running, previous, std::move(handler)); }, token);
  }

  /// The Lock's.
  [[nodiscard]] boost::asio::any_io_executor get_executor() const;

 private:
  [[nodiscard]] std::shared_ptr<detail::Driver> runnable() const;
  static void await_term(const std::shared_ptr<detail::ElectionDriver>& driver, const Term& previous,
                         boost::asio::any_completion_handler<void(boost::system::error_code, Term)> handler);
};

}  // namespace leasehold
