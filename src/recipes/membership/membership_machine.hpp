#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/failure_reporter.hpp>
#include <leasehold/core/detail/common/retry_schedule.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/members.hpp>
#include <leasehold/core/settings.hpp>

#include "recipes/membership/member_table.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace leasehold::core::detail {

/// Follows who holds the Leases of a group (rules 21 to 23). It is driven as an Election is.
///
/// Silence proves nothing, since it may be our own link that is silent. So a member expires only once the server,
/// asked after its time was up, has shown its Lease unchanged.
class MembershipMachine {
 public:
  /// Pass on_event() every Lease, then Listed, then each change, and last the Failure that ends the watch.
  struct WatchAll {
    RequestId id = 0;
    Delivery delivery{};
  };

  /// Read one Lease, consistently, for on_reply().
  struct Check {
    RequestId id = 0;
    Delivery delivery{};
    std::string name{};
  };

  /// Delete a Lease if it has this uid and version, and tell on_reply().
  struct Collect {
    RequestId id = 0;
    Delivery delivery{};
    std::string name{};
    Record record{};
  };

  using Output = std::variant<WatchAll, Check, Collect, Cancel, MembershipUpdate, Notice>;
  using Outputs = std::vector<Output>;

  MembershipMachine(const Timings& timings, std::optional<Duration> collect_after, std::uint64_t seed)
      : timings_{timings},
        table_{timings.lease_duration, collect_after},
        retries_{timings.retry_period, seed},
        list_timeout_{timings.retry_period} {}

  [[nodiscard]] Instant wake_at() const { return wake_; }

  [[nodiscard]] Outputs tick(Now now) {
    MembershipStep step{now};
    return proceed(step);
  }

  [[nodiscard]] Outputs on_event(Now now, RequestId id, const DirectoryEvent& event) {
    MembershipStep step{now};
    if (watch_ && watch_->id == id) {
      std::visit([&](const auto& each) { on_watch_event(step, each); }, event);
    }
    return proceed(step);
  }

  [[nodiscard]] Outputs on_reply(Now now, RequestId id, const Reply& reply) {
    MembershipStep step{now};
    if (const auto found = std::ranges::find(pending_, id, &Pending::id); found != pending_.end()) {
      const Pending request = std::move(*found);
      pending_.erase(found);
      request.state == State::alive ? on_check_reply(step, request, reply) : on_collect_reply(step, request, reply);
    }
    return proceed(step);
  }

 private:
  using MembershipStep = BasicStep<Output>;
  using State = MemberTable::State;

  /// Checks in flight, and as many collections.
  static constexpr std::ptrdiff_t most_pending = 4;

  struct Watch {
    RequestId id = 0;
    Instant sent{};
    Instant last_event{};
    bool listed = false;
  };

  /// A request about one Lease, which was in `state` and was `due`.
  struct Pending {
    RequestId id = 0;
    std::string name{};
    State state = State::alive;
    Instant due{};
    Instant sent{};
  };

  void on_watch_event(MembershipStep& step, const Sighting& sighting) {
    watch_->last_event = step.now();
    if (watch_->listed) {
      last_news_ = step.now();  // Not before, or lists that keep failing halfway would pass for news.
      reporter_.worked(step, FailureReporter::Source::watch);
    }
    if (table_.see(step.now(), sighting.name, sighting.snapshot.record)) {
      // Forgotten, not cancelled, which would cost a connection.
      std::erase_if(pending_, [&](const Pending& request) { return request.name == sighting.name; });
    }
  }

  void on_watch_event(MembershipStep& step, const Listed& /*listed*/) {
    watch_->last_event = last_news_ = step.now();
    watch_->listed = true;
    list_timeout_ = std::max(timings_.retry_period, std::min(2 * (step.now() - watch_->sent), timings_.renew_deadline));
    reporter_.worked(step, FailureReporter::Source::read);
    table_.end_list(watch_->sent, step.now(), std::exchange(outage_, false));
  }

  void on_watch_event(MembershipStep& step, const Failure& failure) {
    const bool lasted = watch_->listed && step.now() - watch_->sent >= timings_.retry_period;
    if (lasted) {
      retries_.succeeded();
    }
    if (!lasted || failure.code != Errc::watch_ended) {
      retries_.failed(step.now(), watch_->id, failure);
    }
    if (failure.code != Errc::watch_ended) {
      reporter_.failed(step, watch_->listed ? FailureReporter::Source::watch : FailureReporter::Source::read,
                       step.now(), failure);
      outage_ = outage_ || !watch_->listed;
      list_on_fresh_connection_ = casts_doubt_on_server(failure);
    }
    watch_.reset();
    cancel_pending(step);
  }

