#include "recipes/election/term_reporter.hpp"

#include <leasehold/core/text.hpp>

#include "support/cpu_throttling.hpp"

namespace leasehold::detail {

void TermReporter::started(core::Instant now, core::Instant deadline, const core::Record& lease) {
  // A callback may have blocked since the claim was acknowledged.
  evidence_ = std::make_unique<TermEvidence>(timings_, last_run_, deadline, lease);
  evidence_->runs(now, deadline - timings_.renew_deadline + timings_.retry_period);
}

void TermReporter::count_throttling_from_now() { evidence_->throttled(recent_cpu_throttling(), true); }

void TermReporter::renewed(core::Instant now, core::Instant deadline) {
  const bool recovered = evidence_->renewed(now, deadline);
  evidence_->throttled(recent_cpu_throttling(), true);
  status_.margin_is(evidence_->margin_left(), false);
  if (recovered) {
    log_(LogLevel::warning, "renewals have their margin back");
  }
}

void TermReporter::answered(core::Instant now, core::Instant sent, bool was_renewal, const core::Failure* failure) {
  if (evidence_) {
    evidence_->answered(now, sent, was_renewal, failure);
  }
}

void TermReporter::drains(const std::optional<core::Record>& lease) {
  evidence_->drains(lease.value_or(core::Record{}), priority_, wish_);
}

TermEnd TermReporter::explain(core::Instant now, StopReason reason, const std::optional<core::Record>& lease,
                              const std::string& why_lapsed) {
  if (!is_by_choice(reason)) {
    evidence_->throttled(read_cpu_throttling(), false);
  }
  TermEnd end = evidence_->explain(now, reason, lease);
  if (reason == StopReason::deadline_passed && end.cause != Cause::stalled && !why_lapsed.empty()) {
    end.detail += " " + why_lapsed;
  }
  return end;
}

TermEnd TermReporter::ended(core::Instant now, TermEnd end) {
  evidence_.reset();
  status_.term_ended(now, end);
  return end;
}

void TermReporter::runs(core::Instant now) {
  last_run_ = now;
  if (evidence_) {
    evidence_->runs(now, due_);
  }
}

void TermReporter::warn(core::Instant now, core::Instant election_due) {
  evidence_->runs(now, election_due);
  evidence_->throttled(recent_cpu_throttling(), false);
  if (const auto warning = evidence_->take_warning(now)) {
    status_.margin_is(evidence_->margin_left(), true);
    log_(LogLevel::warning, *warning);
  }
}

bool TermReporter::hears(const core::detail::DeputyNews& news) {
  status_.hear(news);
  const bool names = news.kind == core::detail::DeputyNews::Kind::named;
  const bool changed = names && std::exchange(deputies_, news.identities) != news.identities;
  if (names ? changed : !news.message.empty()) {
    log_(names ? LogLevel::info : LogLevel::warning, news.message);
  }
  return changed;
}

void TermReporter::sees(const std::optional<core::Record>& lease) {
  const auto before = std::exchange(term_seen_, lease ? lease->spec.acquire_time : std::nullopt);
  if (!lease || before == term_seen_) {
    return;
  }
  status_.kind_is(kind_of(*lease));
  const auto history = core::history_of(*lease);
  // A restarted process releases its predecessor's Lease before it first looks.
  const bool missed_last = !before && lease->spec.holder.empty() && !history.empty();
  const auto ended = missed_last ? history.front().start : before;
  for (const core::PastTerm& term : history) {
    if (term.start == ended && term.ending == core::Ending::witness) {
      status_.witness_released();
      log_(LogLevel::warning,
           "the process of the leader " + quote(term.identity) + " has died, and a witness has released its Lease");
    }
  }
}

}  // namespace leasehold::detail
