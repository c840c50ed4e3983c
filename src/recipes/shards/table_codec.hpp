#pragma once

// The stored form of a group's table and sessions. docs/shards-protocol.md specifies it, and it may not change.

#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/settings.hpp>
#include <leasehold/core/text.hpp>

#include "recipes/shards/hints_codec.hpp"
#include "recipes/shards/shard_table.hpp"
#include "support/strings.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace leasehold::core::detail {

/// The label in which a session names its group.
inline constexpr const char* group_label = "leasehold/shards";

/// Why a Lease yields no table.
enum class TableFault : std::uint8_t {
  /// Nothing uses it yet, so it may become the table.
  blank,
  /// It is to be replaced (rule 28).
  spoilt,
  /// It is another recipe's or another program's, and so is left alone.
  foreign,
  /// That is left alone too.
  later_format,
};

/// Whether a table with this line can be read.
inline bool is_sound(const TableMember& line) {
  return line.session != 0 && line.duration.count() > 0 && line.duration <= 2 * longest_wait &&
         leasehold::detail::is_printable(line.identity) && leasehold::detail::is_printable(line.value);
}

namespace table_text {

using leasehold::detail::take_until;

inline constexpr std::array<std::string_view, 3> states{"waiting", "active", "leaving"};

inline std::string hex(std::uint64_t number) { return leasehold::detail::to_hex(number, 16); }

template <class Number>
bool parse(std::string_view text, Number& number, int base = 10) {
  const auto parsed = leasehold::detail::parse_integer<Number>(text, base);
  number = parsed.value_or(0);
  return parsed.has_value();
}

constexpr std::size_t owners_size(std::size_t count) { return (count + 2) / 3 * 4; }

inline void append_owners(std::string& text, const std::vector<ShardTable::Place>& owners) {
  text += leasehold::detail::encode_base64(std::string{owners.begin(), owners.end()});
}

/// Call it once the members have been read.
inline bool parse_owners(std::string_view text, std::uint32_t count, ShardTable& table) {
  const auto places = leasehold::detail::decode_base64(text);
  if (count == 0 || text.size() != owners_size(count) || !places || places->size() != count) {
    return false;
  }
  table.owners.resize(count);
  for (Shard shard = 0; shard < count; ++shard) {
    const auto place = static_cast<ShardTable::Place>((*places)[shard]);
    if (place > table.members.size()) {
      return false;
    }
    table.assign(shard, place);
  }
  return true;
}

inline void append_member(std::string& text, const TableMember& member) {
  text.append("\n").append(hex(member.session)).append("\t").append(std::to_string(member.duration.count()));
  text.append("\t").append(states.at(static_cast<std::size_t>(member.state)));
  text.append("\t").append(std::to_string(member.slow_drains.count));
  for (const Shard shard : member.slow_drains.named) {
    text.append(",").append(std::to_string(shard));
  }
  text.append("\t").append(member.identity).append("\t").append(member.value);
}

inline bool parse_slow_drains(std::string_view text, std::uint32_t count, SlowDrains& drains) {
  bool sound = parse(take_until(text, ','), drains.count) && drains.count <= count;
  while (sound && !text.empty()) {
    Shard& shard = drains.named.emplace_back();
    sound = parse(take_until(text, ','), shard) && shard < count && drains.named.size() <= SlowDrains::most_named;
  }
  return sound;
}

inline bool parse_member(std::string_view line, std::uint32_t count, ShardTable& table) {
  TableMember member;
  std::uint32_t seconds = 0;
  if (!parse(take_until(line, '\t'), member.session, 16) || !parse(take_until(line, '\t'), seconds)) {
    return false;
  }
  const auto* state = std::ranges::find(states, take_until(line, '\t'));
  if (state == states.end() || !parse_slow_drains(take_until(line, '\t'), count, member.slow_drains)) {
    return false;
  }
  member.duration = std::chrono::seconds{seconds};
  member.state = static_cast<TableMember::State>(state - states.begin());
  member.identity = take_until(line, '\t');
  member.value = line;
  const bool sound =
      is_sound(member) && table.find(member.session) == nullptr && table.members.size() < ShardTable::most_members;
  table.members.push_back(std::move(member));
  return sound;
}

}  // namespace table_text

inline std::string session_lease_name(const std::string& group, SessionId session) {
  return group + "-" + table_text::hex(session);
}