  void on_check_reply(MembershipStep& step, const Pending& request, const Reply& reply) {
    const auto* snapshot = std::get_if<Snapshot>(&reply);
    const MemberTable::Entry& entry = *table_.find(request.name);
    if (snapshot != nullptr && snapshot->record && snapshot->record->uid == entry.uid &&
        snapshot->record->spec == entry.spec) {
      table_.expire(request.name, step.now());
      return;
    }
    // The watch is behind, or the server in trouble. A new list settles both.
    table_.reschedule(request.name, request.due);
    if (snapshot == nullptr) {
      retries_.failed(step.now(), request.id, std::get<Failure>(reply));
    }
    replace_watch(step);
  }

  void on_collect_reply(MembershipStep& step, const Pending& request, const Reply& reply) {
    // If it is gone, the watch tells us long before this.
    table_.reschedule(request.name, step.now() + timings_.lease_duration);
    if (const auto* failure = std::get_if<Failure>(&reply); failure == nullptr) {
      reporter_.worked(step, FailureReporter::Source::write);
    } else if (failure->code != Errc::conflict) {
      reporter_.failed(step, FailureReporter::Source::write, request.sent, *failure);
      collect_on_fresh_connection_ = collect_on_fresh_connection_ || casts_doubt_on_server(*failure);
    }
  }

  void cancel_pending(MembershipStep& step) {
    for (const Pending& request : std::exchange(pending_, {})) {
      table_.reschedule(request.name, request.due);
      step.emit(Cancel{request.id});
    }
  }

  void replace_watch(MembershipStep& step) {
    step.emit(Cancel{watch_->id});
    watch_.reset();
    list_on_fresh_connection_ = true;
    cancel_pending(step);
  }

  Outputs proceed(MembershipStep& step) {
    if (last_news_ == long_ago) {
      last_news_ = step.now();
    }
    keep_watch_open(step);
    if (watch_ && watch_->listed) {
      send_due(step, State::alive);
      send_due(step, State::dead);
    }
    report(step);
    wake_ = step.alarm();
    return step.take_actions();
  }

  [[nodiscard]] Instant watch_overdue_at() const {
    if (!watch_->listed) {
      return watch_->last_event + list_timeout_;
    }
    const auto check = std::ranges::find(pending_, State::alive, &Pending::state);
    return std::min(watch_->last_event + std::min(timings_.lease_duration / 3, timings_.renew_deadline / 2),
                    check == pending_.end() ? never : check->sent + list_timeout_);
  }

  void keep_watch_open(MembershipStep& step) {
    if (watch_ && step.wait_until(watch_overdue_at())) {
      if (watch_->listed) {
        retries_.succeeded();
      } else {
        outage_ = true;
        list_timeout_ =
            std::min(2 * list_timeout_, 2 * timings_.renew_deadline);  // Long enough for the request to time out.
      }
      replace_watch(step);
    }
    if (!watch_ && step.wait_until(retries_.due(never))) {
      watch_ = Watch{++last_id_, step.now(), step.now()};
      table_.begin_list();
      step.emit(WatchAll{watch_->id, {timings_.renew_deadline, std::exchange(list_on_fresh_connection_, false)}});
      step.set_alarm(watch_overdue_at());
    }
  }

  void send_due(MembershipStep& step, State state) {
    while (std::ranges::count(pending_, state, &Pending::state) < most_pending &&
           step.wait_until(table_.next(state).first)) {
      const auto [due, name] = table_.next(state);
      const Pending& request = pending_.emplace_back(Pending{++last_id_, std::string{name}, state, due, step.now()});
      table_.reschedule(request.name, never);
      if (state == State::alive) {
        step.emit(Check{request.id, {timings_.renew_deadline}, request.name});
      } else {
        const MemberTable::Entry& entry = *table_.find(request.name);
        const Delivery delivery{timings_.renew_deadline, std::exchange(collect_on_fresh_connection_, false)};
        step.emit(Collect{request.id, delivery, request.name, {entry.uid, entry.version}});
      }
    }
    step.set_alarm(watch_overdue_at());
  }

  void report(MembershipStep& step) {
    if (step.wait_until(last_news_ + timings_.renew_deadline)) {
      outage_ = true;
      if (std::exchange(reported_known_, false) != false) {
        step.emit(MembershipUpdate{false});
      }
    } else if (watch_ && watch_->listed) {
      auto changes = table_.take_changes();
      if (std::exchange(reported_known_, true) != true || !changes.empty()) {
        step.emit(MembershipUpdate{true, std::move(changes)});
      }
    }
  }

  Timings timings_;
  MemberTable table_;
  RetrySchedule retries_;
  FailureReporter reporter_;
  std::optional<Watch> watch_;
  std::vector<Pending> pending_;
  RequestId last_id_ = 0;
  /// How long a list may make no progress, or a check take. It follows the time that the last list took.
  Duration list_timeout_;
  Instant last_news_ = long_ago;
  Instant wake_ = long_ago;
  /// Empty until anything has been reported.
  std::optional<bool> reported_known_;
  /// The server may have been out of the members' reach too.
  bool outage_ = false;
  bool list_on_fresh_connection_ = false;
  /// A watch that works says nothing of the other connections.
  bool collect_on_fresh_connection_ = false;
};

}  // namespace leasehold::core::detail
