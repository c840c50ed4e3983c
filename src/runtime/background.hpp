#pragma once

#include <leasehold/core/settings.hpp>
#include <leasehold/lock_source.hpp>
#include <leasehold/store.hpp>
#include <leasehold/store_source.hpp>

#include "runtime/callback_threads.hpp"
#include "runtime/driver.hpp"
#include "runtime/election_thread.hpp"
#include "support/log_queue.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <chrono>
#include <condition_variable>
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
  using Time = std::chrono::steady_clock;

  /// Where callbacks, stop callbacks and the log hook run. Those on the executor must not block.
  enum class Calls : std::uint8_t { on_threads, on_executor };

  Background(Logger logger, const Timings& timings, Calls calls = Calls::on_threads);

  /// What the campaign and its store are to log with.
  [[nodiscard]] Logger logger();

  [[nodiscard]] std::unique_ptr<Lock> open(const LockSource& source);
  [[nodiscard]] std::shared_ptr<Store> open(const StoreSource& source);
  void adopt(std::shared_ptr<Driver> driver);
  /// `on_over` is called on the executor, once the run has ended.
  void start(std::function<void(const Driver::Outcome&)> on_over = {});

  /// It shares the ownership of this, since it must not outlive its execution context.
  [[nodiscard]] std::shared_ptr<Driver> driver() { return {shared_from_this(), driver_.get()}; }

  /// Makes it on this thread. If it throws, the run ends.
  void attempt(const Call& call);
  /// Does nothing once the run is over.
  void add_thread(std::function<void()> body);
  /// The same, for one of many: nothing of it is kept once it has ended. Throws std::system_error.
  void add_passing_thread(std::function<void()> body);

  /// Returns when `condition` holds, the run is over, `stop` is requested or `timeout` has passed. The result
  /// is true if the condition holds and no stop is requested.
  bool wait_until(const std::function<bool()>& condition, const std::stop_token& stop,
                  std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max());
  /// The same, for Driver::next_term().
  std::optional<Term> wait_for_term(TermKey key, const Term& previous, const std::stop_token& stop,
                                    std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max());
  /// As BackgroundElector::wait().
  void wait();
  /// As ~BackgroundElector().
  void shut_down();

  /// For exit(), after a stop has begun: ends the election by `deadline`, with or without a release.
  void halt(Time::time_point deadline);

 private:
  /// Apart, so that a thread can say that it has ended after it has let go of this.
  struct Waits {
    std::mutex mutex;
    std::condition_variable_any changed;
    std::atomic<std::size_t> running_threads = 0;
  };

  std::thread start_thread(std::function<void()> body);
  void warn(LogLevel level, const std::string& message);
  void run_election();
  void make_call(const Call& call);
  void on_finish(const Driver::Outcome& outcome);
  void await_threads();

  const Logger logger_;
  const Calls calls_;
  LogQueue log_queue_;
  CallbackThreads callbacks_;
  std::atomic<bool> started_ = false;
  /// It may own the context that its Lock runs on, so it outlives the campaign.
  std::shared_ptr<const void> source_;
  boost::asio::io_context io_{1};
  /// A Lock may run elsewhere, as a Sandbox's does.
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{io_.get_executor()};
  std::shared_ptr<Driver> driver_;

  const std::shared_ptr<Waits> waits_ = std::make_shared<Waits>();
  std::mutex& mutex_ = waits_->mutex;
  std::condition_variable_any& changed_ = waits_->changed;
  std::vector<std::thread> threads_;
  std::shared_ptr<ElectionThread> election_thread_;
  /// Set in a forked child and at exit(), where destroying anything could hang or crash.
  std::shared_ptr<Background> kept_for_ever_;
  bool election_ended_ = false;
  bool finished_ = false;
  bool muted_ = false;
  std::exception_ptr failure_;
};

}  // namespace leasehold::detail
