#pragma once

#include <leasehold/core/history.hpp>
#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/record.hpp>

#include "support/strings.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

// Every renewal carries the keys.
inline constexpr std::size_t most_done_keys = 32;

inline std::string encode_key(std::string_view key) {
  return leasehold::detail::percent_encode(key, R"(!"#$&'()*+-./:;<=>?@[\]^_`{|}~)");
}

/// A '%' that begins no escape stands for itself.
inline std::string decode_key(std::string_view text) {
  std::string key;
  while (!text.empty()) {
    const bool escape = text.front() == '%' && text.size() > 2;
    const auto byte = escape ? leasehold::detail::parse_integer<std::uint8_t>(text.substr(1, 2), 16) : std::nullopt;
    key += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return key;
}

/// The newest first.
inline std::vector<std::string> done_keys(const Record& record) {
  const auto note = record.notes.find(done_note);
  std::vector<std::string> keys;
  for (auto rest = note == record.notes.end() ? std::string_view{} : note->second;
       !rest.empty() && keys.size() < most_done_keys;) {
    keys.push_back(decode_key(leasehold::detail::take_until(rest, ',')));
  }
  return keys;
}

/// Keeps the latest of them.
inline void set_done_keys(Record& record, const std::vector<std::string>& keys) {
  std::string note;
  for (std::size_t index = 0; index < std::min(keys.size(), most_done_keys); ++index) {
    note += (index == 0 ? "" : ",") + encode_key(keys[index]);
  }
  note.empty() ? void(record.notes.erase(done_note)) : void(record.notes[done_note] = note);
}

/// Returns whether it was there.
inline bool forget_done_key(Record& record, const std::string& key) {
  auto keys = done_keys(record);
  const bool was_there = std::erase(keys, key) > 0;
  set_done_keys(record, keys);
  return was_there;
}

/// Decides whether the job for one key may start, and when the key is recorded (rule 33). It stands between an Election
/// and its store, and sends nothing itself: KeyWriter does that.
class OnceMachine {
 public:
  enum class JobEnd : std::uint8_t { by_itself, told_to_stop };

  explicit OnceMachine(std::string key) : key_{std::move(key)} {}

  /// Call with every record from the store, before the Election gets it. So no term starts before this has seen the
  /// record of its claim.
  void see(const Record& record) {
    recorded_ = recorded_ || holds_key(record);
    if (record.version <= latest_.version) {
      return;
    }
    latest_ = record;
    // A grant has no acquireTime, and so changes neither.
    if (record.spec.holder.empty()) {
      // A release for a holder that rides out says only that it has expired (rule 37).
      const auto history = history_of(record);
      const bool expired = !history.empty() && history.front().ending == Ending::expired;
      held_since_ = expired ? history.front().start : std::optional<WallTime>{};
    } else if (record.spec.acquire_time && record.spec.acquire_time != held_since_) {
      taken_over_ = std::exchange(held_since_, record.spec.acquire_time).has_value();
    }
  }

  /// Call before the job's guard is given up, so that the release comes after it.
  void job_ended(JobEnd end, int exit_code) { succeeded_ = succeeded_ || (end == JobEnd::by_itself && exit_code == 0); }

  /// Call with every record that the Election writes.
  void amend(Record& record) const {
    record.notes[kind_note] = "job";
    if (succeeded_ && !holds_key(record)) {
      auto keys = done_keys(record);
      keys.insert(keys.begin(), key_);
      set_done_keys(record, keys);
    }
  }

  [[nodiscard]] bool may_start() const { return !recorded_ && !succeeded_; }
  /// How long a term that has just started waits before it asks may_start(). A predecessor that did not release may
  /// have succeeded in an outage that has only now ended, and be about to record the key.
  [[nodiscard]] Duration start_delay(Duration retry_period) const { return taken_over_ ? retry_period : Duration{}; }
  /// The newest record seen.
  [[nodiscard]] const Record& latest() const { return latest_; }
  /// The Lease has shown the key.
  [[nodiscard]] bool recorded() const { return recorded_; }
  /// This replica's job has succeeded.
  [[nodiscard]] bool succeeded() const { return succeeded_; }

 private:
  [[nodiscard]] bool holds_key(const Record& record) const { return std::ranges::count(done_keys(record), key_) > 0; }

  std::string key_;
  Record latest_;
  /// The acquireTime of the latest term, until it is released.
  std::optional<WallTime> held_since_;
  /// No release came before the latest term.
  bool taken_over_ = false;
  bool recorded_ = false;
  bool succeeded_ = false;
};

}  // namespace leasehold::core::detail
