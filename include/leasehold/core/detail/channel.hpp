#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/pacer.hpp>
#include <leasehold/core/detail/random.hpp>
#include <leasehold/core/detail/requests.hpp>
#include <leasehold/core/detail/step.hpp>
#include <leasehold/core/detail/troubles.hpp>
#include <leasehold/core/detail/view.hpp>
#include <leasehold/core/detail/watcher.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>

#include <optional>
#include <utility>

namespace leasehold::core::detail {

/// All traffic with the store. It keeps the view fresh and paces the writes, and has no opinion on who leads.
class Channel {
 public:
  Channel(const Timings& timings, Random& random)
      : timeout_{timings.renew_deadline},
        reads_{timings.retry_period, random.next()},
        writes_{timings.retry_period, random.next()},
        watcher_{timings, random.next()} {}

  [[nodiscard]] const View& view() const { return view_; }

  /// When a write may be sent. One on a view that is known to be outdated would only lose again.
  [[nodiscard]] Instant write_due(Instant needed_by) const {
    return view_.known() && !outdated_ ? writes_.due(needed_by) : never;
  }

  /// Opens a write, whose record the caller fills in.
  Write open_write(Step& step) {
    const Delivery delivery{timeout_, writes_.awaiting()};
    const RequestId id = requests_.open(step, Request::Kind::write, view_.revision());
    writes_.sent(step.now(), id);
    return {id, delivery, {}};
  }

  /// The next write has another purpose, so it need not wait for the last one's answer or back-off.
  void restart_writes() { writes_.succeeded(); }

  /// The view shows a write of ours, whether or not its reply ever comes.
  void write_landed(Step& step) {
    writes_.succeeded();
    troubles_.worked(step, Troubles::Source::write);
  }

  void writes_not_needed(Step& step) { troubles_.forget(step, Troubles::Source::write); }

  /// Sends the reads and the watch that are due. A leader does not poll: its renewals tell it as much.
  void keep_informed(Step& step, Duration silence, Instant needed_by, bool leading) {
    watcher_.keep_open(step, requests_, view_.revision());
    const Instant check_due = leading && !watcher_.is_live() ? never : watcher_.read_due(silence);
    const auto due = [&] {
      return std::max(outdated_ ? long_ago : check_due, reads_.due(outdated_ ? needed_by : never));
    };
    if (!step.reached(due())) {
      return;
    }
    const bool probe = !outdated_ && watcher_.is_open();
    const Delivery delivery{timeout_, probe || reads_.awaiting()};
    const RequestId id = requests_.open(step, probe ? Request::Kind::probe : Request::Kind::read, view_.revision());
    reads_.sent(step.now(), id);
    step.emit(Read{id, delivery});
    step.reached(due());
  }

  std::optional<Change> receive(Step& step, RequestId id, Snapshot snapshot) {
    if (watcher_.is(id)) {
      const bool asked_since = watcher_.asked_at(view_.revision());
      if (watcher_.is_live()) {
        troubles_.forget(step, Troubles::Source::read);
        troubles_.worked(step, Troubles::Source::watch);
      }
      watcher_.heard(step, version_of(snapshot));
      return accept(step, std::move(snapshot), asked_since, true);
    }
    const auto request = requests_.close(id);
    if (!request) {
      return std::nullopt;
    }
    const bool asked_since = request->revision == view_.revision();
    if (request->kind != Request::Kind::write) {
      reads_.succeeded();
      troubles_.worked(step, Troubles::Source::read);
      outdated_ = outdated_ && !asked_since;
      if (watcher_.read_found(step, *request, version_of(snapshot))) {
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
    if (request->kind != Request::Kind::write) {
      reads_.failed(step.now(), id, failure);
      troubles_.failed(step, Troubles::Source::read, request->sent, failure);
    } else if (request->revision == view_.revision()) {
      writes_.failed(step.now(), id, failure);
      if (failure.code == Errc::conflict) {
        outdated_ = true;
        conflicted_ = true;
      } else {
        troubles_.failed(step, Troubles::Source::write, request->sent, failure);
      }
    }
  }

 private:
  void watch_failed(Step& step, RequestId id, const Failure& failure) {
    watcher_.ended(step, failure, view_.known());
    if (failure.code == Errc::forbidden) {
      troubles_.forget(step, Troubles::Source::watch);
    } else if (failure.code != Errc::watch_ended) {
      troubles_.failed(step, Troubles::Source::watch, step.now(), failure);
    }
    if (failure.retry_after > Duration::zero()) {
      reads_.failed(step.now(), id, failure);
    }
  }

  std::optional<Change> accept(Step& step, Snapshot snapshot, bool asked_since, bool from_watch) {
    const bool undated = !snapshot.record && snapshot.missing_at == 0;
    auto change = view_.accept(std::move(snapshot), asked_since);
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
    if (change->kind == Change::Kind::rewound || (undated && change->before)) {
      // Versions can no longer tell which of the answers on their way are older than this one.
      requests_.cancel_all(step);
      if (!from_watch) {
        watcher_.replace(step);
      }
    }
    return change;
  }

  Duration timeout_;
  View view_;
  Requests requests_;
  Pacer reads_;
  Pacer writes_;
  Watcher watcher_;
  Troubles troubles_;
  /// A write has lost its compare-and-swap, and no read has told us why yet.
  bool outdated_ = false;
  bool conflicted_ = false;
};

}  // namespace leasehold::core::detail
