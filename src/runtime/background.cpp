#include "runtime/background.hpp"

#include "support/logging.hpp"

#include <boost/asio/post.hpp>

#include <system_error>
#include <utility>

namespace leasehold::detail {
namespace {

thread_local const Background* owner_of_this_thread = nullptr;

/// Keeps what a LogEntry only refers to.
std::function<void()> call_later(const std::function<void(const LogEntry&)>& hook, const LogEntry& entry) {
  std::vector<std::pair<std::string, std::string>> texts;
  for (const auto& [key, value] : entry.fields) {
    texts.emplace_back(key, value);
  }
  return [&hook, level = entry.level, message = std::string{entry.message}, texts = std::move(texts)] {
    std::vector<LogField> fields;
    fields.reserve(texts.size());
    for (const auto& [key, value] : texts) {
      fields.push_back({key, value});
    }
    hook({level, message, fields});
  };
}

}  // namespace

Background::Background(Logger logger, const Timings& timings, Calls calls)
    : logger_{std::move(logger)},
      calls_{calls},
      log_queue_{[this](const std::string& message) {
        attempt({[&] { log(logger_, LogLevel::warning, message); }});
        return true;
      }},
      callbacks_{{[this](std::function<void()> body) {
                    const std::scoped_lock lock{mutex_};  // So that it is counted before it can end.
                    start_thread(std::move(body)).detach();
                  },
                  [this](const Call& call) { make_call(call); },
                  [this] {
                    const std::scoped_lock lock{mutex_};
                    changed_.notify_all();
                  }},
                 timings.retry_period} {}

Logger Background::logger() {
  const auto* plain = logger_.hook.target<void (*)(const LogEntry&)>();
  if (calls_ == Calls::on_executor || !logger_.hook || (plain != nullptr && *plain == log_to_stderr)) {
    return logger_;
  }
  const auto relay = [weak = weak_from_this()](const LogEntry& entry) {
    const auto self = weak.lock();
    if (self && !self->started_) {
      self->logger_.hook(entry);
    } else if (self) {
      self->log_queue_.submit([self, call = call_later(self->logger_.hook, entry)] {
        owner_of_this_thread = self.get();
        self->attempt({call});
        return true;
      });
    }
  };
  return {logger_.level, relay};
}

std::unique_ptr<Lock> Background::open(const LockSource& source) {
  source_ = std::make_shared<LockSource>(source);
  return source ? source({io_.get_executor(), logger()}) : nullptr;
}

std::shared_ptr<Store> Background::open(const StoreSource& source) {
  source_ = std::make_shared<StoreSource>(source);
  return source.open({io_.get_executor(), logger()});
}

void Background::adopt(std::shared_ptr<Driver> driver) {
  driver_ = std::move(driver);
  if (calls_ == Calls::on_threads) {
    driver_->relay_calls_to(callbacks_);
  }
}

void Background::start(std::function<void(const Driver::Outcome&)> on_over) {
  driver_->bind_to_this_process();
  started_ = true;
  try {
    election_thread_ = ElectionThread::adopt(start_thread([this] { run_election(); }), weak_from_this());
    if (calls_ == Calls::on_threads) {
      add_thread([this] { callbacks_.serve_calls(); });
    }
  } catch (const std::system_error&) {
    on_finish({});
    shut_down();
    throw;
  }
  boost::asio::post(driver_->executor(), [self = shared_from_this(), on_over = std::move(on_over)] {
    self->driver_->run([self, on_over](const Driver::Outcome& outcome) {
      self->on_finish(outcome);
      if (on_over) {
        on_over(outcome);
      }
    });
  });
}

void Background::warn(LogLevel level, const std::string& message) {
  log(logger(), level, message, {{"lease", driver_->names().lease}});
}

void Background::run_election() {
  while (!io_.stopped()) {
    attempt({[this] { io_.run(); }});
  }
  const std::scoped_lock lock{mutex_};
  election_ended_ = true;
}

void Background::on_finish(const Driver::Outcome& outcome) {
  driver_->abandon();
  work_.reset();
  callbacks_.close();
  if (outcome.error) {
    warn(LogLevel::error, outcome.error->what());  // Nobody may ever call wait().
  }
  const std::scoped_lock lock{mutex_};
  if (!failure_ && outcome.error) {
    failure_ = outcome.exception ? outcome.exception : std::make_exception_ptr(*outcome.error);
  }
  finished_ = true;
  changed_.notify_all();
}

void Background::make_call(const Call& call) {
  std::unique_lock lock{mutex_};
  const bool muted = muted_;
  const bool ends_term = call.aftermath == Aftermath::leave_to_expire;
  const bool wanted = !muted && (!failure_ || ends_term);
  lock.unlock();
  if (wanted) {
    attempt(call);
    callbacks_.announce_news();  // A term may have waited for that call.
  } else if (muted && ends_term) {
    driver_->abandon();  // The work has not been told to stop, so the Lease must not be released.
  }
}

void Background::attempt(const Call& call) {
  try {
    call.code();
  } catch (...) {
    driver_->fail(std::current_exception(), call.aftermath, call.hold);
    const std::scoped_lock lock{mutex_};
    failure_ = failure_ ? failure_ : std::current_exception();
  }
}

void Background::add_thread(std::function<void()> body) {
  if (driver_->inherited()) {
    return;
  }
  const std::scoped_lock lock{mutex_};
  if (!finished_ && !muted_) {
    threads_.reserve(threads_.size() + 1);
    threads_.push_back(start_thread(std::move(body)));
  }
}

void Background::add_passing_thread(std::function<void()> body) {
  const std::scoped_lock lock{mutex_};
  if (!finished_ && !muted_) {
    start_thread(std::move(body)).detach();
  }
}

std::thread Background::start_thread(std::function<void()> body) {
  auto thread = start_quiet_thread([self = shared_from_this(), body = std::move(body)]() mutable {
    owner_of_this_thread = self.get();
    std::exchange(body, nullptr)();
    if (self->driver_->inherited()) {
      return;
    }
    const auto waits = std::exchange(self, nullptr)->waits_;
    const std::scoped_lock leaving{waits->mutex};
    --waits->running_threads;
    waits->changed.notify_all();
  });
  ++waits_->running_threads;
  return thread;
}

bool Background::wait_until(const std::function<bool()>& condition, const std::stop_token& stop,
                            std::chrono::nanoseconds timeout) {
  constexpr std::chrono::nanoseconds longest = std::chrono::years{100};  // Longer would overflow the clock.
  if (driver_->inherited()) {
    return false;
  }
  bool holds = false;
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, stop, std::clamp(timeout, std::chrono::nanoseconds::zero(), longest), [&] {
    holds = !finished_ && !muted_ && condition();
    return finished_ || muted_ || holds;
  });
  lock.unlock();
  ElectionThread::keep_main_thread_during_exit();
  return holds && !stop.stop_requested();
}

