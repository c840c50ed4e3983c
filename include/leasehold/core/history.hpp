#pragma once

#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/text.hpp>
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
  /// Its holder stopped.
  released,
  step_down,  ///< Its holder was asked to make way, or withdrew.
  /// Its holder made way for a higher priority, or for the server's choice.
  priority,
  /// Its holder died, and a witness released the Lease.
  witness,
  /// Its holder stopped renewing in time.
  expired,
  /// Somebody changed or emptied the holder, other than by a claim or a release.
  overwritten,
  deleted,  ///< Somebody deleted the Lease.
  /// Its work was stuck, failed or died.
  failed,
};

namespace detail {

inline constexpr std::array<std::string_view, 9> ending_words{
    "unknown", "released", "step_down", "priority", "witness", "expired", "overwritten", "deleted", "failed"};

/// The note has a line for each term, the newest first: START END ENDING IDENTITY, with the times in microseconds.
inline constexpr std::size_t most_past_terms = 4;

using leasehold::detail::take_until;

inline std::optional<WallTime> take_time(std::string_view& text) {
  constexpr std::int64_t latest_us = 9'000'000'000'000'000;  // So that differences fit in nanoseconds.
  const auto digits = take_until(text, ' ');
  std::int64_t count = -1;
  const bool whole = std::from_chars(digits.begin(), digits.end(), count).ptr == digits.end();
  return whole && count >= 0 && count < latest_us ? std::optional{WallTime{WallTime::duration{count}}} : std::nullopt;
}

}  // namespace detail

/// The enumerator's name.
constexpr std::string_view to_string(Ending ending) {
  return detail::ending_words.at(static_cast<std::size_t>(ending));
}

/// One line of a Lease's history.
struct PastTerm {
  /// Its first 63 characters.
  std::string identity{};
  /// By the clock of the replica that wrote it.
  WallTime start{};
  WallTime end{};                   ///< Perhaps by another machine's clock than `start`.
  Ending ending = Ending::unknown;  ///< As whoever wrote the line judged it.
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

/// How the term that `before` shows has ended, given a later state of the Lease. Empty if that does not tell.
inline std::optional<Ending> ending_between(const Record& before, const std::optional<Record>& after) {
  if (!after || after->uid != before.uid) {
    return Ending::deleted;
  }
  const Spec& spec = after->spec;
  if (spec.holder == before.spec.holder && spec.acquire_time == before.spec.acquire_time) {
    return std::nullopt;
  }
  for (const PastTerm& term : history_of(*after)) {
    if (term.start == before.spec.acquire_time) {
      return term.ending;
    }
  }
  if (spec.holder.empty()) {
    const bool mark_stays = has_live_mark(before) && after->mark == before.mark;
    return spec.duration == std::chrono::seconds{1} && !mark_stays ? Ending::released : Ending::overwritten;
  }
  // A claim counts a transition or brings a mark, and the server's grant has no acquireTime.
  const bool claimed = spec.transitions != before.spec.transitions ||
                       (has_live_mark(*after) && after->mark != before.mark) || !spec.acquire_time;
  return claimed ? std::nullopt : std::optional{Ending::overwritten};
}

namespace detail {

/// The term that `spec` shows, if it shows one.
inline std::optional<PastTerm> term_in(const Spec& spec, std::optional<WallTime> end, Ending ending) {
  if (spec.holder.empty() || !spec.acquire_time) {
    return std::nullopt;
  }
  return PastTerm{spec.holder, *spec.acquire_time, end.value_or(*spec.acquire_time), ending};
}

/// Does nothing if the term is there already.
inline void add_to_history(Record& record, const std::optional<PastTerm>& term) {
  if (!term || std::ranges::count(history_of(record), term->start, &PastTerm::start) > 0) {
    return;
  }
  constexpr std::size_t longest_identity = 63;
  constexpr std::size_t longest_line = 200;
  std::string identity = term->identity.substr(0, longest_identity);
  std::ranges::replace_if(identity, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  std::string lines = std::to_string(term->start.time_since_epoch().count()) + " " +
                      std::to_string(term->end.time_since_epoch().count()) + " " +
                      std::string{to_string(term->ending)} + " " + identity;
  std::string_view earlier = record.notes[history_note];
  for (std::size_t count = 1; count < most_past_terms && !earlier.empty(); ++count) {
    const auto line = take_until(earlier, '\n');
    lines.append("\n").append(line.size() <= longest_line ? line : "");
  }
  record.notes[history_note] = std::move(lines);
}

}  // namespace detail
}  // namespace leasehold::core
