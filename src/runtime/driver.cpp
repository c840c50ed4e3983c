#include "runtime/driver.hpp"

#include <leasehold/core/text.hpp>

#include "runtime/term_state.hpp"
#include "support/logging.hpp"

#include <boost/asio/post.hpp>

#include <utility>

namespace leasehold::detail {

std::string Driver::describe(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return quote(error.what());
  } catch (...) {
    return "something that is not a std::exception";
  }
}

Driver::Driver(Executor executor, std::shared_ptr<Clock> clock, Logger logger, Names names)
    : executor_{std::move(executor)}, clock_{std::move(clock)}, logger_{std::move(logger)}, names_{std::move(names)} {}

void Driver::run(std::function<void(const Outcome&)> on_finish) {
  const std::scoped_lock lock{gate_};
  if (abandoned_) {
    on_finish({.aborted = true});
  } else if (std::exchange(has_run_, true)) {
    on_finish({.error = Error{Errc::already_run, "it runs only once. Make another to run again."}});
  } else {
    on_finish_ = std::move(on_finish);
    bind_to_this_process();
    on_halt_ = clock_->on_halt([weak = weak_from_this()] {
      if (const auto self = weak.lock()) {
        self->crashed_ = true;
        self->abandon();
      }
    });
    begin();
  }
}

std::string Driver::diagnostic() const {
  if (inherited()) {
    return "this process was forked from the one that campaigns, and takes no part. Make another elector here.";
  }
  const std::scoped_lock lock{diagnostic_mutex_};
  return diagnostic_;
}

Term Driver::next_term(TermKey key, const Term& previous) const {
  const Term term = inherited() ? Term{} : term_on(key);
  return term != previous && term.valid() && !term.stop_token().stop_requested() ? term : Term{};
}

std::function<void()> Driver::await_term(TermKey key, const Term& previous, std::function<void(const Term&)> handler) {
  if (const Term term = next_term(key, previous); term != Term{} || over_) {
    handler(over_ ? Term{} : term);
    return [] {};
  }
  announce_term(key);  // Which forgets the waits that were cancelled.
  const auto waiter = waiters_.emplace(key, std::make_shared<Waiter>(Waiter{previous, std::move(handler)}))->second;
  return [weak = std::weak_ptr{waiter}] {
    if (const auto cancelled = weak.lock(); cancelled && cancelled->handler) {
      std::exchange(cancelled->handler, nullptr)({});
    }
  };
}

void Driver::announce_news() {
  if (relay_ != nullptr) {
    relay_->announce_news();
  }
}

void Driver::announce_term(TermKey key) {
  announce_news();
  for (auto [next, end] = waiters_.equal_range(key); next != end && !has_failed();) {
    Waiter& waiter = *next->second;
    if (const Term term = next_term(key, waiter.previous); term != Term{} && waiter.handler) {
      std::exchange(waiter.handler, nullptr)(term);
    }
    next = waiter.handler ? std::next(next) : waiters_.erase(next);
  }
}

void Driver::post(std::function<void()> code) {
  if (inherited()) {
    return;
  }
  boost::asio::post(executor_, [self = shared_from_this(), code = std::move(code)] { code(); });
}

void Driver::stop(Stop how) {
  if (how == Stop::asked) {
    stop_asked_ = true;
  }
  post([this, how] {
    outcome_.aborted = outcome_.aborted || how == Stop::cancelled;
    stop_due_ = true;
    turn([] {});
  });
}

void Driver::fail(std::exception_ptr exception, Aftermath aftermath, std::shared_ptr<void> hold) {
  post([this, exception = std::move(exception), aftermath, hold = std::move(hold)] {
    turn([&] {
      callback_threw(exception);
      if (aftermath == Aftermath::leave_to_expire) {
        finish();
      }
    });
  });
}

void Driver::abandon() {
  if (inherited()) {
    return;
  }
  {
    const std::scoped_lock lock{gate_};
    abandoned_ = true;
    on_abandoned();
    if (relay_ != nullptr) {
      relay_ = nullptr;  // It may go before this does.
    }
  }
  post([this] {
    const std::scoped_lock lock{gate_};
    outcome_.aborted = true;
    finish();
  });
}

void Driver::turn(const std::function<void()>& input) {
  if (inherited()) {
    // A child that runs its parent's context must send nothing in the parent's name.
    outcome_.aborted = true;
    finish();
    return;
  }
  const std::scoped_lock lock{gate_};
  if (!running()) {
    return;
  }
  input();
  while (running() && follow_up()) {
  }
  if (!running()) {
    return;
  }
  if (const auto due = wake_at(); std::exchange(alarm_at_, due) != due) {
    alarm_ = {};  // First, so that a timer which it shares is not left set for it.
    if (due != core::never) {
      alarm_ = clock_->alarm(executor_, due, [this] {
        alarm_at_ = core::never;
        wake();
      });
    }
  }
  after_turn();
}

void Driver::wake() {
  turn([this] { tick(); });
}

void Driver::finish(const std::optional<Error>& error) {
  over_ = true;
  port_.clear();
  alarm_ = {};
  on_halt_ = {};
  const auto on_finish = std::exchange(on_finish_, nullptr);
  if (!outcome_.error) {
    outcome_.error = error;
  }
  if (outcome_.error) {
    const std::scoped_lock lock{diagnostic_mutex_};
    diagnostic_ = outcome_.error->what();
  }
  on_finished();
  for (const auto& [key, waiter] : std::exchange(waiters_, {})) {
    if (waiter->handler) {
      waiter->handler({});
    }
  }
  if (on_finish) {
    on_finish(outcome_);
  }
}

bool Driver::call(const std::function<void()>& code) {
  try {
    if (!abandoned_) {
      code();
    }
    return true;
  } catch (...) {
    callback_threw(std::current_exception());
    return false;
  }
}

bool Driver::tell(Call what) {
  return call([&] { relay_ != nullptr ? relay_->dispatch(std::move(what)) : what.code(); });
}

void Driver::signal_stop(const std::shared_ptr<TermState>& term) {
  relay_ != nullptr ? relay_->signal_stop(term) : term->signal_stop();
}

void Driver::await_signals() {
  if (relay_ != nullptr) {
    relay_->await_signals();
  }
}

void Driver::callback_threw(const std::exception_ptr& exception) {
  if (!outcome_.exception) {
    outcome_.exception = exception;
    outcome_.error.emplace(Errc::callback_failed, "a callback threw " + describe(exception) + ", which ended the run");
    stop_due_ = true;
    on_callback_failed();
  }
}

void Driver::log(LogLevel level, const std::string& message, std::string_view cause) {
  log_about(names_, level, message, cause);
}

void Driver::log_about(const Names& subject, LogLevel level, const std::string& message, std::string_view cause) {
  call([&] {
    if (subject.identity.empty()) {
      detail::log(logger_, level, message, {{"lease", subject.lease}});
    } else if (cause.empty()) {
      detail::log(logger_, level, message, {{"lease", subject.lease}, {"identity", subject.identity}});
    } else {
      detail::log(logger_, level, message,
                  {{"lease", subject.lease}, {"identity", subject.identity}, {"cause", cause}});
    }
  });
}

void Driver::log(const core::Notice& notice) {
  log(notice.kind == core::Notice::Kind::watching ? LogLevel::info : LogLevel::warning, notice.message);
}

}  // namespace leasehold::detail
