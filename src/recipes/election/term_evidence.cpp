#include "recipes/election/term_evidence.hpp"

#include <leasehold/core/text.hpp>

#include <algorithm>
#include <utility>

namespace leasehold::detail {
namespace {

std::string in_words(core::Duration time) {
  using std::chrono::milliseconds;
  const milliseconds unit{time < std::chrono::seconds{1} ? 1 : 100};
  return format_duration(time < unit ? time : time / unit * unit);
}

bool is_refusal(Errc code) {
  return code == Errc::forbidden || code == Errc::unauthorized || code == Errc::rejected || code == Errc::throttled ||
         code == Errc::namespace_unavailable || code == Errc::server_error;
}

}  // namespace

TermEvidence::TermEvidence(const Timings& timings, core::Instant now, core::Instant deadline, const core::Record& lease)
    : timings_{timings}, own_mark_{lease.mark}, identity_{lease.spec.holder}, uid_{lease.uid}, last_run_{now} {
  renewed(now, deadline);
}

bool TermEvidence::renewed(core::Instant now, core::Instant deadline) {
  const core::Duration left = std::min(std::exchange(deadline_, deadline) - now, margin());
  margin_left_ = std::max(std::chrono::duration<double>{left} / margin(), 0.0);
  renewed_ = now;
  round_trips_ = {now - (deadline - timings_.renew_deadline), round_trips_[0], round_trips_[1]};
  since_ = {};
  return left > margin() / 2 && std::exchange(warned_, false);
}

void TermEvidence::answered(core::Instant now, core::Instant sent, bool was_renewal, const core::Failure* failure) {
  if (now > deadline_) {
    return;
  }
  if (failure != nullptr && failure->code != Errc::conflict) {
    // A read that fails while renewals work, or a straggler from before the last one, says nothing of this spell.
    if (sent >= renewed_ && (was_renewal || since_.conflicts > 0)) {
      since_.failure = *failure;
      since_.first_failed = std::min(since_.first_failed, sent);
      since_.last_failed = now;
    }
    return;
  }
  since_.conflicts += failure == nullptr ? 0 : 1;
  since_.longest_reply = std::max(since_.longest_reply, now - sent);
  (was_renewal ? since_.renewal_answered : since_.read_answered) = now;
}

void TermEvidence::runs(core::Instant now, core::Instant due) {
  // Any timer is a little late.
  if (due < now - margin() / 100) {
    due = std::max(due, last_run_);
    since_.stalled += now - due;
    since_.stalled_in_time += std::max(std::min(now, deadline_) - due, core::Duration::zero());
    since_.uncertainty += due - last_run_;
  }
  last_run_ = now;
}

void TermEvidence::throttled(core::Duration total, bool after_renewal) {
  throttled_before_ = after_renewal ? total : throttled_before_;
  since_.throttled = total - throttled_before_;
}

void TermEvidence::drains(const core::Record& lease, std::int32_t priority, const std::string& own_wish) {
  const auto& next = lease.successor;
  const auto preferred = lease.spec.preferred_holder.value_or("");
  if (!own_wish.empty()) {
    yield_ = {StopReason::yielded, Cause::step_down, own_wish};
  } else if (own_mark_ && own_mark_->coordinated && !preferred.empty()) {
    yield_ = {StopReason::yielded, Cause::priority, "the server prefers the candidate " + quote(preferred) + "."};
  } else if (next && next->priority > priority && lease.step_down != lease.spec.acquire_time) {
    yield_ = {StopReason::yielded, Cause::priority,
              "it made way for " + quote(next->identity) + ", whose priority of " + std::to_string(next->priority) +
                  " is above its own of " + std::to_string(priority) + "."};
  } else {
    yield_ = {StopReason::yielded, Cause::step_down,
              "a request on the Lease asked it to step down, for " +
                  (next ? quote(next->identity) : "any other replica") + "."};
  }
}

core::Instant TermEvidence::warning_due() const { return warned_ ? core::never : deadline_ - margin() / 2; }

std::optional<std::string> TermEvidence::take_warning(core::Instant now) {
  warned_ = true;
  if (now >= deadline_) {
    return std::nullopt;
  }
  margin_left_ = std::min(margin_left_, std::chrono::duration<double>{deadline_ - now} / margin());
  const TermEnd account = explain_lateness(now);
  return "renewals have used half of their margin, and the term ends in " + in_words(deadline_ - now) +
         " unless one gets through (" + std::string{to_string(account.cause)} + "): " + account.detail;
}

TermEnd TermEvidence::explain(core::Instant now, StopReason reason, const std::optional<core::Record>& lease) const {
  switch (reason) {
    case StopReason::released: return {reason, Cause::stopped, "it was asked to stop, and its work has drained."};
    case StopReason::yielded: return yield_;
    case StopReason::deadline_passed: return explain_lateness(now);
    case StopReason::lease_changed:
    case StopReason::lease_deleted: break;
    case StopReason::drain_timed_out:
      return explain_late_work(
          reason,
          "the work still held a guard at the end of drain_timeout. Make it heed the stop token, or raise that.");
    case StopReason::callback_failed: return {reason, Cause::application, "a callback threw, which ends the run."};
    case StopReason::watchdog_expired:
      return explain_late_work(reason, "the work did not arm its watchdog again in time. Find where it is stuck.");
  }
  if (!lease || lease->uid != uid_) {
    return {reason, Cause::deleted,
            "the Lease was deleted. The store does not say by whom. To change the leader, stop it or use step-down."};
  }
  return {reason, Cause::overwritten, describe_overwrite(*lease)};
}

TermEnd TermEvidence::explain_late_work(StopReason reason, const std::string& what) const {
  if (auto stall = describe_stall()) {
    return {reason, Cause::stalled, std::move(*stall)};
  }
  return {reason, Cause::application,
          what + (since_.stalled > core::Duration::zero() ? " The elector itself ran " + in_words(since_.stalled) +
                                                                " late, so the whole process may have been held up."
                                                          : "")};
}

std::string TermEvidence::describe_overwrite(const core::Record& lease) const {
  const auto& holder = lease.spec.holder;
  if (has_live_mark(lease) && own_mark_ && lease.mark->instance != own_mark_->instance) {
    return "the Lease shows a term of another leasehold replica, " + quote(holder) +
           ". It may have been deleted or replaced before that. Look for what else writes to it.";
  }
  const std::string change = holder == identity_ ? "changed the Lease's times or its leasehold/holder annotation"
                             : holder.empty()    ? "emptied the holder"
                                                 : "set the holder to " + quote(holder);
  return (lease.writer.empty() ? "something" : quote(lease.writer)) + " " + change +
         ". To change the leader, stop it or use step-down, and keep the Lease's spec out of manifests.";
}

std::optional<std::string> TermEvidence::describe_stall() const {
  const bool late = since_.stalled_in_time >= margin() / 2;
  // Another thread of the cgroup may have been the one held back, so throttling alone is not enough.
  const bool throttled =
      since_.throttled >= std::max(margin() / 4, since_.stalled / 4) && since_.stalled_in_time >= margin() / 8;
  if (!late && !throttled) {
    return std::nullopt;
  }
  const auto length = "this process did not run the elector for at least " + in_words(since_.stalled) +
                      ", and at most " + in_words(since_.stalled + since_.uncertainty);
  return length + (throttled
                       ? ", while its cgroup was throttled for " + in_words(since_.throttled) + ". Raise its CPU limit."
                       : ". Look for a pause, a machine that is short of CPU or memory, or a callback that blocks.");
}

TermEnd TermEvidence::explain_lateness(core::Instant now) const {
  const auto account = [](Cause cause, std::string detail) {
    return TermEnd{StopReason::deadline_passed, cause, std::move(detail)};
  };
  if (auto stall = describe_stall()) {
    return account(Cause::stalled, std::move(*stall));
  }
  now = std::min(now, deadline_);
  const auto& failure = since_.failure;
  // Renewals are sent at least once a period, so an older failure has been followed by silence.
  if (failure && failure->code != Errc::timed_out &&
      now - since_.last_failed <= 2 * timings_.retry_period + failure->retry_after) {
    const auto length = in_words(now - since_.first_failed);
    return is_refusal(failure->code)
               ? account(Cause::refused, "renewals have been refused for " + length + ": " + failure->diagnostic)
               : account(Cause::unreachable, "renewals have failed for " + length + ": " + failure->diagnostic);
  }
  const core::Instant first_sent = std::max(renewed_, deadline_ - margin());
  const auto waited = in_words(std::max(now - first_sent, core::Duration::zero()));
  const core::Duration longest = std::max(round_trips_.front(), since_.longest_reply);
  const core::Instant last_answer = std::max({renewed_, since_.renewal_answered, since_.read_answered});
  if (longest >= margin() / 4 && now - last_answer <= 2 * longest) {
    std::string seen;
    for (const core::Duration time : round_trips_) {
      seen += time == core::Duration::zero() ? "" : (seen.empty() ? "" : ", ") + in_words(time);
    }
    return account(Cause::slow, "replies have taken up to " + in_words(longest) + ", and the last renewals took " +
                                    seen + ". The timings allow " +
                                    in_words(std::min(timings_.renew_deadline / 2, margin())) +
                                    ". Check the store's load, or raise the renew deadline and the lease duration.");
  }
  if (since_.conflicts > 1 && now - since_.renewal_answered <= 2 * timings_.retry_period) {
    return account(Cause::refused,
                   std::to_string(since_.conflicts) +
                       " renewals in a row have met a conflict. Look for something that keeps rewriting the Lease.");
  }
  if (since_.read_answered > first_sent + timings_.retry_period) {
    return account(Cause::slow, "no renewal has been answered for " + waited +
                                    ", though a read was. Check what the store needs for a write, such as its disks.");
  }
  return account(Cause::unreachable,
                 "no renewal has been answered for " + waited + ". " +
                     (failure ? "The last error: " + failure->diagnostic
                              : "There was no error. Check the network, and that the store is running."));
}

}  // namespace leasehold::detail
