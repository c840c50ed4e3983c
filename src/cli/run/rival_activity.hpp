#pragma once

#include <leasehold/core/record.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace leasehold::cli {

/// Whether a write is a claim by `identity`, which alone has one time as both acquireTime and renewTime.
inline bool is_claim_by(const std::string& identity, const core::Record& record) {
  return record.spec.holder == identity && has_live_mark(record) && record.spec.acquire_time == record.spec.renew_time;
}

/// Tells a Lease whose holder is alive from one that a crash has left held, for --no-wait and --timeout. It compares no
/// clocks.
class RivalActivity {
 public:
  /// Whether another replica holds the Lease, and has been seen to claim or renew it.
  [[nodiscard]] bool busy() const { return busy_; }

  /// For a holder that has shown no sign of life: the longest that it can take to expire. Otherwise zero.
  [[nodiscard]] std::chrono::seconds silent_for_up_to() const { return busy_ ? std::chrono::seconds{} : duration_; }

  /// Call with each write of this replica, which is named `identity`.
  void wrote(const std::string& identity, const core::Record& record) {
    // An edit of a twin's claim has a renewTime that we have seen.
    if (is_claim_by(identity, record) && record.spec.renew_time != renew_time_) {
      own_instance_ = record.mark->instance;
    }
  }

  /// Call with each answer from the store, in any order.
  void see(const std::optional<core::Record>& record) {
    if (!record) {
      busy_ = false;
      duration_ = {};
    } else if (record->version > version_) {
      const bool ours = has_live_mark(*record) && record->mark->instance == own_instance_;
      // A grant has no acquireTime, and may be ours.
      const bool rival = !record->spec.holder.empty() && record->spec.acquire_time && !ours;
      busy_ = rival && (busy_ || (looked_ && record->spec.renew_time != renew_time_));
      const auto stated = rival ? record->spec.duration.value_or(std::chrono::seconds{}) : std::chrono::seconds{};
      duration_ = !ours && has_live_mark(*record) ? std::max(stated, record->mark->duration) : stated;
      version_ = record->version;
      renew_time_ = record->spec.renew_time;
    }
    looked_ = true;
  }

 private:
  core::Version version_ = 0;
  std::optional<core::WallTime> renew_time_;
  std::optional<std::uint64_t> own_instance_;
  std::chrono::seconds duration_{};
  bool looked_ = false;
  bool busy_ = false;
};

}  // namespace leasehold::cli
