#pragma once

#include <leasehold/core/record.hpp>

#include <cstdint>
#include <optional>
#include <utility>

namespace leasehold::core::detail {

/// How the view moved.
struct Change {
  enum class Kind : std::uint8_t {
    first_look,
    forward,
    /// The version fell, as it does when the store is restored from a backup.
    rewound,
  };

  Kind kind = Kind::forward;
  std::optional<Record> before{};
};

inline Version version_of(const Snapshot& snapshot) { return snapshot.record ? snapshot.record->version : 0; }

/// The newest state of the Lease that we know, out of answers that arrive in any order (rule 1).
class View {
 public:
  [[nodiscard]] bool known() const { return revision_ > 0; }
  [[nodiscard]] const std::optional<Record>& record() const { return record_; }

  /// Counts the changes seen, so that a request can tell whether it was sent after the newest.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  /// Only an answer to a request that was `asked_since` the last change may take the view backwards.
  std::optional<Change> accept(Snapshot snapshot, bool asked_since) {
    const Version version = snapshot.record ? snapshot.record->version : snapshot.missing_at;
    if (known() && (shows_the_same(snapshot) || (version <= newest_ && !asked_since))) {
      return std::nullopt;
    }
    auto kind = known() ? Change::Kind::forward : Change::Kind::first_look;
    if (version != 0) {
      kind = version <= newest_ ? Change::Kind::rewound : kind;
      newest_ = version;
    }
    ++revision_;
    return Change{kind, std::exchange(record_, std::move(snapshot.record))};
  }

 private:
  [[nodiscard]] bool shows_the_same(const Snapshot& snapshot) const {
    if (!record_ || !snapshot.record) {
      return !record_ && !snapshot.record;
    }
    // A restored store hands out old versions again, for other contents.
    const Record& other = *snapshot.record;
    return record_->version == other.version && record_->uid == other.uid && record_->spec == other.spec &&
           record_->mark == other.mark;
  }

  std::optional<Record> record_;
  Version newest_ = 0;
  std::uint64_t revision_ = 0;
};

}  // namespace leasehold::core::detail
