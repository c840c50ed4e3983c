#include <leasehold/term.hpp>

#include "runtime/term_state.hpp"

#include <algorithm>
#include <utility>

namespace leasehold {
namespace detail {

core::Duration TermState::remaining() noexcept {
  const auto now = tenure_->clock->elapsed();
  return ended_ || inherited() ? core::Duration::zero()
                               : std::min(tenure_->deadline.left_at(now), watchdog_.left_at(now));
}

void TermState::arm_watchdog(core::Duration timeout) {
  const auto now = tenure_->clock->elapsed();
  if (inherited() || watchdog_.left_at(now) == core::Duration::zero()) {
    return;
  }
  const auto moment = timeout >= core::never - now ? core::never : now + std::max(timeout, core::Duration::zero());
  if (moment < watchdog_.move_to(moment)) {
    wake();
  }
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
  ended_ = true;
  std::unique_lock lock{mutex_};
  stopping_ = true;
  auto source = end_;
  lock.unlock();
  source.request_stop();
}

std::stop_token TermState::end_token() {
  const std::scoped_lock lock{mutex_};
  if (!end_.stop_possible()) {
    end_ = {};
    if (ended_) {
      end_.request_stop();
    }
  }
  return end_.get_token();
}

void TermState::wake() const {
  const std::scoped_lock lock{mutex_};
  if (wake_) {
    wake_();
  }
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

std::strong_ordering Term::operator<=>(const Term& other) const noexcept {
  return token() != other.token() ? token() <=> other.token() : state_ <=> other.state_;
}

Term::Guard Term::keep() const { return state_ ? Guard{state_->keep()} : Guard{}; }

void Term::arm_watchdog(std::chrono::nanoseconds timeout) const {
  if (state_) {
    state_->arm_watchdog(timeout);
  }
}

}  // namespace leasehold
