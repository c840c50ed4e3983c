#pragma once

#include "common/event_printer.hpp"
#include "common/flags.hpp"
#include "common/inheritance.hpp"
#include "common/output.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include <csignal>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace leasehold::cli {

/// Runs electors and their like until SIGINT or SIGTERM, or until one of them fails, and then stops them all.
class Session {
 public:
  /// Whoever acts on the events must hear them, so it also stops if they cannot be delivered within `patience`.
  explicit Session(Output output, std::optional<std::chrono::nanoseconds> patience = std::nullopt)
      : events_{io_, output, patience, [this](const std::string& why) { fail(why + ", so it has stopped"); }} {}

  boost::asio::io_context& io() { return io_; }
  EventPrinter& events() { return events_; }

  /// `task` must outlive run().
  template <class Task>
  void start(Task& task) {
    ++running_;
    stops_.emplace_back([&task] { task.stop(); });
    task.async_run([this, &task](const boost::system::error_code& error) {
      if (error) {
        fail(task.diagnostic());
      }
      if (--running_ == 0) {
        signals_.cancel();
        events_.close();
      }
    });
  }

  void fail(const std::string& why) {
    failure_ = failure_.empty() ? why : failure_;
    stop();
  }

  Exit run() {
    signals_.async_wait([this](const boost::system::error_code&, int) { stop(); });
    events_.watch_reader();
    io_.run();
    block_stop_signals();
    if (!failure_.empty()) {
      complain(failure_);
    }
    const auto loss = events_.flush();
    if (loss) {
      complain(*loss);
    }
    return failure_.empty() && !loss ? Exit::done : Exit::failed;
  }

 private:
  void stop() {
    for (const auto& stop_one : std::exchange(stops_, {})) {
      stop_one();
    }
  }

  boost::asio::io_context io_{1};
  boost::asio::signal_set signals_{io_, SIGINT, SIGTERM};
  EventPrinter events_;
  std::vector<std::function<void()>> stops_;
  std::size_t running_ = 0;
  std::string failure_;
};

}  // namespace leasehold::cli
