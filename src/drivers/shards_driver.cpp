#include "drivers/shards_driver.hpp"

#include "support/entropy.hpp"

#include <boost/asio/post.hpp>

#include <algorithm>
#include <utility>

namespace leasehold::detail {

std::shared_ptr<ShardsDriver> ShardsDriver::make(std::shared_ptr<Store> store, const std::string& group,
                                                 const ShardOptions& options, ShardCallbacks callbacks) {
  if (!store) {
    throw Error{Errc::invalid_options, "a null pointer was given for the store. Open one from a StoreSource."};
  }
  core::detail::ShardsSettings settings{
      .group = group,
      .count = options.count,
      .member = {.identity = options.identity,
                 .timings = options.timings,
                 .drain_timeout = options.drain_timeout,
                 .value = options.value},
      .rebalance_after = options.rebalance_after.value_or(options.timings.lease_duration),
      .note_bytes = store->note_bytes(),
      .observes_only = options.observe_only,
      .rations_watches = store->rations_watches()};
  validate(settings);
  auto leases = std::make_unique<ShardLeases>(std::move(store), group, options);
  settings.member.spreads_load = leases->table().spreads_load();
  return std::make_shared<ShardsDriver>(std::move(leases), std::move(settings), options, std::move(callbacks));
}

ShardsDriver::ShardsDriver(std::unique_ptr<ShardLeases> leases, core::detail::ShardsSettings settings,
                           const ShardOptions& options, ShardCallbacks callbacks)
    : Driver{leases->table().get_executor(),
             leases->table().clock(),
             options.logger,
             {leases->table().name(), options.identity}},
      leases_{std::move(leases)},
      settings_{std::move(settings)},
      callbacks_{std::move(callbacks)},
      state_{options} {}

ShardsStatus ShardsDriver::status() const {
  ShardsStatus status =
      inherited() ? ShardsStatus{.count = count(), .unowned = count()} : state_.status(clock()->elapsed());
  status.group = settings_.group;
  status.identity = names().identity;
  return status;
}

void ShardsDriver::begin() {
  auto settings = settings_;
  settings.member.seed = random_seed();
  machine_.emplace(std::move(settings));
  leases_->begin({[this](core::detail::LeaseHandle lease, core::RequestId id, core::Reply reply) {
                    turn([&] { carry_out(machine_->on_reply(now(), lease, id, std::move(reply))); });
                  },
                  [this](core::RequestId id, const core::detail::Listing& listing) {
                    turn([&] { carry_out(machine_->on_listed(now(), id, listing)); });
                  },
                  // A release for a dead predecessor can outlast the run by a moment.
                  [this, weak = weak_from_this()](LogLevel level, const std::string& message) {
                    if (const auto alive = weak.lock()) {
                      turn([&] { log(level, message); });
                    }
                  }});
  wake();
}

void ShardsDriver::carry_out(core::detail::ShardsActions actions) {
  for (auto& action : actions) {
    if (running()) {
      std::visit([this](auto& each) { perform(std::move(each)); }, action);
    }
  }
}

bool ShardsDriver::follow_up() {
  if (const auto reason = std::exchange(forfeit_, std::nullopt)) {
    carry_out(machine_->forfeit(now(), *reason));
  } else if (take_stop()) {
    carry_out(machine_->stop(now()));
  } else if (!watchdogs_.empty() && clock()->elapsed() >= watchdogs_.begin()->first) {
    check_watchdog(watchdogs_.begin()->second);
  } else if (report_idle_work()) {
    return true;
  } else if (obstacle_ != machine_->obstacle()) {
    obstacle_ = machine_->obstacle();
    if (obstacle_ != Machine::Obstacle::none) {
      log(LogLevel::warning, explain(obstacle_));
    }
  } else {
    return false;
  }
  return true;
}

void ShardsDriver::check_watchdog(Shard shard) {
  const auto moment = clock()->elapsed();  // First, or a pause here would pass for a wedged worker.
  const auto due = work_.at(shard).term->watchdog();
  schedule_watchdog(shard, moment < due ? due : core::never);
  if (moment >= due) {
    carry_out(machine_->forfeit(now(), shard, StopReason::watchdog_expired));
  }
}

void ShardsDriver::schedule_watchdog(Shard shard, core::Instant due) {
  watchdogs_.erase({std::exchange(work_.at(shard).watchdog, due), shard});
  if (due != core::never) {
    watchdogs_.emplace(due, shard);
  }
}

bool ShardsDriver::report_idle_work() {
  std::vector<Shard> woken;
  {
    const std::scoped_lock lock{wakes_.mutex};
    woken.swap(wakes_.shards);
  }
  for (const Shard shard : woken) {
    if (const auto found = work_.find(shard); found != work_.end() && found->second.phase != Work::Phase::closing) {
      schedule_watchdog(shard, found->second.term->watchdog());
    }
    to_look_at_.push_back(shard);
  }
  std::vector<Shard> drained;
  std::vector<Shard> closed;
  for (const Shard shard : std::exchange(to_look_at_, {})) {
    const auto found = work_.find(shard);
    if (found == work_.end() || !found->second.term->idle()) {
      continue;
    }
    if (found->second.phase == Work::Phase::draining) {
      found->second.phase = Work::Phase::drained;
      drained.push_back(shard);
    } else if (found->second.phase == Work::Phase::closing) {
      found->second.term->detach();
      work_.erase(found);
      closed.push_back(shard);
    }
  }
  if (!closed.empty()) {
    carry_out(machine_->on_closed(now(), closed));
  }
  if (!drained.empty() && running()) {
    carry_out(machine_->on_drained(now(), drained));
  }
  return !woken.empty() || !closed.empty() || !drained.empty();
}

std::function<void()> ShardsDriver::waker(Shard shard) {
  // A term is detached before the driver goes, so `this` is alive whenever it calls.
  return [this, shard] {
    const std::scoped_lock lock{wakes_.mutex};
    wakes_.shards.push_back(shard);
    if (wakes_.shards.size() == 1) {
      boost::asio::post(executor(), [this, weak = weak_from_this()] {
        if (const auto alive = weak.lock()) {
          turn([] {});
        }
      });
    }
  };
}

core::Instant ShardsDriver::wake_at() const {
  return std::min(machine_->wake_at(), watchdogs_.empty() ? core::never : watchdogs_.begin()->first);
}

void ShardsDriver::after_turn() {
  std::string stuck;
  if (const auto& shards = machine_->stuck(); !shards.empty()) {
    stuck = "the work of shard " + std::to_string(*shards.begin()) + " still runs, over " +
            format_duration(settings_.member.timings.lease_duration) +
            " after its term ended. It holds a guard, or a callback blocks.";
  }
  state_.turn_ended(wake_at(), troubles_.empty() ? explain(obstacle_) : troubles_.begin()->second, std::move(stuck));
}

std::string ShardsDriver::explain(Machine::Obstacle obstacle) const {
  switch (obstacle) {
    case Machine::Obstacle::none: break;
    case Machine::Obstacle::foreign_lease: return core::detail::explain_other_kind(machine_->lease_kind());
    case Machine::Obstacle::later_format:
      return "the group's table was written by a later release of leasehold, so this member waits. Upgrade it.";
    case Machine::Obstacle::spoilt_table:
      return "the group's table has been edited, copied or put back, so it cannot be trusted. The members replace it, "
             "which ends every term once.";
    case Machine::Obstacle::other_count:
      return "the group has " + std::to_string(stored_count_) + " shards, but the count here is " +
             std::to_string(count()) +
             ", so this process takes no part. Give it the group's count, or to change that, stop all the members "
             "that have the old one.";
    case Machine::Obstacle::table_full:
      return "the group's table has no room for another member, so this one waits. Run at most 255, or use shorter "
             "identities and values, or fewer shards.";
    case Machine::Obstacle::list_incomplete:
      return "a list of the group's Leases does not show this member's own, so the new table stays closed. Grant the "
             "permission to list.";
  }
  return {};
}

void ShardsDriver::note_trouble(core::detail::LeaseHandle source, const core::Notice& notice) {
  // An outage troubles every Lease, and is logged once.
  const bool alone = troubles_.size() == troubles_.count(source);
  if (notice.kind == core::Notice::Kind::trouble) {
    troubles_[source] = notice.message;
  } else if (notice.kind == core::Notice::Kind::recovered) {
    troubles_.erase(source);
  }
  alone ? log(notice) : log(LogLevel::debug, notice.message);
}

void ShardsDriver::on_finished() {
  leases_->end();
  if (inherited()) {
    return;
  }
  on_abandoned();
  // One on_stopped has thrown, and the other shards' work must stop all the same.
  for (auto& [shard, work] : work_) {
    if (has_failed() && work.phase != Work::Phase::closing && std::exchange(work.told_started, false) &&
        callbacks_.on_stopped) {
      call([&, ended = shard] { callbacks_.on_stopped(ended, StopReason::callback_failed); });
    }
  }
  state_.finished(diagnostic());
}

void ShardsDriver::on_abandoned() {
  if (session_) {
    session_->end();
  }
  for (const auto& [shard, work] : work_) {
    work.term->detach();
    work.term->end();
    signal_stop_(work.term);
  }
}

void ShardsDriver::perform(const core::detail::CloseLease& close) {
  troubles_.erase(close.lease);
  leases_->perform(close);
}

void ShardsDriver::perform(core::detail::OnLease on) {
  if (const auto* notice = std::get_if<core::Notice>(&on.action)) {
    note_trouble(on.lease, *notice);
  } else {
    leases_->perform(std::move(on));
  }
}

void ShardsDriver::perform(const core::detail::StartSession& start) {
  session_ = std::make_shared<TermState>(clock(), 0, start.deadline, nullptr);
  session_->keep_alive(leases_->instance_lock());
  state_.set_session(session_);
  log(LogLevel::info, "started a session");
}

void ShardsDriver::perform(const core::detail::ExtendSession& extend) {
  if (!session_->extend(extend.deadline) && !forfeit_) {
    forfeit_ = StopReason::deadline_passed;
  }
}

void ShardsDriver::perform(const core::detail::EndSession& end) {
  std::exchange(session_, nullptr)->end();
  state_.set_session(nullptr);
  log(end.reason == StopReason::released ? LogLevel::info : LogLevel::warning,
      "the session has ended, and with it this member's terms: " + std::string{to_string(end.reason)});
}

void ShardsDriver::perform(const core::detail::StartShard& start) {
  const auto term = std::make_shared<TermState>(clock(), start.token, core::never, waker(start.shard));
  term->depend_on(session_);
  work_[start.shard] = {.term = term, .told_started = !has_failed() && Term{term}.valid()};
  state_.term_started(start.shard, term);
  // The session may have run out during the callbacks for other shards.
  if (callbacks_.on_started && work_.at(start.shard).told_started) {
    call([&] { callbacks_.on_started(start.shard, Term{term}); });
  }
}

void ShardsDriver::perform(const core::detail::DrainShard& drain) {
  Work& work = work_.at(drain.shard);
  work.phase = Work::Phase::draining;
  state_.term_drains();
  to_look_at_.push_back(drain.shard);
  work.term->begin_stop();
  signal_stop_(work.term);
}

void ShardsDriver::perform(const core::detail::EndShard& end) {
  Work& work = work_.at(end.shard);
  work.term->end();
  schedule_watchdog(end.shard, core::never);
  state_.term_ended(end.shard, end.reason, std::exchange(work.phase, Work::Phase::closing) != Work::Phase::running);
  to_look_at_.push_back(end.shard);
  signal_stop_(work.term);
  if (session_ && end.reason != StopReason::released && end.reason != StopReason::yielded) {
    log(LogLevel::warning,
        "the term on shard " + std::to_string(end.shard) + " has ended: " + std::string{to_string(end.reason)});
  }
  if (work.told_started && callbacks_.on_stopped && !call([&] { callbacks_.on_stopped(end.shard, end.reason); })) {
    finish();  // The work may still be running, so the session is left to expire.
  }
}

void ShardsDriver::perform(const core::detail::NewTable& news) {
  stored_count_ = news.table ? news.table->count() : 0;
  state_.set_table(news.table);
}

}  // namespace leasehold::detail
