#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/own_writes.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/detail/election/election_state.hpp>
#include <leasehold/core/detail/election/history_writer.hpp>
#include <leasehold/core/detail/election/role.hpp>
#include <leasehold/core/record.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace leasehold::core::detail {

/// Sends the write that the role wants once it is due, and checks what the store made of it.
class ElectionWriter {
 public:
  [[nodiscard]] Purpose last_purpose() const { return last_purpose_; }

  HistoryWriter& history() { return history_; }

  void write_if_due(Step& step, ElectionState& state) {
    const WantedWrite wanted = wanted_write(state, step.now());
    const TermLifecycle& lifecycle = state.lifecycle;
    step.set_alarm(wanted.reconsider_at);
    if (!step.wait_until(wanted.from)) {
      if (!lifecycle.in_term() && !lifecycle.closing() && !lifecycle.stopping()) {
        state.sync.writes_not_needed(step);
      }
      return;
    }
    if (std::exchange(last_purpose_, wanted.purpose) != wanted.purpose) {
      state.sync.restart_writes();
    }
    if (step.wait_until(state.sync.write_due(lifecycle.needed_by()))) {
      send(step, state, wanted.purpose);
      step.set_alarm(state.sync.write_due(lifecycle.needed_by()));
    }
  }

  /// The reply to request `id` shows `stored`. If that was the last write, reports any field that the server changed.
  void check_reply(Step& step, ElectionState& state, RequestId id, const Record& stored) {
    if (last_sent_ && last_sent_->id == id) {
      state.leaderless.report_altered_write(step, last_sent_->spec, last_sent_->mark, stored);
      if (!last_sent_->awaits_sighting) {
        last_sent_.reset();
      }
    }
  }

  /// The record has changed and is not ours. It may still be our last write, such as a release.
  void check_foreign_record(Step& step, ElectionState& state) {
    const auto& record = state.record();
    if (record && last_sent_ && last_sent_->awaits_sighting && last_sent_->spec == record->spec &&
        last_sent_->successor == record->successor && !record->lacks_holder_field) {
      state.sync.write_landed(step);
      last_sent_.reset();
    }
  }

 private:
  /// Enough of the last write to know it when it comes back.
  struct Sent {
    RequestId id;
    Spec spec;
    std::optional<Mark> mark;
    std::optional<Successor> successor;
    /// It is no claim or renewal, which OwnWrites would recognise.
    bool awaits_sighting;
  };

  void send(Step& step, ElectionState& state, Purpose purpose) {
    if (purpose == Purpose::release && state.expiry.is_our_grant(state.record())) {
      state.coordination->refuse_grant(step.now(), *state.record());
    }
    Write write = state.sync.open_write(step, state.lifecycle.needed_by(), purpose == Purpose::renewal);
    write.record = state.record().value_or(Record{});
    for (const auto& [key, text] : state.settings.notes) {
      write.record.notes[key] = text;
    }
    annotate(state, step.now(), purpose, write.record);
    history_.add(state, step.wall(), purpose, write.record);
    state.own_writes.compose(
        step, write.id, purpose,
        {.priority = state.priorities.priority(), .coordinated = state.coordinated(), .value = state.settings.value},
        write.record);
    if (state.deputies != nullptr) {
      state.deputies->amend(step, write.id, purpose, write.record);
    }
    state.value_unsent = false;
    const bool bears_our_mark = purpose == Purpose::claim || purpose == Purpose::renewal;
    last_sent_ = std::make_unique<Sent>(
        Sent{write.id, write.record.spec, write.record.mark, write.record.successor, !bears_our_mark});
    step.emit(std::move(write));
  }

  static void annotate(const ElectionState& state, Instant now, Purpose purpose, Record& next) {
    next.lacks_holder_field = false;
    if (purpose == Purpose::annotation) {
      const auto edit = state.record()->lacks_holder_field
                            ? std::nullopt
                            : state.priorities.edit(state.record(), !state.waits_for_turn());
      next.successor = edit ? edit->successor : next.successor;
    } else if ((purpose == Purpose::claim && state.coordination) ||
               (purpose != Purpose::release && state.doubts_preference(now))) {
      next.spec.preferred_holder.reset();  // The server clears it only by a grant, and a fall-back has had none.
    } else if (purpose == Purpose::release && state.lifecycle.yielding() && !state.coordinated()) {
      next.step_down = next.spec.acquire_time;
      if (!state.lifecycle.successor().empty()) {
        next.successor = Successor{state.lifecycle.successor()};
      }
    }
  }

  HistoryWriter history_;
  std::unique_ptr<Sent> last_sent_;
  Purpose last_purpose_ = Purpose::claim;
};

}  // namespace leasehold::core::detail
