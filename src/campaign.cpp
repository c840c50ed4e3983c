#include "campaign.hpp"

#include "settings_from.hpp"
#include "support/entropy.hpp"
#include "support/logging.hpp"

#include <boost/asio/post.hpp>

#include <utility>

namespace leasehold::detail {
namespace {

std::unique_ptr<Lock> required(std::unique_ptr<Lock> lock) {
  if (!lock) {
    throw Error{Errc::invalid_options, "the elector was given a null Lock. Pass it a LeaseLock."};
  }
  return lock;
}

LogLevel level_of(core::Notice::Kind kind) {
  return kind == core::Notice::Kind::watching ? LogLevel::info : LogLevel::warning;
}

}  // namespace

Campaign::Campaign(std::unique_ptr<Lock> lock, Callbacks callbacks, Options options)
    : lock_{required(std::move(lock))},
      executor_{lock_->get_executor()},
      clock_{lock_->clock()},
      lease_name_{lock_->name()},
      callbacks_{std::move(callbacks)},
      options_{std::move(options)},
      candidate_{lock_->make_candidate_store(options_.identity)},
      election_{settings_from(options_, candidate_ != nullptr, random_seed())} {}

void Campaign::run(std::function<void(const Outcome&)> on_finish) {
  const std::scoped_lock lock{gate_};
  if (abandoned_) {
    on_finish({.aborted = true});
  } else if (std::exchange(has_run_, true)) {
    on_finish({.error = Error{Errc::already_run, "an elector runs only once. Make another to campaign again."}});
  } else {
    on_finish_ = std::move(on_finish);
    readiness_ = lock_->keep_ready();
    feed([&](core::Now now) { return stop_due_ ? core::Actions{} : election_.tick(now); });
    for (const auto& input : std::exchange(early_inputs_, {})) {
      feed([&](core::Now now) { return input(election_, now); });
    }
  }
}

std::string Campaign::diagnostic() const {
  const std::scoped_lock lock{diagnostic_mutex_};
  return diagnostic_;
}

void Campaign::stop(Stop how) {
  boost::asio::post(executor_, [self = shared_from_this(), how] {
    self->outcome_.aborted = self->outcome_.aborted || how == Stop::cancelled;
    self->stop_due_ = true;
    self->feed([](core::Now) { return core::Actions{}; });
  });
}

void Campaign::tell(Input input) {
  boost::asio::post(executor_, [self = shared_from_this(), input = std::move(input)] {
    if (self->has_run_) {
      self->feed([&](core::Now now) { return input(self->election_, now); });
    } else {
      self->early_inputs_.push_back(input);
    }
  });
}

void Campaign::abandon() {
  {
    const std::scoped_lock lock{gate_};
    abandoned_ = true;
    if (term_) {
      term_->detach();
      term_->end();
    }
  }
  boost::asio::post(executor_, [self = shared_from_this()] {
    self->outcome_.aborted = true;
    self->finish();
    self->candidate_.reset();
    self->lock_.reset();
  });
}

void Campaign::feed(const std::function<core::Actions(core::Now)>& input) {
  const std::scoped_lock lock{gate_};
  const auto running = [&] { return on_finish_ && !abandoned_; };
  if (!running()) {
    return;
  }
  carry_out(input(clock_->now()));
  while (running() && follow_up()) {
  }
  if (running() && alarm_at_ != election_.wake_at()) {
    alarm_at_ = election_.wake_at();
    alarm_ = alarm_at_ == core::never ? Operation{} : clock_->alarm(executor_, alarm_at_, [this] {
      alarm_at_ = core::never;
      tick();
    });
  }
}

void Campaign::tick() {
  feed([&](core::Now now) { return election_.tick(now); });
}

void Campaign::carry_out(const core::Actions& actions) {
  for (const auto& action : actions) {
    if (on_finish_ && !abandoned_) {
      std::visit([this](const auto& each) { perform(each); }, action);
    }
  }
}

/// Gives the election one input that its own actions have led to. Returns false if there is none.
bool Campaign::follow_up() {
  if (const auto reason = std::exchange(forfeit_, std::nullopt)) {
    carry_out(election_.forfeit(clock_->now(), *reason));
  } else if (std::exchange(stop_due_, false)) {
    carry_out(election_.stop(clock_->now()));
  } else if (owed_ != Owed::nothing && term_->idle()) {
    const bool drained = std::exchange(owed_, Owed::nothing) == Owed::drained;
    carry_out(drained ? election_.on_drained(clock_->now()) : election_.on_term_closed(clock_->now()));
  } else {
    return false;
  }
  return true;
}

void Campaign::finish() {
  requests_.clear();
  alarm_ = {};
  readiness_ = {};
  if (const auto on_finish = std::exchange(on_finish_, nullptr)) {
    if (outcome_.error) {
      const std::scoped_lock lock{diagnostic_mutex_};
      diagnostic_ = outcome_.error->what();
    }
    on_finish(outcome_);
  }
}

template <class Object>
std::function<void(core::BasicReply<Object>)> Campaign::reply_handler(core::RequestId id, bool streams) {
  return [this, id, streams](core::BasicReply<Object> reply) {
    if (!streams || std::holds_alternative<core::Failure>(reply)) {
      requests_.erase(id);
    }
    feed([&](core::Now now) {
      if constexpr (std::is_same_v<Object, core::Record>) {
        return election_.on_reply(now, id, std::move(reply));
      } else {
        return election_.on_candidate_reply(now, id, std::move(reply));
      }
    });
  };
}

void Campaign::perform(const core::Read& read) {
  requests_[read.id] = lock_->read(read.delivery, reply_handler<core::Record>(read.id, false));
}

void Campaign::perform(const core::Write& write) {
  // A write that was decided before a callback threw would renew the Lease for work that has died.
  if (forfeit_ != StopReason::callback_failed) {
    requests_[write.id] = lock_->write(write.record, write.delivery, reply_handler<core::Record>(write.id, false));
  }
}

void Campaign::perform(const core::Watch& watch) {
  requests_[watch.id] = lock_->watch(watch.delivery, reply_handler<core::Record>(watch.id, true));
}

void Campaign::perform(const core::ReadCandidate& read) {
  requests_[read.id] = candidate_->read(read.delivery, reply_handler<core::CandidateRecord>(read.id, false));
}

void Campaign::perform(const core::WriteCandidate& write) {
  requests_[write.id] =
      candidate_->write(write.record, write.delivery, reply_handler<core::CandidateRecord>(write.id, false));
}

void Campaign::perform(const core::WatchCandidate& watch) {
  requests_[watch.id] = candidate_->watch(watch.delivery, reply_handler<core::CandidateRecord>(watch.id, true));
}

void Campaign::perform(const core::DeleteCandidate& erase) {
  requests_[erase.id] = candidate_->erase(erase.delivery, reply_handler<core::CandidateRecord>(erase.id, false));
}

void Campaign::perform(const core::Cancel& cancel) { requests_.erase(cancel.id); }

void Campaign::perform(const core::StartTerm& start) {
  if (term_) {
    term_->detach();
  }
  term_ = std::make_shared<TermState>(clock_, start.token, start.deadline, [weak = weak_from_this(), on = executor_] {
    boost::asio::post(on, [weak] {
      if (const auto self = weak.lock()) {
        self->tick();
      }
    });
  });
  log(LogLevel::info, "started leading, with token " + std::to_string(start.token));
  told_started_ = !outcome_.exception;
  if (told_started_ && callbacks_.on_started_leading) {
    call([&] { callbacks_.on_started_leading(Term{term_}); });
  }
}

void Campaign::perform(const core::ExtendTerm& extend) {
  if (!term_->extend(extend.deadline)) {
    forfeit_ = StopReason::deadline_passed;
  }
}

void Campaign::perform(const core::Drain& /*drain*/) {
  owed_ = Owed::drained;
  term_->begin_stop();
}

void Campaign::perform(const core::EndTerm& end) {
  owed_ = Owed::closed;
  term_->end();
  const bool stopped = !std::exchange(told_started_, false) || !callbacks_.on_stopped_leading ||
                       call([&] { callbacks_.on_stopped_leading(end.reason); });
  log(end.reason == StopReason::released || end.reason == StopReason::yielded ? LogLevel::info : LogLevel::warning,
      "stopped leading: " + std::string{to_string(end.reason)});
  if (!stopped) {
    finish();  // The work may still be running, so the Lease is left to expire.
  }
}

void Campaign::perform(const core::NewLeader& leader) {
  log(LogLevel::debug, leader.identity.empty() ? "there is no leader" : "the leader is " + quote(leader.identity));
  if (callbacks_.on_new_leader && !outcome_.exception) {
    call([&] { callbacks_.on_new_leader(leader.identity); });
  }
}

void Campaign::perform(const core::Notice& notice) { log(level_of(notice.kind), notice.message); }

void Campaign::perform(const core::Finish& finish) {
  if (!outcome_.error) {
    outcome_.error = finish.error;
  }
  this->finish();
}

bool Campaign::call(const std::function<void()>& code) {
  std::string cause;
  std::exception_ptr exception;
  try {
    if (!abandoned_) {
      code();
    }
    return true;
  } catch (const std::exception& error) {
    cause = quote(error.what());
    exception = std::current_exception();
  } catch (...) {
    cause = "something that is not a std::exception";
    exception = std::current_exception();
  }
  if (!outcome_.exception) {
    outcome_.exception = exception;
    outcome_.error.emplace(Errc::callback_failed, "a callback threw " + cause + ", which ended the run");
    forfeit_ = StopReason::callback_failed;
    stop_due_ = true;
  }
  return false;
}

void Campaign::log(LogLevel level, const std::string& message) {
  call([&] { detail::log(options_.logger, level, message, {{"lease", lease_name_}, {"identity", identity()}}); });
}

}  // namespace leasehold::detail
