#include "recipes/shards/shards_driver.hpp"

#include "support/entropy.hpp"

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
      .rations_watches = store->rations_watches(),
      .starts_withdrawn = options.start_withdrawn};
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
      peers_{*this, options.ride_out},
      state_{std::make_shared<ShardsState>(options, std::move(callbacks.on_started))},
      sessions_{options, [this](LogLevel level, const std::string& message) { log(level, message); }},
      on_extended_{std::make_shared<const std::function<void()>>(std::move(callbacks.on_extended))},
      terms_{*this, {std::bind_front(&ShardsState::load, state_), std::move(callbacks.on_stopped)}} {
  peers_.validate(settings_.member);
}

ShardsStatus ShardsDriver::status() const {
  ShardsStatus status =
      inherited() ? ShardsStatus{.count = count(), .unowned = count()} : state_->status(clock()->elapsed());
  if (!inherited()) {
    Status session = sessions_.status(clock()->elapsed());
    status.in_session = session.leading();
    status.sessions = std::move(session.counters);
    status.last_session_end = std::move(session.last_end);
    status.margin = session.margin;
    status.ride_out = std::move(session.ride_out);
  }
  status.group = settings_.group;
  status.identity = names().identity;
  return status;
}

void ShardsDriver::give_up(Shard shard) {
  if (!inherited()) {
    give_up(shard, state_->token(shard), "was given up");
  }
}

void ShardsDriver::work_threw(Shard shard, const Term& term, const std::exception_ptr& exception) {
  give_up(shard, term.token(), "threw " + describe(exception));
}

void ShardsDriver::give_up(Shard shard, std::uint64_t token, std::string why) {
  post([this, shard, token, why = std::move(why)] {
    turn([&] {
      if (token == 0) {
        return;
      }
      const bool runs = machine_->runs(shard, token);
      // What fails one shard often fails thousands.
      const bool is_news = clock()->elapsed() - settings_.member.timings.retry_period >= failure_logged_at_;
      failure_logged_at_ = is_news ? clock()->elapsed() : failure_logged_at_;
      log(is_news ? LogLevel::warning : LogLevel::debug,
          "the work of shard " + std::to_string(shard) + " " + why +
              (runs ? ", so the shard goes to another member if there is one" : " as its term was ending"));
      if (runs) {
        state_->term_failed();
        carry_out(machine_->give_up(now(), shard));
      }
    });
  });
}

void ShardsDriver::set_withdrawn(bool withdrawn) {
  post([this, withdrawn] {
    if (std::exchange(settings_.starts_withdrawn, withdrawn) != withdrawn) {
      turn([&] {
        log(LogLevel::info, withdrawn ? "withdrew from the group" : "rejoined the group");
        carry_out(machine_->set_withdrawn(now(), withdrawn));
      });
    }
  });
}

void ShardsDriver::publish(std::string value) {
  post([this, value = std::move(value)] {
    settings_.member.value = value;
    turn([&] { carry_out(machine_->publish(now(), value)); });
  });
}

void ShardsDriver::require_work(bool is_given) {
  if (!is_given) {
    throw Error{Errc::invalid_options, "run_for_each() was given an empty function. Pass it the work."};
  }
}

void ShardsDriver::add_worker(const ShardsState::Worker& worker) {
  if (!inherited()) {
    state_->add_worker(worker);
  }
}

