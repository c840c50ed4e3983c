#pragma once

// The two notes beside a table, which docs/shards-protocol.md specifies. A line that cannot be read is passed over.

#include <leasehold/core/record.hpp>
#include <leasehold/core/text.hpp>

#include "recipes/shards/shard_table.hpp"
#include "support/strings.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::core::detail {

inline constexpr const char* hints_note = "placement";
/// The identities that an operator has drained, one on each line. Members only read it.
inline constexpr const char* drained_note = "drained";

namespace hints_text {

using leasehold::detail::parse_integer;
using leasehold::detail::take_until;

inline constexpr std::array<std::string_view, 3> states{"held", "awaited", "settled"};
inline constexpr std::size_t most_setbacks = 64;
/// Members that stop in turn each claim what the earlier ones left them. 255 of them claim each shard about six times.
inline constexpr std::size_t most_claims_on_a_shard = 8;

/// Such as "0-15,40".
inline std::string ranges_of(const std::vector<Shard>& shards) {
  std::string text;
  for (auto first = shards.begin(); first != shards.end();) {
    auto last = std::adjacent_find(first, shards.end(), [](Shard one, Shard next) { return next != one + 1; });
    last = last == shards.end() ? last - 1 : last;
    text += (text.empty() ? "" : ",") + std::to_string(*first) + (first == last ? "" : "-" + std::to_string(*last));
    first = last + 1;
  }
  return text;
}

/// Empty unless they ascend, and are below `count`.
inline std::vector<Shard> parse_ranges(std::string_view text, std::uint32_t count) {
  std::vector<Shard> shards;
  while (!text.empty()) {
    auto range = take_until(text, ',');
    const auto first = parse_integer<Shard>(take_until(range, '-'));
    const auto last = range.empty() ? first : parse_integer<Shard>(range);
    if (!first || !last || *last >= count || (!shards.empty() && *first <= shards.back())) {
      return {};
    }
    for (Shard shard = *first; shard <= *last; ++shard) {
      shards.push_back(shard);
    }
  }
  return shards;
}

/// 0 unless it is in the table and is staying, since a release that knows no hints may have removed it.
inline SessionId parse_session(std::string_view text, const ShardTable& table) {
  const TableMember* member = table.find(parse_integer<SessionId>(text, 16).value_or(0));
  return member != nullptr && is_staying(*member) ? member->session : 0;
}

inline Claim parse_claim(std::string_view line, const ShardTable& table) {
  Claim claim{.session = parse_session(take_until(line, '\t'), table)};
  const auto state = take_until(line, '\t');
  if (state == states[0] || (state == states[2] && claim.session != 0)) {
    claim.state = state == states[0] ? Claim::State::held : Claim::State::settled;
  }
  claim.shards = parse_ranges(take_until(line, '\t'), table.count());
  claim.identity = line;
  return claim;
}

}  // namespace hints_text

/// The newest come first, and what does not fit in `room` bytes is left out.
inline std::string encode_hints(const Hints& hints, std::size_t room) {
  std::string text;
  const auto add = [&](const std::string& line) { text += text.size() + line.size() < room ? line + "\n" : ""; };
  const auto hex = [](SessionId session) { return leasehold::detail::to_hex(session, 1); };
  if (hints.doorkeeper != 0) {
    add("door\t" + hex(hints.doorkeeper));
  }
  for (const Setbacks& each : hints.setbacks | std::views::reverse) {
    add("setbacks\t" + std::to_string(each.count) + "\t" + each.name);
  }
  for (const Claim& each : hints.claims | std::views::reverse) {
    add("claim\t" + hex(each.session) + "\t" +
        std::string{hints_text::states.at(static_cast<std::size_t>(each.state))} + "\t" +
        hints_text::ranges_of(each.shards) + "\t" + each.identity);
  }
  return text;
}

inline Hints decode_hints(std::string_view text, const ShardTable& table) {
  using hints_text::take_until;
  Hints hints;
  std::size_t claimed = 0;
  while (!text.empty()) {
    auto line = take_until(text, '\n');
    const auto kind = take_until(line, '\t');
    if (kind == "door") {
      hints.doorkeeper = hints_text::parse_session(line, table);
    } else if (kind == "setbacks" && hints.setbacks.size() < hints_text::most_setbacks) {
      const auto count = hints_text::parse_integer<std::uint32_t>(take_until(line, '\t')).value_or(1);
      hints.setbacks.push_back({std::string{line}, std::clamp(count, 1U, Setbacks::most)});
    } else if (kind == "claim" && hints.claims.size() < ShardTable::most_members &&
               claimed < hints_text::most_claims_on_a_shard * table.count()) {
      Claim claim = hints_text::parse_claim(line, table);
      claimed += claim.shards.size();
      if (!claim.shards.empty() && (claim.session == 0 || hints.claim_of(claim.session) == nullptr)) {
        hints.claims.push_back(std::move(claim));
      }
    }
  }
  std::ranges::reverse(hints.setbacks);
  std::ranges::reverse(hints.claims);
  return hints;
}

inline std::vector<std::string> drained_in(const Record& record) {
  const auto note = record.notes.find(drained_note);
  std::vector<std::string> identities;
  for (auto text = note == record.notes.end() ? std::string_view{} : note->second; !text.empty();) {
    identities.emplace_back(hints_text::take_until(text, '\n'));
  }
  return identities;
}

/// An empty text removes the note.
inline void set_note(Record& record, const char* key, std::string text) {
  if (text.empty()) {
    record.notes.erase(key);
  } else {
    record.notes[key] = std::move(text);
  }
}

}  // namespace leasehold::core::detail
