#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/core/time.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace leasehold::core::detail {

/// What tells a file from every copy of it.
struct FileIdentity {
  std::string boot_id{};
  std::uint64_t device = 0;
  std::uint64_t inode = 0;

  bool operator==(const FileIdentity&) const = default;
};

/// What a witness finds out about an instance's file.
struct FileEvidence {
  /// What the instance wrote into it.
  FileIdentity recorded{};
  FileIdentity actual{};
  bool lock_was_free = false;
  /// A trial has shown that a lock in this directory keeps others out.
  bool locks_exclude = false;
};

/// Rules 25 and 26.
[[nodiscard]] inline bool proves_death(const FileEvidence& file) {
  return file.locks_exclude && file.lock_was_free && file.recorded == file.actual;
}

[[nodiscard]] inline bool is_term_of(const std::optional<Record>& record, std::uint64_t instance) {
  return record && has_live_mark(*record) && record->mark->instance == instance;
}

/// For how long a process must keep an instance's lock once the elector is gone, having last seen `record` (rule 24).
/// Without a release, nobody has told the work to stop.
[[nodiscard]] inline Duration lock_outlasts_elector_by(const std::optional<Record>& record, std::uint64_t instance) {
  if (!is_term_of(record, instance)) {
    return Duration::zero();
  }
  // However long a term can ride out, its deadline is never further ahead than usual.
  return record->mark->ride_out ? Duration{record->mark->ride_out->lease_duration} : record->mark->duration;
}

}  // namespace leasehold::core::detail