std::optional<Term> Background::wait_for_term(TermKey key, const Term& previous, const std::stop_token& stop,
                                              std::chrono::nanoseconds timeout) {
  Term term;
  const auto found = [&] { return (term = driver_->next_term(key, previous)) != Term{}; };
  return wait_until(found, stop, timeout) ? std::optional{term} : std::nullopt;
}

void Background::await_threads() {
  std::unique_lock lock{mutex_};
  const auto all_ended = [this] { return waits_->running_threads == 0; };
  changed_.wait(lock, [this] { return finished_; });
  if (!changed_.wait_for(lock, std::chrono::seconds{5}, all_ended)) {
    lock.unlock();
    warn(LogLevel::warning,
         "the run is over, but a callback or the work has not returned, and is waited for. Work must heed its term's "
         "stop token, and a callback must not wait for long.");
    lock.lock();
  }
  changed_.wait(lock, all_ended);
  lock.unlock();
  log_queue_.flush();
  ElectionThread::keep_main_thread_during_exit();
}

void Background::wait() {
  if (driver_->inherited()) {
    return;
  }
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
  if (driver_->inherited()) {
    kept_for_ever_ = shared_from_this();
    return;
  }
  driver_->stop();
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
  if (election_thread_ && !from_inside) {
    election_thread_->join();
  }
}

void Background::halt(Time::time_point deadline) {
  std::unique_lock lock{mutex_};
  kept_for_ever_ = shared_from_this();
  // A callback that has called exit() holds the release back itself.
  if (owner_of_this_thread != this && changed_.wait_until(lock, deadline, [this] { return election_ended_; })) {
    return;
  }
  finished_ = muted_ = true;
  changed_.notify_all();
  lock.unlock();
  driver_->abandon();
  callbacks_.close();
  io_.stop();
}

}  // namespace leasehold::detail