void ShardsDriver::begin() {
  auto settings = settings_;
  settings.member.seed = random_seed();
  settings.peers = peers_.begin([this](const auto& message) { carry_out(machine_->on_message(now(), message)); });
  settings.ride_out = settings.peers != nullptr ? peers_.support().longest() : core::Duration{};
  machine_.emplace(std::move(settings));
  leases_->begin({[this](core::detail::LeaseHandle lease, core::RequestId id, core::Reply reply) {
                    sessions_.answered(clock()->elapsed(), lease, id, std::get_if<core::Failure>(&reply));
                    turn([&] {
                      if (peers_.listen_after(reply, leases_->table())) {
                        carry_out(machine_->on_reply(now(), lease, id, std::move(reply)));
                      }
                    });
                  },
                  [this](core::RequestId id, const core::Listing& listing) {
                    sessions_.answered(clock()->elapsed(), 0, id, std::get_if<core::Failure>(&listing));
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
  sessions_.terms().runs(clock()->elapsed());
  for (auto& action : actions) {
    if (running()) {
      std::visit([this](auto& each) { perform(std::move(each)); }, action);
    }
  }
}

bool ShardsDriver::follow_up() {
  // The machine hears of a longer excuse before any progress, and of a shorter one only after the shards whose
  // callbacks have returned. That is why it is read first.
  const auto excuse = callbacks_excused_until();
  if (const auto reason = std::exchange(forfeit_, std::nullopt)) {
    carry_out(machine_->forfeit(now(), *reason));
  } else if (take_stop()) {
    carry_out(machine_->stop(now()));
  } else if (const auto progress = excuse > excused_until_ ? TermSet::Progress{} : terms_.take_progress();
             !progress.empty()) {
    report(progress);
  } else if (std::exchange(excused_until_, excuse) != excuse) {
    carry_out(machine_->excuse_until(now(), excuse));
  } else if (clock()->elapsed() >= sessions_.warning_due()) {
    sessions_.terms().warn(clock()->elapsed(), machine_->wake_at());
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

core::Instant ShardsDriver::callbacks_excused_until() const {
  const core::Settings& member = settings_.member;
  const auto moved_at = terms_.stops_moved_at();
  return moved_at == core::long_ago ? moved_at : moved_at + std::max(member.drain_timeout, member.timings.retry_period);
}

void ShardsDriver::report(const TermSet::Progress& progress) {
  if (!progress.closed.empty()) {
    carry_out(machine_->on_closed(now(), progress.closed));
  }
  for (const Shard shard : progress.wedged) {
    state_->term_failed();
    carry_out(machine_->forfeit(now(), shard, StopReason::watchdog_expired));
  }
  if (!progress.drained.empty()) {
    carry_out(machine_->on_drained(now(), progress.drained));
  }
}

core::Instant ShardsDriver::wake_at() const {
  return std::min({machine_->wake_at(), terms_.wake_at(), sessions_.warning_due()});
}

void ShardsDriver::after_turn() {
  for (const Shard shard : machine_->stuck()) {
    terms_.give_up_on(shard);
  }
  std::string stuck;
  if (const auto& shards = machine_->stuck(); !shards.empty()) {
    stuck = "the work of shard " + std::to_string(*shards.begin()) + " still runs, over " +
            format_duration(settings_.member.timings.lease_duration) +
            " after its term ended. It holds a guard, or a callback blocks.";
  }
  state_->turn_ended(wake_at(), troubles_.empty() ? explain(obstacle_) : troubles_.begin()->second, std::move(stuck),
                     machine_->is_withdrawn());
  sessions_.terms().sleeps_until(wake_at());
}

std::string ShardsDriver::explain(Machine::Obstacle obstacle) const {
  switch (obstacle) {
    case Machine::Obstacle::none: break;
    case Machine::Obstacle::foreign_lease: return core::explain_other_kind(machine_->lease_kind());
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
    case Machine::Obstacle::no_room_for_value:
      return "the group's table has no room for this member's new value, so the old one stays. Publish a shorter one.";
    case Machine::Obstacle::drained:
      return "an operator has drained this member, so it stays out of the group. leasehold drain --undo lets it back "
             "in.";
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

void ShardsDriver::on_abandoned() {
  terms_.abandon();
  if (machine_ && !has_crashed()) {
    machine_->part();
  }
  peers_.go_deaf();
}

void ShardsDriver::on_finished() {
  leases_->end();
  // Not at once, since this may be inside one of its inputs.
  post([this] { peers_.end([this] { machine_.reset(); }); });
  if (inherited()) {
    return;
  }
  terms_.abandon();
  if (has_failed()) {
    terms_.tell_all_stopped();
  }
  state_->finished(diagnostic());
}

void ShardsDriver::perform(const core::detail::OpenLease& open) {
  sessions_.opened(open);
  leases_->perform(open);
}

void ShardsDriver::perform(const core::detail::CloseLease& close) {
  troubles_.erase(close.lease);
  leases_->perform(close);
}

void ShardsDriver::perform(core::detail::OnLease on) {
  if (const auto* notice = std::get_if<core::Notice>(&on.action)) {
    note_trouble(on.lease, *notice);
  } else {
    sessions_.sent(clock()->elapsed(), on);
    leases_->perform(std::move(on));
  }
}

void ShardsDriver::perform(const core::detail::StartSession& start) {
  const auto& tenure = terms_.begin_tenure(start.deadline, leases_->instance_lock());
  state_->set_session(tenure);
  sessions_.started(clock()->elapsed(), start, tenure);
  log(LogLevel::info, "started a session");
}

void ShardsDriver::perform(const core::detail::ExtendSession& extend) {
  if (!terms_.extend_tenure(extend.deadline)) {
    forfeit_ = forfeit_.value_or(StopReason::deadline_passed);
    return;
  }
  sessions_.terms().renewed(clock()->elapsed(), extend.deadline);
  if (*on_extended_ && !has_failed()) {
    tell({.code = [callback = on_extended_] { (*callback)(); }, .news_of = this});
  }
}

void ShardsDriver::perform(const core::detail::EndSession& session) {
  terms_.end_tenure(session.end.reason);
  const TermEnd end = sessions_.ended(clock()->elapsed(), session);
  state_->set_session(nullptr);
  log(end.reason == StopReason::released ? LogLevel::info : LogLevel::warning,
      "the session has ended, and with it this member's terms: " + to_string(end), to_string(end.cause));
}

void ShardsDriver::perform(const core::detail::StartShard& start) {
  state_->term_started(start.shard, terms_.start(start.shard, start.token));
  terms_.tell_started(start.shard);
}

void ShardsDriver::perform(const core::detail::DrainShard& drain) {
  state_->term_drains();
  terms_.drain(drain.shard);
}

void ShardsDriver::perform(const core::detail::EndShard& end) {
  state_->term_ended(end.shard, end.reason, terms_.end(end.shard));
  if (sessions_.in_session() && !is_by_choice(end.reason)) {
    log(LogLevel::warning,
        "the term on shard " + std::to_string(end.shard) + " has ended: " + std::string{to_string(end.reason)});
  }
  if (!terms_.tell_stopped(end.shard, end.reason)) {
    finish();  // The work may still be running, so the session is left to expire.
  }
}

void ShardsDriver::perform(const core::detail::DeputyNews& news) {
  if (sessions_.terms().hears(news)) {
    peers_.tell_deputies(news.identities);
  }
}

void ShardsDriver::perform(const core::detail::NewTable& news) {
  stored_count_ = news.table ? news.table->count() : 0;
  state_->set_table(news.table);
}

}  // namespace leasehold::detail
