#include "background.hpp"

#include "support/logging.hpp"

#include <boost/asio/post.hpp>

#include <system_error>
#include <utility>

namespace leasehold::detail {
namespace {

thread_local const Background* owner_of_this_thread = nullptr;

}  // namespace

std::unique_ptr<Lock> Background::open(const LockSource& source) {
  source_ = source;
  return source ? source({io_.get_executor(), logger_}) : nullptr;
}

void Background::start() {
  try {
    add_thread([this] { run_election(); });
    add_thread([this] { run_callbacks(); });
  } catch (const std::system_error&) {
    on_finish({});
    shut_down();
    throw;
  }
  boost::asio::post(campaign_->executor(), [self = shared_from_this()] {
    self->campaign_->run([self](const Runner::Outcome& outcome) { self->on_finish(outcome); });
  });
}

void Background::run_election() {
  while (!io_.stopped()) {
    attempt({[this] { io_.run(); }});
  }
}

void Background::on_finish(const Runner::Outcome& outcome) {
  campaign_->abandon();
  work_.reset();
  if (outcome.error) {
    // Nobody may ever call wait().
    attempt({[&] { log(logger_, LogLevel::error, outcome.error->what(), {{"lease", campaign_->names().lease}}); }});
  }
  const std::scoped_lock lock{mutex_};
  if (!failure_ && outcome.error) {
    failure_ = outcome.exception ? outcome.exception : std::make_exception_ptr(*outcome.error);
  }
  finished_ = true;
  changed_.notify_all();
}

void Background::dispatch(Job job) {
  const std::scoped_lock lock{mutex_};
  if (job.code && !job.hold && jobs_.size() >= most_queued && !jobs_.back().hold) {
    jobs_.pop_back();
  }
  if (job.code) {
    jobs_.push_back(std::move(job));
  }
  changed_.notify_all();
}

void Background::run_callbacks() {
  for (;;) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return finished_ || !jobs_.empty(); });
    if (jobs_.empty()) {
      return;
    }
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    const bool muted = muted_;
    const bool ends_term = job.aftermath == Campaign::Aftermath::leave_to_expire;
    const bool wanted = !muted && (!failure_ || ends_term);
    lock.unlock();
    if (wanted) {
      attempt(job);
    } else if (muted && ends_term) {
      campaign_->abandon();  // The work has not been told to stop, so the Lease must not be released.
    }
  }
}

void Background::attempt(const Job& job) {
  try {
    job.code();
  } catch (...) {
    campaign_->fail(std::current_exception(), job.aftermath, job.hold);
    const std::scoped_lock lock{mutex_};
    failure_ = failure_ ? failure_ : std::current_exception();
  }
}

void Background::add_thread(std::function<void()> body) {
  const std::scoped_lock lock{mutex_};
  if (finished_ || muted_) {
    return;
  }
  threads_.reserve(threads_.size() + 1);
  threads_.push_back(start_quiet_thread([self = shared_from_this(), body = std::move(body)]() mutable {
    owner_of_this_thread = self.get();
    std::exchange(body, nullptr)();
    const std::scoped_lock leaving{self->mutex_};
    --self->running_threads_;
    self->changed_.notify_all();
  }));
  ++running_threads_;
}

void Background::wait_until(const std::function<bool()>& condition, const std::stop_token& stop,
                            std::chrono::nanoseconds timeout) {
  constexpr std::chrono::nanoseconds longest = std::chrono::years{100};  // Longer would overflow the clock.
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, stop, std::clamp(timeout, std::chrono::nanoseconds::zero(), longest),
                    [&] { return finished_ || muted_ || condition(); });
}

void Background::await_threads() {
  std::unique_lock lock{mutex_};
  const auto all_ended = [this] { return running_threads_ == 0; };
  changed_.wait(lock, [this] { return finished_; });
  if (!changed_.wait_for(lock, std::chrono::seconds{5}, all_ended)) {
    lock.unlock();
    attempt({[this] {
      log(logger_, LogLevel::warning,
          "the run is over, but a callback or the work has not returned, and is waited for. It must heed the term's "
          "stop token.",
          {{"lease", campaign_->names().lease}});
    }});
    lock.lock();
  }
  changed_.wait(lock, all_ended);
}

void Background::wait() {
  if (owner_of_this_thread == this) {
    throw std::system_error{std::make_error_code(std::errc::resource_deadlock_would_occur),
                            "wait() was called from the elector's own callback or work. Call stop() there instead"};
  }
  await_threads();
  const std::scoped_lock lock{mutex_};
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

void Background::shut_down() {
  campaign_->stop();
  const bool from_inside = owner_of_this_thread == this;
  if (!from_inside) {
    await_threads();
  }
  std::unique_lock lock{mutex_};
  muted_ = true;
  changed_.notify_all();
  auto threads = std::exchange(threads_, {});
  lock.unlock();
  for (auto& thread : threads) {
    from_inside ? thread.detach() : thread.join();
  }
}

}  // namespace leasehold::detail
