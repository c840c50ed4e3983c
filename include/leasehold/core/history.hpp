#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/core/time.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::core {

/// How a term ended, as far as the Lease shows.
enum class Ending : std::uint8_t {
  /// A later release has written a word that this one does not know.
  unknown,
  /// Its holder died, and a witness released the Lease.
  witness,
};

namespace detail {

inline constexpr std::array<std::string_view, 2> ending_words{"unknown", "witness"};

/// The note has a line for each term, the newest first: START END ENDING IDENTITY, with the times in microseconds.
inline constexpr const char* history_note = "history";
inline constexpr std::size_t most_past_terms = 4;

/// Removes and returns what comes before `separator`.
inline std::string_view take_until(std::string_view& text, char separator) {
  const auto part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

inline std::optional<WallTime> take_time(std::string_view& text) {
  constexpr std::int64_t latest_us = 9'000'000'000'000'000;  // So that differences fit in nanoseconds.
  const auto digits = take_until(text, ' ');
  std::int64_t count = -1;
  const bool whole = std::from_chars(digits.begin(), digits.end(), count).ptr == digits.end();
  return whole && count >= 0 && count < latest_us ? std::optional{WallTime{WallTime::duration{count}}} : std::nullopt;
}

}  // namespace detail

constexpr std::string_view to_string(Ending ending) {
  return detail::ending_words.at(static_cast<std::size_t>(ending));
}

struct PastTerm {
  /// Its first 63 characters.
  std::string identity{};
  /// By the clocks of those who wrote them.
  WallTime start{};
  WallTime end{};
  Ending ending = Ending::unknown;
};

/// The last few terms that the Lease records, the newest first. It is for people: anybody who may write the Lease can
/// change it, and older replicas and client-go add nothing to it.
inline std::vector<PastTerm> history_of(const Record& record) {
  const auto note = record.notes.find(detail::history_note);
  std::string_view lines = note == record.notes.end() ? std::string_view{} : note->second;
  std::vector<PastTerm> terms;
  while (!lines.empty() && terms.size() < detail::most_past_terms) {
    auto line = detail::take_until(lines, '\n');
    const auto start = detail::take_time(line);
    const auto end = detail::take_time(line);
    const auto* word = std::ranges::find(detail::ending_words, detail::take_until(line, ' '));
    if (start && end) {
      const auto index = word == detail::ending_words.end() ? 0 : word - detail::ending_words.begin();
      terms.push_back({std::string{line}, *start, *end, static_cast<Ending>(index)});
    }
  }
  return terms;
}

namespace detail {

/// How `record` says that the term which began at `start` ended.
inline std::optional<Ending> ending_of(const Record& record, std::optional<WallTime> start) {
  const auto terms = history_of(record);
  const auto found = std::ranges::find_if(terms, [&](const PastTerm& term) { return term.start == start; });
  return found == terms.end() ? std::nullopt : std::optional{found->ending};
}

/// Adds the term that the spec of `record` shows to its history, unless it is there.
inline void add_to_history(Record& record, WallTime end, Ending ending) {
  const Spec& spec = record.spec;
  if (spec.holder.empty() || !spec.acquire_time || ending_of(record, spec.acquire_time)) {
    return;
  }
  constexpr std::size_t longest_identity = 63;
  constexpr std::size_t longest_line = 200;
  std::string identity = spec.holder.substr(0, longest_identity);
  std::ranges::replace_if(identity, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  std::string lines = std::to_string(spec.acquire_time->time_since_epoch().count()) + " " +
                      std::to_string(end.time_since_epoch().count()) + " " + std::string{to_string(ending)} + " " +
                      identity;
  std::string_view earlier = record.notes[history_note];
  for (std::size_t count = 1; count < most_past_terms && !earlier.empty(); ++count) {
    const auto line = take_until(earlier, '\n');
    lines.append("\n").append(line.size() <= longest_line ? line : "");
  }
  record.notes[history_note] = std::move(lines);
}

}  // namespace detail
}  // namespace leasehold::core
