#include "runtime/term_set.hpp"

#include <boost/asio/post.hpp>

#include <atomic>
#include <mutex>

namespace leasehold::detail {

/// A term, with what its callbacks must know when their turn comes.
class TermSet::ToldTerm final : public TermState {
 public:
  using TermState::TermState;

  /// A stop by choice promises that no successor has started, which may have ceased to be so while the call waited.
  StopReason still_true(StopReason reason) {
    if (!is_by_choice(reason)) {
      return reason;
    }
    if (given_up) {
      return StopReason::drain_timed_out;
    }
    return tenure().lasts() ? reason : tenure().end_reason.load();
  }

  /// Touched only where the callbacks run.
  bool told_started = false;
  std::atomic<bool> given_up = false;
};

/// What other threads touch.
struct TermSet::Shared {
  explicit Shared(Callbacks given) : callbacks{std::move(given)} {}

  void note_move(const TermState& term) {
    moved_at = term.tenure().clock->elapsed();
    if (stops_unreturned > 0) {
      term.wake();
    }
  }

  const Callbacks callbacks;
  std::atomic<core::Instant> start_waits_since = core::never;
  std::atomic<core::Instant> moved_at = core::long_ago;
  std::atomic<std::size_t> stops_unreturned = 0;

  std::mutex mutex;
  /// The keys whose terms want a look.
  std::vector<TermKey> woken;
};

TermSet::TermSet(Driver& driver, Callbacks callbacks)
    : driver_{driver}, shared_{std::make_shared<Shared>(std::move(callbacks))} {}

TermSet::~TermSet() {
  for (const auto& [key, work] : work_) {
    if (!work.term->inherited()) {
      work.term->detach();
    }
  }
}

const std::shared_ptr<Tenure>& TermSet::begin_tenure(core::Instant deadline, std::shared_ptr<void> kept) {
  tenure_ = std::make_shared<Tenure>(driver_.clock(), deadline, std::move(kept));
  return tenure_;
}

bool TermSet::extend_tenure(core::Instant deadline, StopReason lapse) {
  if (!tenure_ || tenure_->deadline.move_to(deadline) == core::long_ago) {
    return false;
  }
  tenure_->end_reason = lapse;
  return true;
}

void TermSet::end_tenure(StopReason reason) {
  if (const auto tenure = std::exchange(tenure_, nullptr)) {
    if (tenure->lasts()) {
      // It is released only when no callback is waited for any more, so one that is still to come is too late.
      tenure->end_reason = is_by_choice(reason) ? StopReason::drain_timed_out : reason;
    }
    tenure->deadline.move_to(core::long_ago);
  }
  for (const auto& [key, work] : work_) {
    work.term->end();
    driver_.signal_stop(work.term);
  }
}

std::shared_ptr<TermState> TermSet::start(TermKey key, std::uint64_t token) {
  auto term = std::make_shared<ToldTerm>(tenure_, token, waker(key));
  work_[key] = {term};
  return term;
}

void TermSet::tell_started(TermKey key) {
  const auto term = work_.at(key).term;
  if (driver_.has_failed()) {
    return;
  }
  if (shared_->callbacks.on_started) {
    shared_->start_waits_since = driver_.clock()->elapsed();
    const auto tell = [shared = shared_, key, term] {
      shared->start_waits_since = core::never;
      shared->note_move(*term);
      term->told_started = Term{term}.valid();
      if (term->told_started) {
        shared->callbacks.on_started(key, Term{term});
      }
    };
    driver_.tell({tell, term->hold()});
  } else {
    term->told_started = true;
  }
  driver_.announce_term(key);
}

void TermSet::drain(TermKey key) {
  Work& work = work_.at(key);
  work.phase = Phase::draining;
  to_look_at_.push_back(key);
  work.term->begin_stop();
  driver_.signal_stop(work.term);
}

bool TermSet::end(TermKey key) {
  Work& work = work_.at(key);
  work.term->end();
  const bool was_draining = std::exchange(work.phase, Phase::closing) != Phase::running;
  schedule_watchdog(key, work);
  to_look_at_.push_back(key);
  return was_draining;
}

bool TermSet::tell_stopped(TermKey key, StopReason reason) {
  const auto term = work_.at(key).term;
  driver_.signal_stop(term);
  if (!shared_->callbacks.on_stopped) {
    return true;
  }
  driver_.await_signals();
  const auto tell = [shared = shared_, key, reason, term] {
    shared->note_move(*term);
    term->signal_stop();  // In case no thread could be had for that, since on_stopped may wait for what it stops.
    if (term->told_started) {
      shared->callbacks.on_stopped(key, term->still_true(reason));
    }
  };
  // The guard goes first, so that whoever finds no call left also finds the terms idle.
  const auto on_return = [shared = shared_, guard = term->hold()](void*) mutable {
    guard.reset();
    --shared->stops_unreturned;
  };
  ++shared_->stops_unreturned;
  return driver_.tell({tell, std::shared_ptr<void>{nullptr, on_return}, Aftermath::leave_to_expire});
}

void TermSet::give_up_on(TermKey key) { work_.at(key).term->given_up = true; }

std::function<void()> TermSet::waker(TermKey key) const {
  // A term is detached before this goes, so `this` is alive whenever it calls.
  return [this, key] {
    const std::scoped_lock lock{shared_->mutex};
    shared_->woken.push_back(key);
    if (shared_->woken.size() == 1) {
      boost::asio::post(driver_.executor(), [weak = driver_.weak_from_this()] {
        if (const auto driver = weak.lock()) {
          driver->turn([] {});
        }
      });
    }
  };
}

void TermSet::schedule_watchdog(TermKey key, Work& work) {
  const auto due = work.phase == Phase::closing ? core::never : work.term->watchdog().moment();
  watchdogs_.erase({std::exchange(work.watchdog, due), key});
  if (due != core::never) {
    watchdogs_.emplace(due, key);
  }
}

void TermSet::find_wedged(Progress& progress) {
  const auto now = watchdogs_.empty() ? core::long_ago : driver_.clock()->elapsed();
  while (now >= wake_at()) {
    const TermKey key = watchdogs_.begin()->second;
    Work& work = work_.at(key);
    if (work.term->watchdog().left_at(now) > core::Duration::zero()) {
      schedule_watchdog(key, work);
    } else {
      watchdogs_.erase(watchdogs_.begin());
      progress.wedged.push_back(key);
    }
  }
}

TermSet::Progress TermSet::take_progress() {
  driver_.await_signals();
  std::unique_lock lock{shared_->mutex};
  const auto woken = std::exchange(shared_->woken, {});
  lock.unlock();
  for (const TermKey key : woken) {
    if (const auto found = work_.find(key); found != work_.end()) {
      schedule_watchdog(key, found->second);
      to_look_at_.push_back(key);
    }
  }
  Progress progress;
  find_wedged(progress);
  for (const TermKey key : std::exchange(to_look_at_, {})) {
    const auto found = work_.find(key);
    if (found == work_.end() || !found->second.term->idle()) {
      continue;
    }
    if (found->second.phase == Phase::draining) {
      found->second.phase = Phase::drained;
      progress.drained.push_back(key);
    } else if (found->second.phase == Phase::closing) {
      found->second.term->detach();
      work_.erase(found);
      progress.closed.push_back(key);
    }
  }
  return progress;
}

void TermSet::abandon() {
  for (const auto& [key, work] : work_) {
    work.term->detach();
  }
  end_tenure(driver_.has_failed() ? StopReason::callback_failed : StopReason::drain_timed_out);
  driver_.await_signals();
}

void TermSet::tell_all_stopped() {
  for (auto& [key, work] : work_) {
    if (std::exchange(work.phase, Phase::closing) != Phase::closing) {
      tell_stopped(key, StopReason::callback_failed);
    }
  }
}

core::Instant TermSet::start_waits_since() const { return shared_->start_waits_since; }

core::Instant TermSet::stops_moved_at() const {
  return shared_->stops_unreturned > 0 ? shared_->moved_at.load() : core::long_ago;
}

}  // namespace leasehold::detail
