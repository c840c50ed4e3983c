#pragma once

#include "common/flags.hpp"
#include "common/output.hpp"
#include "support/job_thread.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace leasehold::cli {

/// Prints events on standard output, in order and with no gaps, and never waits for the reader. Use it on the thread
/// that runs `io`.
class EventPrinter {
 public:
  /// Called once, with the reason why events cannot be delivered.
  using FailureHandler = std::function<void(const std::string& why)>;

  /// With a `patience`, it is a failure too if an event has waited for so long.
  EventPrinter(boost::asio::io_context& io, Output output, std::optional<std::chrono::nanoseconds> patience,
               FailureHandler on_failure);

  /// Fails as soon as the reader goes away, and not only at the next event.
  void watch_reader();

  /// One line: `event` with monotonic_ns added, or the time of day and `sentence`.
  void print(Json event, const std::string& sentence);

  /// Leaves no work on the context.
  void close();

  /// Gives the reader a last chance. Returns what to say if any event was not delivered.
  std::optional<std::string> flush();

 private:
  struct Progress {
    std::atomic<std::size_t> delivered = 0;
    /// The errno of the write that failed. None follows it.
    std::atomic<int> error = 0;
  };

  void check();
  void fail(const std::string& why);

  Output output_;
  std::optional<std::chrono::nanoseconds> patience_;
  FailureHandler on_failure_;
  boost::asio::steady_timer next_check_;
  boost::asio::posix::stream_descriptor hang_up_;
  detail::JobThread writer_;
  std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
  std::size_t printed_ = 0;
  bool checking_ = false;
  bool overflowed_ = false;
  bool closed_ = false;
};

}  // namespace leasehold::cli
