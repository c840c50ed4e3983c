#include "runtime/callback_threads.hpp"

#include "runtime/term_state.hpp"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

namespace leasehold::detail {

CallbackThreads::CallbackThreads(Host host, core::Duration retry_period)
    : host_{std::move(host)}, patience_{std::min<core::Duration>(std::chrono::milliseconds{100}, retry_period / 8)} {}

void CallbackThreads::dispatch(Call call) {
  const std::scoped_lock lock{mutex_};
  if (call.news_of != nullptr && calls_.size() >= most_queued) {
    const auto outdated = std::ranges::find(calls_.rbegin(), calls_.rend(), call.news_of, &Call::news_of);
    if (outdated != calls_.rend()) {
      calls_.erase(std::next(outdated).base());
    }
  }
  calls_.push_back(std::move(call));
  calls_changed_.notify_one();
}

void CallbackThreads::serve_calls() {
  // A callback that forks returns in the child too.
  while (home_ == this_process()) {
    std::unique_lock lock{mutex_};
    calls_changed_.wait(lock, [this] { return closed_ || !calls_.empty(); });
    if (calls_.empty()) {
      return;
    }
    const Call call = std::move(calls_.front());
    calls_.pop_front();
    lock.unlock();
    host_.make_call(call);
  }
}

void CallbackThreads::close() {
  const std::scoped_lock lock{mutex_};
  closed_ = true;
  calls_changed_.notify_one();
}

void CallbackThreads::signal_stop(const std::shared_ptr<TermState>& term) {
  if (term->stop_token().stop_requested()) {
    return;
  }
  Signal signal{term, term->hold()};
  std::unique_lock lock{mutex_};
  signals_.push_back(std::move(signal));
  signalled_.push_back(term->stop_token());
  keep_a_thread_spare();
  if (spare_threads_ + busy_threads_ == 0) {
    // The work must hear of the stop, even at the price of holding the driver up.
    signal = std::move(signals_.back());
    signals_.pop_back();
    lock.unlock();
    term->signal_stop();
  }
}

void CallbackThreads::keep_a_thread_spare() try {
  if (spare_threads_ == 0 && !signals_.empty()) {
    host_.start_thread([this] { serve_signals(); });
    ++spare_threads_;
  }
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that there are will have to do.
}

void CallbackThreads::serve_signals() {
  std::unique_lock lock{mutex_};
  while (!signals_.empty()) {
    Signal signal = std::move(signals_.front());
    signals_.pop_front();
    --spare_threads_;
    ++busy_threads_;
    keep_a_thread_spare();
    if (spare_threads_ == 0) {
      signals_changed_.notify_all();
    }
    lock.unlock();
    std::exchange(signal, {}).term->signal_stop();
    if (home_ != this_process()) {
      return;
    }
    lock.lock();
    --busy_threads_;
    ++spare_threads_;
  }
  --spare_threads_;
  signals_changed_.notify_all();
}

void CallbackThreads::await_signals() {
  std::unique_lock lock{mutex_};
  const auto tokens = std::exchange(signalled_, {});
  if (tokens.empty()) {
    return;
  }
  const auto began = Time::now();
  if (began >= patience_renewed_at_ + 8 * patience_) {
    patience_renewed_at_ = began;
    patience_left_ = patience_;
  }
  signals_changed_.wait_for(lock, patience_left_, [this] { return signals_.empty() && busy_threads_ == 0; });
  patience_left_ -= Time::now() - began;
  signals_changed_.wait(lock, [this] { return signals_.empty() || spare_threads_ == 0; });
  const bool all_are_taken = signals_.empty();
  lock.unlock();
  // A token shows the stop before its first callback runs.
  for (const auto& token : tokens) {
    while (all_are_taken && !token.stop_requested()) {
      std::this_thread::yield();
    }
  }
}

}  // namespace leasehold::detail
