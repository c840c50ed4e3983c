#pragma once

#include <leasehold/term.hpp>

#include "common/electors.hpp"
#include "common/flags.hpp"
#include "run/guard_process.hpp"
#include "run/signal_queue.hpp"
#include "support/descriptor.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <optional>

namespace leasehold::cli {

/// One run of the command under one term: leasehold's side of the guard. It holds back the release while it lives.
class Job : public std::enable_shared_from_this<Job> {
 public:
  /// Starts the guard. Throws std::runtime_error.
  Job(boost::asio::io_context& io, const RunFlags& flags, const Term& term, const TermPlace& place,
      Term::Guard keeping);

  /// Call once it is shared.
  void keep_guard_informed();

  /// The term is ending by choice, so the command gets its grace period.
  void stop(ReceivedSignal signal);
  /// The term is over.
  void abort();
  void forward(ReceivedSignal signal);

  /// Whether the command has started, and has neither ended nor been told to.
  [[nodiscard]] bool is_at_work() const { return group_ != 0 && !told_to_stop_ && !early_exit_ && !outcome_; }

  /// Reads what the guard has said.
  void take_reports();

  /// Call for each child that is reaped.
  void reaped(pid_t child);

  /// Call for each child that a signal has stopped.
  void child_stopped(pid_t child) const;

  /// Whether every process is gone. `has_children` is about this process.
  bool is_over(bool has_children);

  /// How it ended. Empty if the guard died without saying.
  [[nodiscard]] const std::optional<Report>& outcome() const { return outcome_; }

  /// How the command ended, if it did so by itself and left processes behind.
  [[nodiscard]] const std::optional<Report>& early_exit() const { return early_exit_; }

 private:
  void send_deadline() const;
  void send(const Order& order) const;
  void order_stop(const Order& order);

  Term term_;
  Term::Guard keeping_;
  int stop_signal_;
  std::chrono::nanoseconds grace_;
  /// Half of the time between the end of a term and the earliest start of another's.
  std::chrono::nanoseconds margin_;
  boost::asio::steady_timer news_;
  boost::asio::steady_timer backstop_;
  detail::Descriptor socket_;
  /// How long the guard has left our orders unanswered. Time in which we were frozen ourselves does not count.
  std::chrono::nanoseconds silence_{};
  std::chrono::nanoseconds longest_silence_;
  pid_t guard_ = 0;
  pid_t group_ = 0;
  bool told_to_stop_ = false;
  std::optional<Report> early_exit_;
  std::optional<Report> outcome_;
};

}  // namespace leasehold::cli
