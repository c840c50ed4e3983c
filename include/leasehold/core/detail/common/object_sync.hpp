#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/failure_reporter.hpp>
#include <leasehold/core/detail/common/latest_record.hpp>
#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/detail/common/requests.hpp>
#include <leasehold/core/detail/common/retry_schedule.hpp>
#include <leasehold/core/detail/common/round_trips.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/detail/common/watcher.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>

#include <optional>
#include <utility>

namespace leasehold::core::detail {

/// How closely an ObjectSync's owner needs to follow its object.
struct SyncNeeds {
  /// How long a live watch may be silent before a read checks it.
  Duration tolerated_silence{};
  /// How often to read while there is no watch. Empty: never.
  std::optional<Duration> poll_period{};
  /// The moment after which an answer is of no use.
  Instant needed_by = never;
  bool urgent = false;
  bool watches = true;
};

/// All traffic about one object. It keeps the latest record fresh and paces the writes, whatever they hold.
template <class Object>
class ObjectSync {
 public:
  using Change = BasicChange<Object>;

  ObjectSync(const Timings& timings, Random& random, RequestId first_id)
      : timeout_{timings.renew_deadline},
        requests_{first_id},
        round_trips_{timings.lease_duration},
        reads_{timings.retry_period, random.next()},
        writes_{timings.retry_period, random.next()},
        watcher_{timings, random.next()} {}

  [[nodiscard]] const LatestRecord<Object>& latest() const { return latest_; }
  /// Only one that can still land counts.
  [[nodiscard]] bool has_write_in_flight() const { return requests_.has_write_from(latest_.revision()); }

  /// When a write may be sent. One based on a record that is known to be outdated would only lose again.
  [[nodiscard]] Instant write_due(Instant needed_by) const {
    return latest_.known() && !outdated_ ? writes_.due(needed_by) : never;
  }

  /// Opens a write, whose record the caller fills in.
  BasicWrite<Object> open_write(Step& step, Instant needed_by = never, bool urgent = false) {
    const auto [id, delivery] = open(step, Request::Kind::write, needed_by, urgent);
    watcher_.on_write(step.now());
    return {id, delivery, {}};
  }

  /// The next write has another purpose.
  void restart_writes() { writes_.restart(); }

  /// The latest record shows a write of ours, whether or not its reply ever comes.
  void write_landed(Step& step) {
    writes_.succeeded();
    reporter_.worked(step, FailureReporter::Source::write);
  }

  /// The same, for a write that is known to have been `sent` then. The watch may tell of it before its reply does.
  void write_landed(Step& step, Instant sent) {
    round_trips_.measure(sent, step.now());
    write_landed(step);
  }

  void writes_not_needed(Step& step) { reporter_.forget(step, FailureReporter::Source::write); }

  /// Sends the reads and the watch that are due.
  void read_and_watch(Step& step, const SyncNeeds& needs) {
    if (!needs.watches) {
      watcher_.replace(step);
    }
    if (const auto id = needs.watches ? watcher_.open_if_due(step, requests_, latest_.revision()) : std::nullopt) {
      step.emit(BasicWatch<Object>{*id, {timeout_, watcher_.take_fresh_connection()}});
    }
    const Duration slack = round_trips_.at(step.now()).patience;
    const Duration poll_period = std::max(needs.poll_period.value_or(Duration{}), slack);
    const Instant check_due = needs.poll_period || watcher_.is_live()
                                  ? watcher_.read_due(std::max(needs.tolerated_silence, slack), poll_period)
                                  : never;
    // A term depends on its renewals, not on checks of its watch.
    const Instant needed_by = needs.urgent && !outdated_ ? never : needs.needed_by;
    const auto due = [&] { return std::max(outdated_ ? long_ago : check_due, reads_.due(needed_by)); };
    if (!step.wait_until(due())) {
      return;
    }
    const bool probe = !outdated_ && watcher_.is_open();
    const auto [id, delivery] =
        open(step, probe ? Request::Kind::probe : Request::Kind::read, needed_by, needs.urgent && !probe);
    step.emit(BasicRead<Object>{id, delivery});
    step.set_alarm(due());
  }

