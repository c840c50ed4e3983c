#pragma once

#include <leasehold/lock_source.hpp>
#include <leasehold/store_source.hpp>

#include "background/election_thread.hpp"
#include "drivers/election_driver.hpp"
#include "support/job_thread.hpp"
#include "support/log_queue.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace leasehold::detail {

/// The threads that run a campaign for a program without Asio. The application's code never runs on the election's:
/// its callbacks have one, and so have its stop callbacks, its log hook and each piece of its work. Each keeps this
/// alive. Safe from any thread.
class Background : public std::enable_shared_from_this<Background> {
 public:
  struct Job {
    std::function<void()> code;
    /// Holds back the term's release until the job is done.
    std::shared_ptr<void> hold{};
    /// If the job throws.
    Driver::Aftermath aftermath = Driver::Aftermath::release;
  };

  using Time = std::chrono::steady_clock;

  Background(Logger logger, const Timings& timings);

  /// What the campaign and its store are to log with.
  [[nodiscard]] Logger logger();

  [[nodiscard]] std::unique_ptr<Lock> open(const LockSource& source);
  [[nodiscard]] std::shared_ptr<Store> open(const StoreSource& source);
  void adopt(std::shared_ptr<ElectionDriver> driver);
  /// For another kind, which must itself keep stop callbacks off the election's thread.
  void adopt_other(std::shared_ptr<Driver> driver) { driver_ = std::move(driver); }
  void start();

  /// `Kind` must be what was adopted, or a base of it.
  template <class Kind = ElectionDriver>
  [[nodiscard]] Kind& driver() const {
    return static_cast<Kind&>(*driver_);
  }

  /// That of the election's thread, which runs in real time.
  [[nodiscard]] Executor executor() { return io_.get_executor(); }
  /// Runs `body` on a thread that wait() waits for, though nobody joins it. Throws std::system_error.
  void add_detached_thread(std::function<void()> body);

  /// Queues the job, unless it is empty, and has each wait look at its condition again.
  void dispatch(Job job);
  /// Runs it on this thread. If it throws, the run ends.
  void attempt(const Job& job);
  /// An ElectionDriver::StopSignal, which runs the term's stop callbacks on a thread apart.
  void signal_stop(const std::shared_ptr<TermState>& term);
  /// Does nothing once the run is over.
  void add_thread(std::function<void()> body);

  /// Returns when `condition` holds, the run is over, `stop` is requested or `timeout` has passed.
  void wait_until(const std::function<bool()>& condition, const std::stop_token& stop,
                  std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max());
  /// As BackgroundElector::wait().
  void wait();
  /// As ~BackgroundElector().
  void shut_down();

  /// For exit(), after a stop has begun: ends the election by `deadline`, with or without a release.
  void halt(Time::time_point deadline);

 private:
  /// Jobs that may wait behind a blocked callback. Past that, a change of leader replaces the one before it.
  static constexpr std::size_t most_queued = 64;

  std::thread start_thread(std::function<void()> body);
  void warn(LogLevel level, const std::string& message);
  void run_election();
  void run_callbacks();
  void on_finish(const Driver::Outcome& outcome);
  void await_threads();

  const Logger logger_;
  /// How long the election waits for stop callbacks, so that those which do not block keep their place in its order.
  const core::Duration stop_callback_patience_;
  LogQueue log_queue_;
  JobThread stop_thread_;
  std::atomic<bool> started_ = false;
  /// It may own the context that its Lock runs on, so it outlives the campaign.
  std::shared_ptr<const void> source_;
  boost::asio::io_context io_{1};
  /// A Lock may run elsewhere, as a Sandbox's does.
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{io_.get_executor()};
  std::shared_ptr<Driver> driver_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> jobs_;
  std::vector<std::thread> threads_;
  std::shared_ptr<ElectionThread> election_thread_;
  /// Set in a forked child and at exit(), where destroying anything could hang or crash.
  std::shared_ptr<Background> kept_for_ever_;
  std::atomic<std::size_t> running_threads_ = 0;
  bool election_ended_ = false;
  bool finished_ = false;
  bool muted_ = false;
  std::exception_ptr failure_;
};

}  // namespace leasehold::detail
