#include "recipes/election/election_driver.hpp"

#include "recipes/witness/proof_of_death.hpp"
#include "runtime/settings_from.hpp"

#include <algorithm>
#include <utility>

namespace leasehold::detail {
namespace {

/// Null for an empty function.
template <class Function>
std::shared_ptr<const Function> shared_callback(Function function) {
  return function ? std::make_shared<const Function>(std::move(function)) : nullptr;
}

template <class Argument>
std::function<void(TermKey, Argument)> ignoring_key(std::function<void(Argument)> callback) {
  if (!callback) {
    return nullptr;
  }
  return [callback = std::move(callback)](TermKey, Argument argument) { callback(std::move(argument)); };
}

}  // namespace

ElectionDriver::ElectionDriver(std::unique_ptr<Lock> lock, Callbacks callbacks, const Options& options)
    : Driver{required(lock).get_executor(), lock->clock(), options.logger, {lock->name(), options.identity}},
      lock_{std::move(lock)},
      on_new_leader_{shared_callback(std::move(callbacks.on_new_leader))},
      candidate_{lock_->make_candidate_store(options.identity)},
      settings_{std::make_unique<core::Settings>(settings_from(options, candidate_ != nullptr, lock_->spreads_load()))},
      shared_status_{options},
      reporter_{options.timings, options.priority, shared_status_, log_function()},
      terms_{*this,
             {ignoring_key(std::move(callbacks.on_started_leading)),
              ignoring_key(std::move(callbacks.on_stopped_leading))}},
      instance_files_{InstanceFiles::of(options.witness_directory)},
      peers_{*this, options.ride_out},
      timings_{options.timings},
      drain_timeout_{options.drain_timeout} {
  core::validate(*settings_);
  peers_.validate(*settings_);
  settings_->advice_when_idle = candidate_ ? candidate_->advice_when_idle() : "";
  if (options.start_withdrawn) {
    early_inputs_.push_back(withdrawal(true));
  }
}

ElectionDriver::ElectionDriver(std::unique_ptr<Lock> lock, LeaderCallback on_change, const ObserverOptions& options)
    : Driver{required(lock).get_executor(), lock->clock(), options.logger, {lock->name()}},
      lock_{std::move(lock)},
      on_change_{shared_callback(std::move(on_change))},
      settings_{std::make_unique<core::Settings>(settings_from({.timings = options.timings}))},
      shared_status_{{.timings = options.timings}},
      reporter_{options.timings, 0, shared_status_, log_function()},
      terms_{*this, {}},
      peers_{*this, {}},
      early_inputs_{withdrawal(true)} {
  core::validate(*settings_);
}

ElectionDriver::~ElectionDriver() {
  port().clear();
  rider_.reset();
  let_go_of_instance_lock();
}

Status ElectionDriver::status() const {
  Status status = inherited() ? Status{.state = Status::State::finished}
                              : shared_status_.status(clock()->elapsed(), terms_.start_waits_since());
  status.lease = names().lease;
  status.identity = names().identity;
  return status;
}

void ElectionDriver::give(Input input) {
  post([this, input = std::move(input)] {
    if (campaigning_) {
      feed(input);
    } else {
      early_inputs_.push_back(input);
    }
  });
}

void ElectionDriver::carry(std::shared_ptr<Rider> rider) {
  if (was_given_rider_.exchange(true)) {
    throw Error{Errc::invalid_options,
                "an elector takes one job or one schedule, since its Lease records one. Make an elector for each."};
  }
  post([this, rider = std::move(rider)] {
    campaigning_ ? turn([&] { take_on(rider); }) : between_turns([&] { rider_ = rider; });
  });
}

void ElectionDriver::take_on(std::shared_ptr<Rider> rider) {
  rider_ = std::move(rider);
  if (election_->record()) {
    rider_->see(*election_->record());
  }
  if (in_term_) {
    const Term term = shared_status_.term();
    rider_->term_started(TermState::of(term), false);
    term.keep() ? renew_now() : rider_->term_drains();
  }
}

void ElectionDriver::renew_now() {
  core::detail::machine_of(*election_).hasten_renewal();
  tick();
}

void ElectionDriver::step_down(std::string heir) {
  give([this, heir = std::move(heir)](core::Election& election, core::Now now) {
    reporter_.set_wish("the application stepped down, for " + (heir.empty() ? "any other replica" : quote(heir)) + ".");
    return election.step_down(now, heir);
  });
}

void ElectionDriver::set_priority(std::int32_t priority) {
  give([this, priority](core::Election& election, core::Now now) {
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

void ElectionDriver::begin() {
  settings_->seed = random_seed();
  const auto settings = std::exchange(settings_, nullptr);
  election_.emplace(*settings);
  deputise(*settings);
  readiness_ = lock_->keep_ready();
  if (!instance_files_ || stop_due()) {
    start_campaign();
    return;
  }
  instance_start_ = instance_files_->enter(
      *lock_,
      {names().lease, names().identity, core::detail::machine_of(*election_).instance(), settings->timings,
       peers_.long_duration(settings->timings)},
      [this](LogLevel level, const std::string& message) { turn([&] { log(level, message); }); },
      [this](std::shared_ptr<InstanceLock> held) {
        instance_lock_ = std::move(held);
        start_campaign();
      },
      {});
}

void ElectionDriver::deputise(const core::Settings& settings) {
  auto* link = peers_.begin([this](const core::detail::PeerMessage& message) {
    deputation_->receive(clock()->elapsed(), message);
    tick();
  });
  if (link != nullptr) {
    deputation_ = peers_.support().deputise(*election_, settings, *link);
  }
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

/// on_stopped_leading may be waiting its turn, and must not be told that a release follows once that is untrue.
void ElectionDriver::follow_closing_term() {
  const auto& machine = core::detail::machine_of(*election_);
  const auto& lifecycle = machine.lifecycle();
  if (in_term_ || !is_by_choice(lifecycle.last_reason())) {
    return;
  }
  if (!machine.holds_lease()) {
    terms_.end_tenure(machine.record() ? StopReason::lease_changed : StopReason::lease_deleted);
  } else if (lifecycle.closing()) {
    const bool renews = lifecycle.renews(lifecycle.deadline());
    terms_.extend_tenure(lifecycle.deadline(), renews ? StopReason::deadline_passed : StopReason::drain_timed_out);
  }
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
  follow_closing_term();
  for (const auto& action : actions) {
    if (running()) {
      std::visit([this](const auto& each) { perform(each); }, action);
    }
  }
  for (const auto& news :
       deputation_&& running() ? deputation_->take_news() : std::vector<core::detail::DeputyNews>{}) {
    if (reporter_.hears(news)) {
      peers_.tell_deputies(news.identities);
    }
  }
}

bool ElectionDriver::follow_up() {
  if (const auto reason = std::exchange(forfeit_, std::nullopt)) {
    carry_out(election_->forfeit(now(), *reason));
  } else if (take_stop()) {
    carry_out(election_->stop(now()));
  } else if (const auto progress = terms_.take_progress(); !progress.wedged.empty()) {
    forfeit_ = StopReason::watchdog_expired;
  } else if (!progress.empty()) {
    carry_out(progress.closed.empty() ? election_->on_drained(now()) : election_->on_term_closed(now()));
  } else if (clock()->elapsed() >= reporter_.warning_due()) {
    reporter_.warn(clock()->elapsed(), election_->wake_at());
  } else if (!rider_ || !rider_->follow_up()) {
    if (finish_ && !rider_->holds_up_finish()) {
      finish(finish_->error);
    }
    return false;
  }
  return true;
}

core::Instant ElectionDriver::wake_at() const {
  return std::min({campaigning_ ? election_->wake_at() : core::never, terms_.wake_at(), reporter_.warning_due(),
                   rider_ ? rider_->wake_at() : core::never});
}

void ElectionDriver::on_finished() {
  readiness_ = {};
  if (rider_) {
    rider_->finished();
  }
  shared_status_.finished(diagnostic());
  // Not at once, since this may be inside one of their handlers.
  post([this] {
    instance_start_ = {};
    let_go_of_instance_lock();
    peers_.end([this] { deputation_.reset(); });
    candidate_.reset();
    lock_.reset();
  });
}

void ElectionDriver::on_abandoned() {
  terms_.abandon();
  if (rider_) {
    rider_->abandon();
  }
  if (deputation_ && !has_crashed()) {
    deputation_->part();
  }
  peers_.go_deaf();
}

template <class Request>
void ElectionDriver::perform(const Request& request) {
  constexpr bool is_write = std::is_same_v<Request, core::Write>;
  constexpr bool is_watch = std::is_same_v<Request, core::Watch> || std::is_same_v<Request, core::WatchCandidate>;
  const Sent unless_watch = is_write && in_term_ ? Sent::renewal : Sent::request;
  const auto on_reply = [this, sent = is_watch ? Sent::watch : unless_watch, at = clock()->elapsed()](
                            core::RequestId id, auto reply) { this->receive(id, std::move(reply), sent, at); };
  if constexpr (is_write) {
    std::optional<core::Write> amended;
    if (hooks_.on_write) {
      core::Record draft = request.record;
      call([&] { hooks_.on_write(draft); });
      amended.emplace(request).record.notes = std::move(draft.notes);
    }
    if (rider_) {
      rider_->amend((amended ? *amended : amended.emplace(request)).record);
    }
    // A write that was decided before a callback threw would renew the Lease for work that has died.
    if (forfeit_ != StopReason::callback_failed) {
      port().perform(*lock_, amended ? *amended : request, on_reply);
    }
  } else if constexpr (std::is_same_v<Request, core::Read> || std::is_same_v<Request, core::Watch>) {
    port().perform(*lock_, request, on_reply);
  } else {
    port().perform(*candidate_, request, on_reply);
  }
}

void ElectionDriver::receive(core::RequestId id, core::Reply reply, Sent sent, core::Instant sent_at) {
  const auto* failure = std::get_if<core::Failure>(&reply);
  if (failure != nullptr) {
    shared_status_.request_failed(failure->code, sent == Sent::renewal);
  } else if (sent == Sent::renewal) {
    shared_status_.renewal_took(clock()->elapsed() - sent_at);
  }
  if (sent != Sent::watch) {
    reporter_.answered(clock()->elapsed(), sent_at, sent == Sent::renewal, failure);
  }
  turn([&] {
    if (!peers_.listen_after(reply, *lock_)) {
      return;
    }
    call_hooks(reply, sent);
    carry_out(election_->on_reply(now(), id, std::move(reply)));
    reporter_.sees(election_->record());
  });
}

void ElectionDriver::receive(core::RequestId id, core::CandidateReply reply, Sent /*sent*/, core::Instant /*sent_at*/) {
  if (const auto* failure = std::get_if<core::Failure>(&reply)) {
    shared_status_.request_failed(failure->code, false);
  }
  turn([&] { carry_out(election_->on_candidate_reply(now(), id, std::move(reply))); });
}

void ElectionDriver::call_hooks(const core::Reply& reply, Sent sent) {
  const auto* snapshot = std::get_if<core::Snapshot>(&reply);
  if (snapshot != nullptr && snapshot->record && rider_ && rider_->see(*snapshot->record)) {
    carry_out(election_->stop(now()));
  }
  if (snapshot != nullptr && hooks_.on_record) {
    call([&] { hooks_.on_record(snapshot->record); });
    if (stop_asked() || has_failed()) {
      carry_out(election_->stop(now()));
    }
  } else if (snapshot == nullptr && sent != Sent::watch && hooks_.on_failure) {
    call([&] { hooks_.on_failure(std::get<core::Failure>(reply)); });
  }
}

void ElectionDriver::perform(const core::StartTerm& start) {
  terms_.begin_tenure(start.deadline, instance_lock_);
  in_term_ = true;
  const auto term = terms_.start(only_term, start.token);
  shared_status_.term_started(term);
  if (rider_) {
    rider_->term_started(term, true);
  }
  reporter_.started(clock()->elapsed(), start.deadline, *election_->record());
  lock_->note_term_start(names().identity, election_->record());
  log(LogLevel::info, "started leading, with token " + std::to_string(start.token));
  terms_.tell_started(only_term);
  reporter_.count_throttling_from_now();
}

void ElectionDriver::perform(const core::ExtendTerm& extend) {
  if (!terms_.extend_tenure(extend.deadline)) {
    forfeit_ = StopReason::deadline_passed;
    return;
  }
  reporter_.renewed(clock()->elapsed(), extend.deadline);
  if (hooks_.on_extended) {
    call(hooks_.on_extended);
  }
}

void ElectionDriver::perform(const core::Drain& /*drain*/) {
  reporter_.drains(election_->record());
  terms_.drain(only_term);
  if (rider_) {
    rider_->term_drains();
  }
}

void ElectionDriver::perform(const core::EndTerm& end) {
  in_term_ = false;
  terms_.end(only_term);
  TermEnd account = reporter_.explain(clock()->elapsed(), end.reason, election_->record(),
                                      deputation_ ? deputation_->why_lapsed() : "");
  if (rider_) {
    rider_->term_ended(account);
  }
  if (hooks_.on_ending) {
    call([&] { hooks_.on_ending(account); });
    account.reason = end.reason;
  }
  if (account.cause == Cause::application) {
    core::detail::machine_of(*election_).lifecycle().blame_work();
  }
  reporter_.ended(clock()->elapsed(), account);
  lock_->note_term_end(names().identity, account, election_->record());
  const bool stopped = terms_.tell_stopped(only_term, end.reason);
  log(is_routine(account) ? LogLevel::info : LogLevel::warning, "stopped leading: " + to_string(account),
      to_string(account.cause));
  if (!stopped) {
    finish();  // The work may still be running, so the Lease is left to expire.
  }
}

void ElectionDriver::perform(const core::NewLeader& leader) {
  const Leader present{leader.identity, leader.value};
  if (shared_status_.leader_is(present).identity != leader.identity) {
    log(LogLevel::debug, leader.identity.empty() ? "there is no leader" : "the leader is " + quote(leader.identity));
    if (on_new_leader_ && !has_failed()) {
      tell({.code = [callback = on_new_leader_, present] { (*callback)(present.identity); }, .news_of = this});
    }
  }
  if (on_change_ && !has_failed()) {
    tell({.code = [callback = on_change_, present] { (*callback)(present); }, .news_of = this});
  }
  announce_news();
}

void ElectionDriver::perform(const core::Notice& notice) {
  shared_status_.noticed(notice);
  log(notice);
}

void ElectionDriver::perform(const core::Finish& finish) {
  if (rider_) {
    port().clear();
    finish_ = std::make_unique<core::Finish>(finish);
  } else {
    Driver::finish(finish.error);
  }
}

}  // namespace leasehold::detail
