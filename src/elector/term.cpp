#include <leasehold/term.hpp>

#include "elector/term_state.hpp"

#include <algorithm>
#include <utility>

namespace leasehold {
namespace detail {

static_assert(std::atomic<core::Instant>::is_always_lock_free);

TermState::TermState(std::shared_ptr<const Clock> clock, std::uint64_t token, core::Instant deadline,
                     std::function<void()> wake)
    : clock_{std::move(clock)}, token_{token}, deadline_{deadline}, wake_{std::move(wake)} {}

core::Duration TermState::remaining() noexcept {
  return session_ ? std::min(own_remaining(), session_->own_remaining()) : own_remaining();
}

core::Duration TermState::own_remaining() noexcept {
  auto deadline = inherited() ? core::long_ago : deadline_.load();
  const auto now = clock_->elapsed();
  const auto watchdog = watchdog_.load();  // After the clock, or a pause here would pass for a wedged worker.
  // Whoever sees the deadline pass records it, so that a renewal racing with this cannot revive the term.
  while (deadline != core::long_ago && now >= std::min(deadline, watchdog)) {
    if (deadline_.compare_exchange_weak(deadline, core::long_ago)) {
      break;
    }
  }
  deadline = std::min(deadline, watchdog);
  return now < deadline ? deadline - now : core::Duration::zero();
}

void TermState::arm_watchdog(core::Duration timeout) {
  const auto now = clock_->elapsed();
  if (remaining() == core::Duration::zero()) {
    return;
  }
  const auto moment = timeout >= core::never - now ? core::never : now + std::max(timeout, core::Duration::zero());
  if (moment < watchdog_.exchange(moment)) {
    const std::scoped_lock lock{mutex_};
    if (wake_) {
      wake_();
    }
  }
}

bool TermState::extend(core::Instant deadline) noexcept {
  auto current = deadline_.load();
  return current != core::long_ago && deadline_.compare_exchange_strong(current, deadline);
}

std::shared_ptr<void> TermState::keep() {
  if (inherited()) {
    return nullptr;
  }
  {
    const std::scoped_lock lock{mutex_};
    if (stopping_ || remaining() == core::Duration::zero()) {
      return nullptr;
    }
    ++guards_;
  }
  return counted_guard();
}

std::shared_ptr<void> TermState::hold() {
  {
    const std::scoped_lock lock{mutex_};
    ++guards_;
  }
  return counted_guard();
}

std::shared_ptr<void> TermState::counted_guard() {
  return {this, [self = shared_from_this()](void*) { self->release_guard(); }};
}

void TermState::release_guard() {
  if (inherited()) {
    return;
  }
  const std::scoped_lock lock{mutex_};
  if (--guards_ == 0 && stopping_ && wake_) {
    wake_();
  }
}

bool TermState::idle() const {
  const std::scoped_lock lock{mutex_};
  return guards_ == 0;
}

void TermState::begin_stop() {
  const std::scoped_lock lock{mutex_};
  stopping_ = true;
}

void TermState::end() {
  deadline_ = core::long_ago;
  begin_stop();
}

void TermState::detach() {
  const std::scoped_lock lock{mutex_};
  wake_ = nullptr;
}

}  // namespace detail

bool Term::valid() const noexcept { return remaining() > core::Duration::zero(); }

std::chrono::nanoseconds Term::remaining() const noexcept {
  return state_ ? state_->remaining() : core::Duration::zero();
}

std::uint64_t Term::token() const noexcept { return state_ ? state_->token() : 0; }

std::stop_token Term::stop_token() const noexcept {
  if (state_ && !state_->inherited()) {
    return state_->stop_token();
  }
  std::stop_source stopped;
  stopped.request_stop();
  return stopped.get_token();
}

Term::Guard Term::keep() const { return state_ ? Guard{state_->keep()} : Guard{}; }

void Term::arm_watchdog(std::chrono::nanoseconds timeout) const {
  if (state_) {
    state_->arm_watchdog(timeout);
  }
}

}  // namespace leasehold
