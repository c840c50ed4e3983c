#pragma once

#include <leasehold/core/record.hpp>

#include <cstdint>
#include <optional>
#include <utility>

namespace leasehold::core::detail {

/// How the latest record got from one version to another.
enum class VersionMove : std::uint8_t {
  first_look,
  /// To the very next state: nothing can have been missed.
  next,
  forward,
  /// The version fell, as it does when the store is restored from a backup.
  rewound,
};

template <class Object>
struct BasicChange {
  VersionMove move = VersionMove::forward;
  std::optional<Object> before{};
};

using Change = BasicChange<Record>;

template <class Object>
Version version_of(const std::optional<Object>& record) {
  return record ? record->version : 0;
}

// A restored store hands out old versions again, for other contents.
inline bool same_contents(const Record& one, const Record& other) {
  return one.spec == other.spec && one.mark == other.mark;
}

inline bool same_contents(const CandidateRecord& one, const CandidateRecord& other) {
  return one.ping_time == other.ping_time && one.renew_time == other.renew_time;
}

/// The newest state of an object that we know, out of answers that arrive in any order (rule 1).
template <class Object>
class LatestRecord {
 public:
  [[nodiscard]] bool known() const { return revision_ > 0; }
  [[nodiscard]] const std::optional<Object>& record() const { return record_; }

  /// Counts the changes seen, so that a request can tell whether it was sent after the newest.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  /// Only an answer to a request that was `asked_since` the last change may take the record backwards.
  std::optional<BasicChange<Object>> accept(BasicSnapshot<Object> snapshot, bool asked_since) {
    const Version version = snapshot.record ? snapshot.record->version : snapshot.missing_at;
    if (known() && (shows_the_same(snapshot.record) || (version <= newest_ && !asked_since))) {
      return std::nullopt;
    }
    VersionMove move = snapshot.consecutive ? VersionMove::next : VersionMove::forward;
    if (version != 0) {
      move = version <= newest_ ? VersionMove::rewound : move;
      newest_ = version;
    }
    return BasicChange<Object>{revision_++ == 0 ? VersionMove::first_look : move,
                               std::exchange(record_, std::move(snapshot.record))};
  }

 private:
  [[nodiscard]] bool shows_the_same(const std::optional<Object>& other) const {
    if (!record_ || !other) {
      return !record_ && !other;
    }
    return record_->version == other->version && record_->uid == other->uid && same_contents(*record_, *other);
  }

  std::optional<Object> record_;
  Version newest_ = 0;
  std::uint64_t revision_ = 0;
};

}  // namespace leasehold::core::detail
