#pragma once

#include "flags.hpp"
#include "output.hpp"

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
  boost::asio::io_context& io() { return io_; }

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
      }
    });
  }

  void fail(const std::string& why) {
    failure_ = failure_.empty() ? why : failure_;
    stop();
  }

  /// Whoever acts on the events can no longer hear them, so nothing must go on in their name.
  void check_printed(bool printed) {
    if (!printed) {
      fail("standard output is closed or full, so it has stopped");
    }
  }

  Exit run() {
    signals_.async_wait([this](const boost::system::error_code&, int) { stop(); });
    io_.run();
    if (!failure_.empty()) {
      complain(failure_);
    }
    return failure_.empty() ? Exit::done : Exit::failed;
  }

 private:
  void stop() {
    for (const auto& stop_one : std::exchange(stops_, {})) {
      stop_one();
    }
  }

  boost::asio::io_context io_{1};
  boost::asio::signal_set signals_{io_, SIGINT, SIGTERM};
  std::vector<std::function<void()>> stops_;
  std::size_t running_ = 0;
  std::string failure_;
};

}  // namespace leasehold::cli
