#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/latest_record.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::core::detail {

/// What a write to the Lease is for.
enum class Purpose : std::uint8_t {
  claim,
  renewal,
  release,
  /// Keeps a grant from expiring while the previous holder is waited out.
  keep_grant,
  /// Changes the annotations alone, or nothing but the form.
  annotation,
  /// Changes only this replica's offer to be a deputy.
  offer,
};

/// One write that names us as holder, known by its renewTime.
struct Attempt {
  RequestId id = 0;
  Purpose purpose = Purpose::claim;
  WallTime renew_time{};
  /// That of the last write which it stands for too.
  WallTime last_renew_time{};
  Instant sent{};
  bool refused = false;
};

/// Composes this elector's writes, and recognises them when they come back (rules 2, 3 and 6).
class OwnWrites {
 public:
  /// What a newly seen record is to us.
  struct Recognition {
    /// The write of ours that it acknowledges.
    std::optional<Attempt> acknowledged{};
    /// Its holder and renewTime are as we wrote them, even if an edit has made it no longer ours.
    bool shows_our_write = false;
  };

  /// Attempts on one version of the Lease that are remembered. Beyond that, some are merged.
  static constexpr std::size_t most_attempts = 256;

  OwnWrites(const Settings& settings, std::uint64_t instance)
      : identity_{settings.identity},
        instance_{instance},
        // client-go notices renewals only to the second.
        duration_{std::chrono::ceil<std::chrono::seconds>(
            std::max(settings.timings.lease_duration, settings.timings.renew_deadline + std::chrono::seconds{1}))} {}

  /// Whether the newest record seen is ours.
  [[nodiscard]] bool owns() const { return owned_renew_time_.has_value(); }

  [[nodiscard]] const std::string& identity() const { return identity_; }
  [[nodiscard]] Duration duration() const { return duration_; }
  [[nodiscard]] std::uint64_t instance() const { return instance_; }

  [[nodiscard]] bool is_twin(const Record& record) const {
    return record.spec.holder == identity_ && (!record.mark || record.mark->instance != instance_);
  }

  /// When the newest claim that may yet land was sent.
  [[nodiscard]] std::optional<Instant> unsettled_claim() const {
    std::optional<Instant> sent;
    for (const Attempt& attempt : attempts_) {
      sent = attempt.purpose == Purpose::claim && !attempt.refused ? attempt.sent : sent;
    }
    return sent;
  }

  /// Writes the spec and the mark of `record`, which is the Lease as last seen. `details` go into the mark.
  void compose(const Step& step, RequestId id, Purpose purpose, const Mark& details, Record& record) {
    if (purpose == Purpose::annotation || purpose == Purpose::offer) {
      return;
    }
    const WallTime time = stamp(step);
    Spec& spec = record.spec;
    spec.renew_time = time;
    spec.duration = purpose == Purpose::release ? std::chrono::seconds{1} : duration_;
    if (purpose == Purpose::release) {
      spec.holder.clear();
      spec.acquire_time = time;
      record.mark.reset();
    }
    if (purpose == Purpose::release || purpose == Purpose::keep_grant) {
      return;
    }
    if (purpose == Purpose::claim) {
      spec.transitions = next_transitions(spec);
      spec.holder = identity_;
      spec.acquire_time = time;
      record.successor.reset();
      record.step_down.reset();
    }
    record.mark = Mark{instance_,        duration_,           spec.acquire_time.value_or(time),
                       details.priority, details.coordinated, details.value};
    if (attempts_.size() == most_attempts) {
      // The first is the likeliest to have landed without a reply. A later renewal can pass for the one before it.
      if (attempts_[1].purpose == Purpose::renewal && attempts_[2].purpose == Purpose::renewal) {
        attempts_[1].last_renew_time = attempts_[2].last_renew_time;
      }
      attempts_.erase(attempts_.begin() + 2);
    }
    attempts_.push_back({id, purpose, time, time, step.now()});
  }

  void refused(RequestId id) {
    if (const auto found = std::ranges::find(attempts_, id, &Attempt::id); found != attempts_.end()) {
      found->refused = true;
    }
  }

  /// Call with every change of the latest record. Attempts made on the older one are void from then on.
  Recognition recognise(const Change& change, const std::optional<Record>& after) {
    Recognition result;
    bool ours = false;
    if (after && after->spec.holder == identity_ && after->spec.renew_time) {
      const auto attempt = std::ranges::find_if(attempts_, [&](const Attempt& each) {
        return each.renew_time <= after->spec.renew_time && after->spec.renew_time <= each.last_renew_time;
      });
      result.shows_our_write = attempt != attempts_.end() || after->spec.renew_time == owned_renew_time_;
      const bool same_lease =
          !change.before || (change.before->uid == after->uid && change.move != VersionMove::rewound);
      ours = result.shows_our_write && same_lease && has_live_mark(*after) && after->mark->instance == instance_;
      if (ours && attempt != attempts_.end()) {
        result.acknowledged = *attempt;
      }
    }
    owned_renew_time_ = ours ? after->spec.renew_time : std::nullopt;
    attempts_ = std::vector<Attempt>{};  // Which frees what an outage has piled up.
    return result;
  }

 private:
  /// Taking over from a twin counts. Otherwise, if the twins' clocks happen to show the same second, client-go sees
  /// no change at all, and takes the Lease from under the new term.
  [[nodiscard]] std::int32_t next_transitions(const Spec& spec) const {
    const std::int32_t count = spec.transitions.value_or(0);
    // A grant names a holder that has not held yet.
    const bool unheld = spec.holder.empty() || (spec.holder == identity_ && !spec.acquire_time);
    const bool never_held = unheld && !spec.transitions;
    const bool rises = !never_held && !owns() && count < std::numeric_limits<std::int32_t>::max();
    return rises ? count + 1 : count;
  }

  /// The time of day, unless that has stepped back. Then stamps go on rising, by up to a second each so that
  /// client-go still sees them change, until the clock has caught up.
  WallTime stamp(const Step& step) {
    using std::chrono::microseconds;
    WallTime time = step.wall();
    if (stamped_) {
      const auto elapsed = std::chrono::floor<microseconds>(step.now() - stamped_->elapsed);
      time =
          std::max(time, stamped_->wall + std::clamp<microseconds>(elapsed, microseconds{1}, std::chrono::seconds{1}));
    }
    stamped_ = Now{step.now(), time};
    return time;
  }

  std::string identity_;
  std::uint64_t instance_;
  std::chrono::seconds duration_;
  std::vector<Attempt> attempts_;
  std::optional<WallTime> owned_renew_time_;
  std::optional<Now> stamped_;
};

}  // namespace leasehold::core::detail