  std::optional<Change> receive(Step& step, RequestId id, BasicSnapshot<Object> snapshot) {
    if (watcher_.is(id)) {
      const bool asked_since = watcher_.asked_at(latest_.revision());
      if (watcher_.is_live()) {
        reporter_.forget(step, FailureReporter::Source::read);
        reporter_.worked(step, FailureReporter::Source::watch);
      }
      // What follows the watch's last snapshot follows our latest record only if the two are the same.
      snapshot.consecutive = snapshot.consecutive && watcher_.last_delivered(version_of(latest_.record()));
      watcher_.on_snapshot(step, version_of(snapshot.record));
      return accept(step, std::move(snapshot), asked_since, true);
    }
    const auto request = requests_.close(id);
    if (!request) {
      return std::nullopt;
    }
    retries_of(request->kind).answered();
    round_trips_.measure(request->sent, step.now());
    const bool asked_since = request->revision == latest_.revision();
    if (request->kind != Request::Kind::write) {
      reads_.succeeded();
      reporter_.worked(step, FailureReporter::Source::read);
      outdated_ = outdated_ && !asked_since;
      if (watcher_.on_read(step, *request, version_of(snapshot.record))) {
        watcher_.replace(step);
      }
    } else if (asked_since) {
      // Pauses if the server answers "done" but shows no change. A write that did land lifts the pause.
      writes_.failed(step.now(), id, {});
    }
    return accept(step, std::move(snapshot), asked_since, false);
  }

  void receive(Step& step, RequestId id, const Failure& failure) {
    if (watcher_.is(id)) {
      watch_failed(step, id, failure);
      return;
    }
    const auto request = requests_.close(id);
    if (!request) {
      return;
    }
    if (failure.code != Errc::timed_out) {
      retries_of(request->kind).answered();
    }
    if (failure.code == Errc::conflict) {
      round_trips_.measure(request->sent, step.now());
    }
    if (request->kind != Request::Kind::write) {
      reads_.failed(step.now(), id, failure);
      reporter_.failed(step, FailureReporter::Source::read, request->sent, failure);
    } else if (request->revision == latest_.revision()) {
      writes_.failed(step.now(), id, failure);
      if (failure.code == Errc::conflict) {
        outdated_ = true;
        conflicted_ = true;
      } else {
        reporter_.failed(step, FailureReporter::Source::write, request->sent, failure);
      }
    }
  }

 private:
  RetrySchedule& retries_of(Request::Kind kind) { return kind == Request::Kind::write ? writes_ : reads_; }

  std::pair<RequestId, Delivery> open(Step& step, Request::Kind kind, Instant needed_by, bool urgent) {
    Delivery delivery = retries_of(kind).delivery(step.now(), needed_by);
    delivery.timeout = timeout_;
    delivery.urgent = urgent;
    const RequestId id = requests_.open(step, kind, latest_.revision());
    retries_of(kind).sent(step.now(), id, round_trips_.at(step.now()));
    return {id, delivery};
  }

  void watch_failed(Step& step, RequestId id, const Failure& failure) {
    watcher_.ended(step, failure, latest_.known());
    if (rules_out_watching(failure)) {
      reporter_.forget(step, FailureReporter::Source::watch);
    } else if (failure.code != Errc::watch_ended) {
      reporter_.failed(step, FailureReporter::Source::watch, step.now(), failure);
    }
    if (failure.retry_after > Duration::zero()) {
      reads_.failed(step.now(), id, failure);
    }
  }

  std::optional<Change> accept(Step& step, BasicSnapshot<Object> snapshot, bool asked_since, bool from_watch) {
    const bool undated = !snapshot.record && snapshot.missing_at == 0;
    auto change = latest_.accept(std::move(snapshot), asked_since);
    if (!change) {
      return change;
    }
    outdated_ = false;
    reads_.stop_awaiting();
    writes_.stop_awaiting();
    if (std::exchange(conflicted_, false)) {
      // The conflict is explained, so the next write goes at once. An unexplained one keeps its back-off.
      writes_.succeeded();
    }
    if (change->move == VersionMove::rewound || (undated && change->before)) {
      // Versions can no longer tell which of the answers on their way are older than this one.
      requests_.cancel_all(step);
      if (!from_watch) {
        watcher_.replace(step);
      }
    }
    return change;
  }

  Duration timeout_;
  LatestRecord<Object> latest_;
  Requests requests_;
  RoundTrips round_trips_;
  RetrySchedule reads_;
  RetrySchedule writes_;
  Watcher watcher_;
  FailureReporter reporter_;
  /// A write has lost its compare-and-swap, and no read has told us why yet.
  bool outdated_ = false;
  bool conflicted_ = false;
};

}  // namespace leasehold::core::detail
