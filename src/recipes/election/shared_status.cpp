#include "recipes/election/shared_status.hpp"

#include <leasehold/core/text.hpp>

#include <utility>

namespace leasehold::detail {

Term SharedStatus::term() const {
  const std::scoped_lock lock{mutex_};
  return Term{term_};
}

Leader SharedStatus::leader() const {
  const std::scoped_lock lock{mutex_};
  return leader_;
}

Status SharedStatus::status(core::Instant now, core::Instant start_queued) const {
  const std::scoped_lock lock{mutex_};
  const auto remaining = Term{term_}.remaining();
  const bool leading = remaining > core::Duration::zero();
  return {.state = state(leading),
          .leader = leader_,
          .token = leading ? term_->token() : 0,
          .remaining = remaining,
          .trouble = trouble_,
          .stuck = why_stuck(now, start_queued),
          .counters = counters_,
          .last_end = last_end_ ? std::optional{*last_end_} : std::nullopt,
          .margin = leading ? std::min(margin_, std::chrono::duration<double>{remaining} / whole_margin_) : 1,
          .kind = kind_,
          .ride_out = ride_out_ ? std::optional{*ride_out_} : std::nullopt,
          .schedule = schedule_ ? std::optional{*schedule_} : std::nullopt};
}

Status::State SharedStatus::state(bool leading) const {
  using State = Status::State;
  if (leading) {
    return term_->stop_token().stop_requested() ? State::draining : State::leading;
  }
  if (finished_ || !started_) {
    return finished_ ? State::finished : State::not_started;
  }
  return withdrawn_ ? State::withdrawn : State::following;
}

std::string SharedStatus::why_stuck(core::Instant now, core::Instant start_queued) const {
  const auto since = [&](core::Instant then) {
    return format_duration(std::chrono::floor<std::chrono::milliseconds>(now - then));
  };
  if (finished_) {
    return error_;
  }
  if (now - longest_silence_ > turn_due_) {
    return "the elector was due to run " + since(turn_due_) + " ago. Something blocks its executor, or a callback.";
  }
  if (now - drain_timeout_ > start_queued) {
    return "on_started_leading has waited " + since(start_queued) + " for another callback to return.";
  }
  if (now - drain_timeout_ > term_ended_ && !term_->idle()) {
    return "the work of a term that ended " + since(term_ended_) + " ago is still running, so no other can start.";
  }
  return {};
}

bool SharedStatus::set_withdrawn(bool withdrawn) {
  const std::scoped_lock lock{mutex_};
  return std::exchange(withdrawn_, withdrawn);
}

void SharedStatus::expects_turn(core::Instant moment) {
  const std::scoped_lock lock{mutex_};
  started_ = true;
  turn_due_ = moment;
}

void SharedStatus::term_started(std::shared_ptr<TermState> term) {
  const std::scoped_lock lock{mutex_};
  term_ = std::move(term);
  term_ended_ = core::never;
  ++counters_.terms_started;
}

void SharedStatus::term_ended(core::Instant now, const TermEnd& end) {
  const std::scoped_lock lock{mutex_};
  term_ended_ = now;
  last_end_ = std::make_shared<const TermEnd>(end);
  margin_ = 1;
  ++counters_.terms_ended[end.reason];
  ++counters_.end_causes[end.cause];
}

void SharedStatus::margin_is(double part, bool warned) {
  const std::scoped_lock lock{mutex_};
  margin_ = part;
  counters_.margin_warnings += warned ? 1U : 0U;
}

Leader SharedStatus::leader_is(Leader leader) {
  const std::scoped_lock lock{mutex_};
  return std::exchange(leader_, std::move(leader));
}

void SharedStatus::noticed(const core::Notice& notice) {
  using Kind = core::Notice::Kind;
  const std::scoped_lock lock{mutex_};
  if (notice.kind == Kind::trouble || notice.kind == Kind::recovered) {
    trouble_ = notice.kind == Kind::trouble ? notice.message : "";
  }
}

void SharedStatus::schedule_is(const ScheduleStatus& schedule) {
  const std::scoped_lock lock{mutex_};
  schedule_ ? void(*schedule_ = schedule) : void(schedule_ = std::make_unique<ScheduleStatus>(schedule));
}

void SharedStatus::renewal_took(core::Duration time) {
  const std::scoped_lock lock{mutex_};
  RenewalTimes& times = counters_.renewals;
  ++times.count;
  times.total += time;
  for (std::size_t index = 0; index < times.within.size(); ++index) {
    times.within.at(index) += time <= RenewalTimes::bounds.at(index) ? 1U : 0U;
  }
}

void SharedStatus::request_failed(Errc code, bool was_renewal) {
  const std::scoped_lock lock{mutex_};
  if (code != Errc::watch_ended) {
    ++counters_.errors[code];
  }
  counters_.slow_paths += was_renewal ? 1U : 0U;
}

void SharedStatus::witness_released() {
  const std::scoped_lock lock{mutex_};
  ++counters_.witness_releases;
}

void SharedStatus::hear(const core::detail::DeputyNews& news) {
  using Kind = core::detail::DeputyNews::Kind;
  const std::scoped_lock lock{mutex_};
  if (news.kind == Kind::named || news.kind == Kind::over) {
    ride_out_->deputies = news.identities;
  }
  if (news.kind == Kind::riding || news.kind == Kind::landed || news.kind == Kind::over) {
    ride_out_->on_promises = news.kind == Kind::riding;
    ride_out_->rides += news.kind == Kind::riding ? 1U : 0U;
  }
}

void SharedStatus::finished(std::string error) {
  const std::scoped_lock lock{mutex_};
  finished_ = true;
  error_ = std::move(error);
  leader_ = {};
  if (ride_out_) {
    *ride_out_ = {.rides = ride_out_->rides};
  }
}

}  // namespace leasehold::detail
