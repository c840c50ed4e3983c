#pragma once

#include <leasehold/lock_source.hpp>

#include "campaign.hpp"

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

/// The threads that run a campaign for a program without Asio: one for the election, one for the callbacks, and
/// one for each piece of work. Each keeps this alive. Safe from any thread.
class Background : public std::enable_shared_from_this<Background> {
 public:
  struct Job {
    std::function<void()> code;
    /// Holds back the term's release until the job is done.
    std::shared_ptr<void> hold{};
    /// If the job throws.
    Campaign::Aftermath aftermath = Campaign::Aftermath::release;
  };

  explicit Background(Logger logger) : logger_{std::move(logger)} {}

  [[nodiscard]] std::unique_ptr<Lock> open(const LockSource& source);
  void adopt(std::shared_ptr<Campaign> campaign) { campaign_ = std::move(campaign); }
  void start();
  [[nodiscard]] Campaign& campaign() const { return *campaign_; }

  /// Queues the job, unless it is empty, and has each wait look at its condition again.
  void dispatch(Job job);
  /// Runs it on this thread. If it throws, the run ends.
  void attempt(const Job& job);
  /// Does nothing once the run is over.
  void add_thread(std::function<void()> body);

  /// Returns when `condition` holds, the run is over, `stop` is requested or `timeout` has passed.
  void wait_until(const std::function<bool()>& condition, const std::stop_token& stop,
                  std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max());
  /// As BackgroundElector::wait().
  void wait();
  /// As ~BackgroundElector().
  void shut_down();

 private:
  /// Jobs that may wait behind a blocked callback. Past that, a change of leader replaces the one before it.
  static constexpr std::size_t most_queued = 64;

  void run_election();
  void run_callbacks();
  void on_finish(const Runner::Outcome& outcome);
  void await_threads();

  const Logger logger_;
  /// It may own the context that its Lock runs on, so it outlives the campaign.
  LockSource source_;
  boost::asio::io_context io_{1};
  /// A Lock may run elsewhere, as a Sandbox's does.
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{io_.get_executor()};
  std::shared_ptr<Campaign> campaign_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> jobs_;
  std::vector<std::thread> threads_;
  std::size_t running_threads_ = 0;
  bool finished_ = false;
  bool muted_ = false;
  std::exception_ptr failure_;
};

}  // namespace leasehold::detail
