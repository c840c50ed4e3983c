#pragma once

#include <leasehold/core/error.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/election_hooks.hpp>
#include <leasehold/elector_control.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/options.hpp>
#include <leasehold/runnable.hpp>

#include <concepts>
#include <memory>
#include <utility>

namespace leasehold {

/// Campaigns for one Lease on an Asio executor, and tells the application when it leads.
class LEASEHOLD_API Elector final : public Runnable<ElectorControl> {
 public:
  /// Sends nothing yet. Throws Error with Errc::invalid_options, or Errc::invalid_name for a candidate's identity.
  explicit Elector(std::unique_ptr<Lock> lock, Callbacks callbacks = {}, const Options& options = {});

  /// The same, for a Lock that is given by value.
  template <std::derived_from<Lock> SomeLock>
  explicit Elector(SomeLock lock, Callbacks callbacks = {}, const Options& options = {})
      : Elector{std::make_unique<SomeLock>(std::move(lock)), std::move(callbacks), options} {}

  /// Awaits a term other than `previous` in which work may start: the present one, or the next. Pass `{}` at first.
  ///
  /// It needs async_run() beside it. It completes, never inline, with the term, or with
  /// asio::error::operation_aborted if it is cancelled or the run ends. Cancelling it leaves the campaign alone.
  template <boost::asio::completion_token_for<void(boost::system::error_code, Term)> Token>
  auto async_next_term(const Term& previous, Token&& token) {
    return detail::async_next_term(driver(), 0, previous, std::forward<Token>(token));
  }

  /// Call it before async_run().
  void set_hooks(ElectionHooks hooks);
};

}  // namespace leasehold
