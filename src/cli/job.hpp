#pragma once

#include <leasehold/term.hpp>

#include "file.hpp"
#include "flags.hpp"
#include "guard.hpp"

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
  /// Starts the guard. Throws std::system_error.
  Job(boost::asio::io_context& io, const RunFlags& flags, const Term& term, Term::Guard keeping);

  /// Call once it is shared.
  void keep_guard_informed();

  /// The term is ending by choice, so the command gets its grace period.
  void stop(int signal);
  /// The term is over.
  void abort();
  void forward(int signal);

  /// Call for each child that is reaped.
  void reaped(pid_t child);

  /// Whether every process is gone. `has_children` is about this process.
  bool is_over(bool has_children);

  /// How it ended. Empty if the guard died without saying.
  [[nodiscard]] const std::optional<Report>& outcome() const { return outcome_; }

 private:
  void send_deadline() const;
  void send(const Order& order) const;
  void order_stop(int signal, std::chrono::nanoseconds grace);

  Term term_;
  Term::Guard keeping_;
  std::chrono::nanoseconds grace_;
  /// Half of the time between the end of a term and the earliest start of another's.
  std::chrono::nanoseconds margin_;
  boost::asio::steady_timer news_;
  boost::asio::steady_timer backstop_;
  std::optional<File> socket_;
  pid_t guard_ = 0;
  pid_t group_ = 0;
  std::optional<Report> outcome_;
};

}  // namespace leasehold::cli