/// 0 if `name` is not that of one of the group's sessions.
inline SessionId session_named(const std::string& group, std::string_view name) {
  SessionId session = 0;
  const bool parsed = table_text::parse(name.substr(std::min(name.size(), group.size() + 1)), session, 16);
  return parsed && name == session_lease_name(group, session) ? session : 0;
}

/// The most that a member's line can grow to, whatever it comes to own or drain.
inline std::size_t worst_size(const TableMember& member) {
  constexpr std::size_t all_but_its_texts = 100;
  return all_but_its_texts + member.identity.size() + member.value.size();
}

/// The same, for all of a table but its members.
constexpr std::size_t worst_size(std::uint32_t count) {
  constexpr std::size_t checksum_and_heading = 200;
  return checksum_and_heading + table_text::owners_size(count);
}

inline std::size_t worst_size(const ShardTable& table) {
  std::size_t size = worst_size(table.count());
  for (const TableMember& member : table.members) {
    size += worst_size(member);
  }
  return size;
}

/// Hints get what the table leaves. Stores keep some bytes spare, so the newest setback and the doorkeeper always fit.
inline std::size_t room_for_hints(const ShardTable& table, std::size_t note_bytes) {
  constexpr std::size_t least = 512;
  return std::max(least, note_bytes - std::min(note_bytes, worst_size(table)));
}

/// The largest N for a store. It leaves at least a quarter of the room to the members.
constexpr std::uint32_t most_shards(std::size_t note_bytes) {
  constexpr std::size_t most_on_any_store = 131'072;
  return static_cast<std::uint32_t>(std::min(most_on_any_store, std::bit_floor(note_bytes / 16 * 9)));
}

/// What sessions call the table that the Lease with this uid holds (rule 31).
inline std::string name_of(const ShardTable& table, const std::string& uid) {
  return table.founding == 0 ? uid : uid + "/" + table_text::hex(table.founding);
}

inline std::string encode_table(const ShardTable& table) {
  std::string text = "1\t" + std::to_string(table.count()) + "\t" + std::to_string(table.writes) +
                     (table.open ? "\topen\t" : "\tclosed\t") + name_of(table, table.uid) + "\n";
  table_text::append_owners(text, table.owners);
  for (const TableMember& member : table.members) {
    table_text::append_member(text, member);
  }
  return table_text::hex(leasehold::detail::fnv1a(text)) + "\n" + text;
}

inline std::variant<ShardTable, TableFault> decode_table(const Record& record) {
  using table_text::parse;
  using table_text::take_until;
  const auto note = record.notes.find(table_note);
  if (note == record.notes.end()) {
    const bool unused =
        kind_of(record) == LeaseKind::unknown && record.spec.holder.empty() && !record.spec.acquire_time;
    return unused ? TableFault::blank : TableFault::foreign;
  }
  std::string_view text = note->second;
  if (const auto checksum = take_until(text, '\n'); checksum != table_text::hex(leasehold::detail::fnv1a(text))) {
    return TableFault::spoilt;
  }
  auto heading = take_until(text, '\n');
  if (take_until(heading, '\t') != "1") {
    return TableFault::later_format;
  }
  ShardTable table;
  std::uint32_t count = 0;
  bool sound = parse(take_until(heading, '\t'), count) && parse(take_until(heading, '\t'), table.writes);
  const auto state = take_until(heading, '\t');
  table.open = state == "open";
  if (const auto uid = record.uid + "/"; !table.open && heading.starts_with(uid)) {
    sound = sound && parse(heading.substr(uid.size()), table.founding, 16);
    heading = record.uid;
  }
  table.uid = heading;
  const auto owners = take_until(text, '\n');
  while (sound && !text.empty()) {
    sound = table_text::parse_member(take_until(text, '\n'), count, table);
  }
  sound = sound && table_text::parse_owners(owners, count, table) &&
          (table.open || (state == "closed" && table.unowned() == count));
  const bool belongs_here = table.uid == record.uid || (table.uid.empty() && !table.open && table.members.empty());
  if (!sound || !belongs_here) {
    return TableFault::spoilt;
  }
  if (const auto hints = record.notes.find(hints_note); hints != record.notes.end()) {
    table.hints = decode_hints(hints->second, table);
  }
  return table;
}

}  // namespace leasehold::core::detail
