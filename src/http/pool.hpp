#pragma once

#include "http/connection_plan.hpp"
#include "http/dialer.hpp"
#include "http/reply_parser.hpp"
#include "http/stream.hpp"
#include "support/async.hpp"

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

namespace leasehold::detail::http {

/// The connections to one server, which it dials, lends and closes as a ConnectionPlan decides.
class Pool {
 public:
  using Id = ConnectionPlan::Id;

  /// A connection on loan.
  struct Loan {
    Id id = 0;
    std::unique_ptr<Stream> stream{};
  };

  /// One of these is called once, perhaps inline.
  struct Borrower {
    std::function<void(Loan)> on_loan{};
    /// With no failure, its sender has repeated the request.
    std::function<void(std::optional<core::Failure>)> on_refusal{};
  };

  Pool(Executor executor, Dialer& dialer) : executor_{std::move(executor)}, dialer_{dialer} {}

  /// Connections that nobody uses are work for the executor, so they are kept only while the result lives.
  Operation keep_ready();

  Operation borrow(const Request& request, Borrower borrower);

  // Each loan ends in one of these. Whoever waits is served later, so that the reply's handler may ask first.

  /// `reply` is whole.
  void give_back(Loan loan, const ReplyParser& reply, unsigned status);
  /// Nobody needs the rest of the reply.
  void abandon(Loan loan, std::unique_ptr<ReplyParser> reply);
  /// The connection is spoilt, or its borrower keeps it.
  void write_off(Id connection);

  /// Retires all connections, idle or busy, as when the certificates have changed.
  void renew();

 private:
  /// A dial, or a connection that is not on loan.
  struct Held {
    Operation dial{};
    std::unique_ptr<Stream> stream{};
    std::unique_ptr<ReplyParser> unwanted_reply{};
  };

  /// Gives the plan an input, and carries out what it then decides.
  void run(const std::function<void(ConnectionPlan::Step&)>& input = {});
  void run_soon();
  void set_alarm(core::Instant moment);

  void perform(const ConnectionPlan::Grant& grant);
  void perform(const ConnectionPlan::Dial& dial);
  void perform(const ConnectionPlan::Close& close) { held_.erase(close.connection); }
  void perform(const ConnectionPlan::Refuse& refuse);

  void hold(Loan loan, std::unique_ptr<ReplyParser> unwanted_reply = nullptr);
  void on_bytes(Id connection, std::string_view bytes);
  void on_closed(Id connection);

  Executor executor_;
  Dialer& dialer_;
  ConnectionPlan plan_;
  std::map<Id, Held> held_;
  std::map<Id, Borrower> borrowers_;
  std::deque<ConnectionPlan::Output> to_do_;
  bool performing_ = false;
  core::Failure dial_failure_;
  Operation alarm_;
  core::Instant alarm_at_ = core::never;
  std::size_t keepers_ = 0;
};

}  // namespace leasehold::detail::http
