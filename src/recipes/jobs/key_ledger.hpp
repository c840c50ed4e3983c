#pragma once

#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/text.hpp>

#include "recipes/jobs/ledger.hpp"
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

/// The ledger of the job for one key (rule 33).
class KeyLedger final : public Ledger {
 public:
  explicit KeyLedger(std::string key) : key_{std::move(key)} {}

  void amend(WallTime /*now*/, Record& record) const override {
    record.notes[kind_note] = "job";
    if (succeeded_ && !holds_key(record)) {
      auto keys = done_keys(record);
      keys.insert(keys.begin(), key_);
      set_done_keys(record, keys);
    }
  }

  std::optional<WallTime> start_run(Step& step) override {
    return is_closed() ? std::nullopt : std::optional{step.wall()};
  }

  void run_ended(Step& /*step*/, RunEnd end, const std::string& /*how*/) override {
    succeeded_ = end == RunEnd::succeeded;
    timed_out_ = end == RunEnd::timed_out;
    attempted_ = end != RunEnd::cut_short;
  }

  [[nodiscard]] std::string owed() const override { return succeeded_ && !recorded_ ? "the key " + quote(key_) : ""; }
  [[nodiscard]] bool is_closed() const override { return recorded_ || attempted_; }

  /// The Lease has shown the key.
  [[nodiscard]] bool recorded() const { return recorded_; }
  /// This replica's job has succeeded.
  [[nodiscard]] bool succeeded() const { return succeeded_; }
  [[nodiscard]] bool timed_out() const { return timed_out_; }

 private:
  void learn(const Record& record, bool /*is_newest*/) override { recorded_ = recorded_ || holds_key(record); }

  [[nodiscard]] bool holds_key(const Record& record) const { return std::ranges::count(done_keys(record), key_) > 0; }

  std::string key_;
  bool recorded_ = false;
  bool succeeded_ = false;
  bool timed_out_ = false;
  bool attempted_ = false;
};

}  // namespace leasehold::core::detail
