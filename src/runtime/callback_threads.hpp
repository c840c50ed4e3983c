#pragma once

#include <leasehold/core/time.hpp>

#include "runtime/callback_relay.hpp"
#include "support/this_process.hpp"

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <stop_token>
#include <vector>

namespace leasehold::detail {

/// Runs callbacks one at a time on a thread, and signals stop tokens on others. Safe from any thread.
///
/// Signalling a token runs its stop callbacks, which may block. So while tokens wait, one thread is always spare, and
/// there are as many more as there are stop callbacks that block.
class CallbackThreads final : public CallbackRelay {
 public:
  struct Host {
    /// The thread must keep this alive. Throws std::system_error.
    std::function<void(std::function<void()>)> start_thread;
    std::function<void(const Call&)> make_call;
    std::function<void()> on_news;
  };

  CallbackThreads(Host host, core::Duration retry_period);

  void dispatch(Call call) override;
  void announce_news() override { host_.on_news(); }
  void signal_stop(const std::shared_ptr<TermState>& term) override;
  void await_signals() override;

  /// Makes the calls on this thread, until none is left after close().
  void serve_calls();
  void close();

 private:
  using Time = std::chrono::steady_clock;

  /// Calls that may wait behind a blocked one. Past that, news replaces the last news of the same subject.
  static constexpr std::size_t most_queued = 64;

  struct Signal {
    std::shared_ptr<TermState> term;
    std::shared_ptr<void> hold;
  };

  void keep_a_thread_spare();
  void serve_signals();

  const Host host_;
  const ProcessTag home_ = this_process();
  /// How long the driver may wait for stop callbacks, in all, in eight times that long.
  const core::Duration patience_;

  std::mutex mutex_;
  std::condition_variable calls_changed_;
  std::deque<Call> calls_;
  bool closed_ = false;

  std::condition_variable signals_changed_;
  std::deque<Signal> signals_;
  /// Since the last await_signals().
  std::vector<std::stop_token> signalled_;
  std::size_t spare_threads_ = 0;
  std::size_t busy_threads_ = 0;
  core::Duration patience_left_{};
  Time::time_point patience_renewed_at_;
};

}  // namespace leasehold::detail
