#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/step_down.hpp>

#include "runtime/blocking_lease.hpp"
#include "support/replies.hpp"

namespace leasehold {
namespace {

using detail::lease_in;

/// Asks one term to end, and waits for the next.
class StepDown {
 public:
  StepDown(const LockSource& lease, const StepDownOptions& options)
      : options_{options}, lease_{lease, options.logger, options.timeout} {}

  /// Returns the Lease as it was when its holder was asked, or when it turned out to be the heir's already.
  core::Record ask() {
    for (std::optional<core::Record> first;; detail::BlockingLease::pause()) {
      auto lease = lease_in(lease_.read());
      if (first && (!lease || lease->spec.acquire_time != first->spec.acquire_time)) {
        return *first;  // That term has ended by itself, and the next one was not meant.
      }
      first = checked_holder(lease);
      if (lease->spec.holder == options_.heir) {
        return *lease;
      }
      lease->step_down = lease->spec.acquire_time;
      lease->successor = options_.heir.empty() ? lease->successor : core::Successor{options_.heir};
      if (lease_.write(*lease)) {
        return *first;
      }
    }
  }

  core::Record await_successor(const core::Record& asked) {
    std::string trouble;
    for (; !lease_.is_late(); detail::BlockingLease::pause()) {
      const auto reply = lease_.read();
      const auto* snapshot = std::get_if<core::Snapshot>(&reply);
      trouble = snapshot == nullptr ? " The last read failed: " + std::get<core::Failure>(reply).diagnostic : "";
      if (snapshot != nullptr && snapshot->record && !snapshot->record->spec.holder.empty() &&
          snapshot->record->spec.acquire_time != asked.spec.acquire_time) {
        return *snapshot->record;
      }
    }
    throw Error{Errc::timed_out,
                quote(asked.spec.holder) + " was asked to step down, but no new term began within " +
                    format_duration(options_.timeout) +
                    ". The request stands. Check that the replicas are running, or raise the timeout." + trouble};
  }

 private:
  [[nodiscard]] core::Record checked_holder(const std::optional<core::Record>& lease) const {
    detail::require_lease(lease, lease_.lock());
    using Kind = core::LeaseKind;
    if (const Kind kind = core::kind_of(*lease);
        kind == Kind::table || kind == Kind::session || kind == Kind::heartbeat) {
      throw Error{Errc::rejected, "the Lease " + lease_.lock().name() + " belongs to " +
                                      std::string{describe_kind(kind)} + ", so it has no leader to ask. " +
                                      (kind == Kind::heartbeat ? "Stop the process that is to make way instead."
                                                               : "leasehold drain empties a member of a group.")};
    }
    if (lease->spec.holder.empty()) {
      throw Error{Errc::rejected, "nobody holds the Lease " + lease_.lock().name() + ", so there is nobody to ask."};
    }
    if (!has_live_mark(*lease)) {
      throw Error{Errc::rejected,
                  "the holder, " + quote(lease->spec.holder) +
                      ", is not a leasehold elector. It may be client-go, which cannot be asked to step down: "
                      "stop that process instead."};
    }
    if (lease->mark->coordinated) {
      throw Error{Errc::rejected, "the API server chooses the holder of this Lease, and would choose " +
                                      quote(lease->spec.holder) + " again. Stop that replica instead."};
    }
    return *lease;
  }

  const StepDownOptions& options_;
  detail::BlockingLease lease_;
};

std::int32_t priority_of(const core::Record& lease) { return has_live_mark(lease) ? lease.mark->priority : 0; }

std::string warning_of_higher_priority(const core::Record& asked, const core::Record& now) {
  core::Successor best{asked.spec.holder, priority_of(asked)};
  if (asked.successor && asked.successor->priority > best.priority) {
    best = *asked.successor;
  }
  if (has_live_mark(now) && best.priority > priority_of(now) && best.identity != now.spec.holder) {
    return quote(best.identity) + " has a higher priority (" + std::to_string(best.priority) + " against " +
           std::to_string(priority_of(now)) +
           "), and will take over after a lease duration, unless it is stopped or its priority lowered.";
  }
  return {};
}

}  // namespace

StepDownResult request_step_down(const LockSource& lease, const StepDownOptions& options) {
  if (!options.heir.empty()) {
    core::validate_identity(options.heir);
  }
  StepDown request{lease, options};
  const auto asked = request.ask();
  if (asked.spec.holder == options.heir) {
    return {options.heir, options.heir};
  }
  const auto now = request.await_successor(asked);
  return {asked.spec.holder, now.spec.holder, warning_of_higher_priority(asked, now)};
}

}  // namespace leasehold
