#include "drivers/election_driver.hpp"

#include <leasehold/core/detail/witness/proof_of_death.hpp>

#include "drivers/settings_from.hpp"

#include <boost/asio/post.hpp>

#include <algorithm>
#include <utility>

namespace leasehold::detail {

ElectionDriver::ElectionDriver(std::unique_ptr<Lock> lock, Callbacks callbacks, const Options& options)
    : Driver{required(lock).get_executor(), lock->clock(), options.logger, {lock->name(), options.identity}},
      lock_{std::move(lock)},
      callbacks_{std::move(callbacks)},
      candidate_{lock_->make_candidate_store(options.identity)},
      settings_{std::make_unique<core::Settings>(settings_from(options, candidate_ != nullptr, lock_->spreads_load()))},
      shared_status_{options},
      reporter_{options.timings, options.priority, shared_status_, log_function()},
      instance_files_{InstanceFiles::of(options.witness_directory)} {
  core::validate(*settings_);
  settings_->advice_when_idle = candidate_ ? candidate_->advice_when_idle() : "";
  if (options.start_withdrawn) {
    early_inputs_.push_back(withdrawal(true));
  }
}

ElectionDriver::ElectionDriver(std::unique_ptr<Lock> lock, LeaderCallback on_change, const ObserverOptions& options)
    : Driver{required(lock).get_executor(), lock->clock(), options.logger, {lock->name()}},
      lock_{std::move(lock)},
      on_change_{std::move(on_change)},
      settings_{std::make_unique<core::Settings>(settings_from({.timings = options.timings}))},
      shared_status_{{.timings = options.timings}},
      reporter_{options.timings, 0, shared_status_, log_function()},
      early_inputs_{withdrawal(true)} {
  core::validate(*settings_);
}

ElectionDriver::~ElectionDriver() {
  requests().clear();
  let_go_of_instance_lock();
}

Status ElectionDriver::status() const {
  Status status = inherited() ? Status{.state = Status::State::finished} : shared_status_.status(clock()->elapsed());
  status.lease = names().lease;
  status.identity = names().identity;
  return status;
}

void ElectionDriver::tell(Input input) {
  post([this, input = std::move(input)] {
    if (campaigning_) {
      feed(input);
    } else {
      early_inputs_.push_back(input);
    }
  });
}

void ElectionDriver::step_down(std::string heir) {
  tell([this, heir = std::move(heir)](core::Election& election, core::Now now) {
    reporter_.set_wish("the application stepped down, for " + (heir.empty() ? "any other replica" : quote(heir)) + ".");
    return election.step_down(now, heir);
  });
}

void ElectionDriver::set_priority(std::int32_t priority) {
  tell([this, priority](core::Election& election, core::Now now) {
    reporter_.set_priority(priority);
    return election.set_priority(now, priority);
  });
}

ElectionDriver::Input ElectionDriver::withdrawal(bool withdrawn) {
  return [this, withdrawn](core::Election& election, core::Now now) {
    if (shared_status_.set_withdrawn(withdrawn) != withdrawn && !names().identity.empty()) {
      log(LogLevel::info, withdrawn ? "withdrew from the campaign" : "rejoined the campaign");
    }
    reporter_.set_wish(withdrawn ? "the application withdrew this replica as unfit to lead." : "");
    return withdrawn ? election.withdraw(now) : election.rejoin(now);
  };
}

void ElectionDriver::allow_claims(bool allowed) {
  feed([this, allowed](core::Election& election, core::Now now) {
    reporter_.set_wish(allowed ? "" : "the application withdrew this replica.");
    return allowed ? election.rejoin(now) : election.withdraw(now);
  });
}

std::function<void()> ElectionDriver::await_term(const Term& previous, Waiter handler) {
  if (const Term term = shared_status_.term_after(previous); term.token() != 0 || over_) {
    handler(over_ ? std::nullopt : std::optional{term});
    return [] {};
  }
  std::erase_if(waiters_, [](const auto& waiter) { return !*waiter; });
  return [weak = std::weak_ptr{waiters_.emplace_back(std::make_shared<Waiter>(std::move(handler)))}] {
    if (const auto waiter = weak.lock(); waiter && *waiter) {
      std::exchange(*waiter, nullptr)(std::nullopt);
    }
  };
}

void ElectionDriver::answer_waiters(const std::optional<Term>& term) {
  for (const auto& waiter : std::exchange(waiters_, {})) {
    if (*waiter) {
      (*waiter)(term);
    }
  }
}

void ElectionDriver::begin() {
  settings_->seed = random_seed();
  const auto settings = std::exchange(settings_, nullptr);
  election_.emplace(*settings);
  readiness_ = lock_->keep_ready();
  if (!instance_files_ || stop_due()) {
    start_campaign();
    return;
  }
  instance_start_ = instance_files_->enter(
      *lock_, {names().lease, names().identity, core::detail::machine_of(*election_).instance(), settings->timings},
      [this](LogLevel level, const std::string& message) { turn([&] { log(level, message); }); },
      [this](std::shared_ptr<InstanceLock> held) {
        instance_lock_ = std::move(held);
        start_campaign();
      },
      {});
}

void ElectionDriver::start_campaign() {
  campaigning_ = true;
  turn([&] { carry_out(stop_due() ? core::Actions{} : election_->tick(now())); });
  for (const auto& input : std::exchange(early_inputs_, {})) {
    feed(input);
  }
}

TermReporter::Log ElectionDriver::log_function() {
  return [this](LogLevel level, const std::string& message) { log(level, message); };
}

void ElectionDriver::after_turn() {
  shared_status_.expects_turn(wake_at());
  reporter_.sleeps_until(wake_at());
  if (turn_observer_) {
    turn_observer_(*election_);
  }
}

void ElectionDriver::let_go_of_instance_lock() {
  if (const auto held = std::exchange(instance_lock_, nullptr)) {
    held->outlast_by(
        core::detail::lock_outlasts_elector_by(election_->record(), core::detail::machine_of(*election_).instance()));
  }
}

void ElectionDriver::feed(const Input& input) {
  turn([&] {
    carry_out(input(*election_, now()));
    reporter_.set_wish({});
  });
}

void ElectionDriver::carry_out(const core::Actions& actions) {
  reporter_.runs(clock()->elapsed());
  for (const auto& action : actions) {
    if (running()) {
      std::visit([this](const auto& each) { perform(each); }, action);
    }
  }
}

bool ElectionDriver::follow_up() {
  if (in_term_ && clock()->elapsed() >= term_->watchdog()) {
    forfeit_ = StopReason::watchdog_expired;
  }
  if (const auto reason = std::exchange(forfeit_, std::nullopt)) {
    carry_out(election_->forfeit(now(), *reason));
  } else if (take_stop()) {
    carry_out(election_->stop(now()));
  } else if (owed_ != Owed::nothing && term_->idle()) {
    const bool drained = std::exchange(owed_, Owed::nothing) == Owed::drained;
    carry_out(drained ? election_->on_drained(now()) : election_->on_term_closed(now()));
  } else if (clock()->elapsed() >= reporter_.warning_due()) {
    reporter_.warn(clock()->elapsed(), election_->wake_at());
  } else {
    return false;
  }
  return true;
}

core::Instant ElectionDriver::wake_at() const {
  return std::min({campaigning_ ? election_->wake_at() : core::never, in_term_ ? term_->watchdog() : core::never,
                   reporter_.warning_due()});
}

void ElectionDriver::on_finished() {
  over_ = true;
  readiness_ = {};
  shared_status_.finished(diagnostic());
  answer_waiters(std::nullopt);
  // Not at once, since this may be inside one of their handlers.
  post([this] {
    instance_start_ = {};
    let_go_of_instance_lock();
    candidate_.reset();
    lock_.reset();
  });
}

void ElectionDriver::on_abandoned() {
  if (term_) {
    term_->detach();
    term_->end();
    signal_stop_(term_);
  }
}

template <class Object>
std::function<void(core::BasicReply<Object>)> ElectionDriver::reply_handler(core::RequestId id, Sent sent) {
  return [this, id, sent, at = clock()->elapsed()](core::BasicReply<Object> reply) {
    const auto* failure = std::get_if<core::Failure>(&reply);
    if (failure != nullptr) {
      shared_status_.request_failed(failure->code, sent == Sent::renewal);
    } else if (sent == Sent::renewal) {
      shared_status_.renewal_took(clock()->elapsed() - at);
    }
    if (sent != Sent::watch && std::is_same_v<Object, core::Record>) {
      reporter_.answered(clock()->elapsed(), at, sent == Sent::renewal, failure);
    }
    if (sent != Sent::watch || failure != nullptr) {
      requests().erase(id);
    }
    turn([&] {
      if constexpr (std::is_same_v<Object, core::Record>) {
        carry_out(election_->on_reply(now(), id, std::move(reply)));
        reporter_.sees(election_->record());
      } else {
        carry_out(election_->on_candidate_reply(now(), id, std::move(reply)));
      }
    });
  };
}

void ElectionDriver::perform(const core::Read& read) {
  requests()[read.id] = lock_->read(read.delivery, reply_handler<core::Record>(read.id));
}

void ElectionDriver::perform(const core::Write& write) {
  // A write that was decided before a callback threw would renew the Lease for work that has died.
  if (forfeit_ != StopReason::callback_failed) {
    requests()[write.id] = lock_->write(
        write.record, write.delivery, reply_handler<core::Record>(write.id, in_term_ ? Sent::renewal : Sent::request));
  }
}

void ElectionDriver::perform(const core::Watch& watch) {
  requests()[watch.id] = lock_->watch(watch.delivery, reply_handler<core::Record>(watch.id, Sent::watch));
}

void ElectionDriver::perform(const core::ReadCandidate& read) {
  requests()[read.id] = candidate_->read(read.delivery, reply_handler<core::CandidateRecord>(read.id));
}

void ElectionDriver::perform(const core::WriteCandidate& write) {
  requests()[write.id] =
      candidate_->write(write.record, write.delivery, reply_handler<core::CandidateRecord>(write.id));
}

void ElectionDriver::perform(const core::WatchCandidate& watch) {
  requests()[watch.id] = candidate_->watch(watch.delivery, reply_handler<core::CandidateRecord>(watch.id, Sent::watch));
}

void ElectionDriver::perform(const core::DeleteCandidate& erase) {
  requests()[erase.id] = candidate_->erase(erase.delivery, reply_handler<core::CandidateRecord>(erase.id));
}

void ElectionDriver::perform(const core::Cancel& cancel) { requests().erase(cancel.id); }

void ElectionDriver::perform(const core::StartTerm& start) {
  if (term_) {
    term_->detach();
  }
  term_ = std::make_shared<TermState>(clock(), start.token, start.deadline,
                                      [this, weak = weak_from_this(), on = executor()] {
                                        boost::asio::post(on, [this, weak] {
                                          if (const auto alive = weak.lock()) {
                                            wake();
                                          }
                                        });
                                      });
  term_->keep_alive(instance_lock_);
  in_term_ = true;
  shared_status_.term_started(term_);
  reporter_.started(clock()->elapsed(), start.deadline, *election_->record());
  lock_->note_term(names().identity, true, election_->record());
  log(LogLevel::info, "started leading, with token " + std::to_string(start.token));
  told_started_ = !has_failed();
  if (told_started_ && callbacks_.on_started_leading) {
    call([&] { callbacks_.on_started_leading(Term{term_}); });
  }
  if (!has_failed()) {
    answer_waiters(Term{term_});
  }
  reporter_.count_throttling_from_now();
}

void ElectionDriver::perform(const core::ExtendTerm& extend) {
  if (!term_->extend(extend.deadline)) {
    forfeit_ = StopReason::deadline_passed;
  } else {
    reporter_.renewed(clock()->elapsed(), extend.deadline);
  }
}

void ElectionDriver::perform(const core::Drain& /*drain*/) {
  owed_ = Owed::drained;
  reporter_.drains(election_->record());
  term_->begin_stop();
  signal_stop_(term_);
}

void ElectionDriver::perform(const core::EndTerm& end) {
  owed_ = Owed::closed;
  in_term_ = false;
  term_->end();
  const TermEnd account = reporter_.ended(clock()->elapsed(), end.reason, election_->record());
  signal_stop_(term_);
  lock_->note_term_end(names().identity, account, election_->record());
  const bool stopped = !std::exchange(told_started_, false) || !callbacks_.on_stopped_leading ||
                       call([&] { callbacks_.on_stopped_leading(end.reason); });
  log(end.reason == StopReason::released || end.reason == StopReason::yielded ? LogLevel::info : LogLevel::warning,
      "stopped leading: " + to_string(account), to_string(account.cause));
  if (!stopped) {
    finish();  // The work may still be running, so the Lease is left to expire.
  }
}

void ElectionDriver::perform(const core::NewLeader& leader) {
  const Leader present{leader.identity, leader.value};
  if (shared_status_.leader_is(present).identity != leader.identity) {
    log(LogLevel::debug, leader.identity.empty() ? "there is no leader" : "the leader is " + quote(leader.identity));
    if (callbacks_.on_new_leader && !has_failed()) {
      call([&] { callbacks_.on_new_leader(leader.identity); });
    }
  }
  if (on_change_ && !has_failed()) {
    call([&] { on_change_(present); });
  }
}

void ElectionDriver::perform(const core::Notice& notice) {
  shared_status_.noticed(notice);
  log(notice);
}

void ElectionDriver::perform(const core::Finish& finish) { Driver::finish(finish.error); }

}  // namespace leasehold::detail
