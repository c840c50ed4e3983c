#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

namespace leasehold::core::detail {

/// How seldom a holder renews while its deputies answer, unless its retry period is longer (rule 36).
inline constexpr std::chrono::seconds calm_renewal_period{2};

/// Whether the holder states a long duration, and may lead on the promises of deputies (rule 35).
inline bool rides_out(const Record& record) {
  return !record.spec.holder.empty() && has_live_mark(record) && record.mark->ride_out && record.spec.renew_time;
}

/// Says since when a holder that rides out has not renewed, so that its Lease can be released early (rule 37).
///
/// An edit or an old copy may hide a deputy, so only the newest renewal counts, and only as it was first seen.
class ShortWait {
 public:
  /// `never` unless the last record seen was that renewal.
  [[nodiscard]] Instant unchanged_since() const { return since_; }

  /// From when any replica may release the Lease, or `never`.
  [[nodiscard]] Instant anybody_may_release_at() const {
    return since_ != never && newest_->mark.ride_out->deputies.empty() ? since_ + newest_->mark.ride_out->lease_duration
                                                                       : never;
  }

  /// `may_be_new` is false while an earlier holder may still lead.
  void see(Instant now, const std::optional<Record>& record, bool may_be_new) {
    if (!record || !rides_out(*record)) {
      since_ = never;
      return;
    }
    const bool same_holder = newest_ && newest_->mark.instance == record->mark->instance;
    if (same_holder ? std::tie(record->mark->acquire_time, record->spec.renew_time) >
                          std::tie(newest_->mark.acquire_time, newest_->spec.renew_time)
                    : may_be_new) {
      newest_ = std::make_unique<Renewal>(Renewal{record->uid, record->spec, *record->mark});
      since_ = never;
    }
    const bool shows_it =
        newest_ && newest_->uid == record->uid && newest_->spec == record->spec && newest_->mark == record->mark;
    since_ = shows_it ? std::min(since_, now) : never;
  }

 private:
  struct Renewal {
    std::string uid;
    Spec spec;
    Mark mark;
  };

  std::unique_ptr<Renewal> newest_;
  Instant since_ = never;
};

/// How long a sound watch can be silent on `record`, whose holder states `duration` (rule 10).
inline Duration longest_silence_on(const Record& record, Duration duration) {
  if (!rides_out(record)) {
    return duration / 3;
  }
  const RideOutMark& stated = *record.mark->ride_out;
  return std::max(Duration{stated.lease_duration} / 3,
                  stated.deputies.empty() ? Duration{} : Duration{calm_renewal_period} * 3 / 2);
}

}  // namespace leasehold::core::detail
