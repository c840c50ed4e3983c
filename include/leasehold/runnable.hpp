#pragma once

#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/run_control.hpp>
#include <leasehold/term.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/system/error_code.hpp>

#include <cstdint>
#include <memory>
#include <utility>

namespace leasehold {

namespace detail {

using RunSignature = void(boost::system::error_code);
using TermSignature = void(boost::system::error_code, Term);

LEASEHOLD_API void start_run(const std::shared_ptr<Driver>& driver,
                             boost::asio::any_completion_handler<RunSignature> handler);
LEASEHOLD_API void start_next_term(const std::shared_ptr<Driver>& driver, std::uint32_t key, const Term& previous,
                                   boost::asio::any_completion_handler<TermSignature> handler);
LEASEHOLD_API boost::asio::any_io_executor executor_of(const Driver& driver);
LEASEHOLD_API void abandon(Driver& driver);

template <class Token>
auto async_next_term(std::shared_ptr<Driver> driver, std::uint32_t key, const Term& previous, Token&& token) {
  return boost::asio::async_initiate<Token, TermSignature>(
      [driver = std::move(driver), key, previous](auto handler) {
        start_next_term(driver, key, previous, std::move(handler));
      },
      token);
}

}  // namespace detail

/// What every recipe on Asio has, beside the members of `Control`.
///
/// Its constructor sends nothing. Callbacks run on its executor and must not block. Like any Asio object, it must not
/// outlive its execution context.
///
/// Destroying it ends any term at once, with no release and no callback, and aborts the run. If a callback is running
/// on another thread, the destructor waits for that. None starts afterwards.
template <class Control = RunControl>
class LEASEHOLD_API Runnable : public Control {
 public:
  /// Runs until stopped. Trouble with the server is logged and retried. An object runs once.
  ///
  /// Cancelling it, with any type, is as graceful as stop(). It completes, never inline, with
  /// - no error after stop(), once any Lease is released or given up on;
  /// - asio::error::operation_aborted after cancellation or destruction;
  /// - Errc::callback_failed if a callback threw. Any term ends at once, the run winds up as for stop(), and just
  ///   before the completion the exception leaves the execution context's run(), as that of any handler does;
  /// - Errc::leadership_lost (see AfterLoss), Errc::unsupported_server or Errc::already_run.
  template <boost::asio::completion_token_for<void(boost::system::error_code)> Token>
  auto async_run(Token&& token) {
    return boost::asio::async_initiate<Token, detail::RunSignature>(
        [driver = this->driver()](auto handler) { detail::start_run(driver, std::move(handler)); }, token);
  }

  /// The strand of its store.
  [[nodiscard]] boost::asio::any_io_executor get_executor() const { return detail::executor_of(*this->driver()); }

 protected:
  explicit Runnable(std::shared_ptr<detail::Driver> driver) : Control{std::move(driver)} {}
  ~Runnable() { detail::abandon(*this->driver()); }  // NOLINT(bugprone-exception-escape): only if memory runs out.
};

}  // namespace leasehold
