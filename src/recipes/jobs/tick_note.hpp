#pragma once

#include <leasehold/core/lease_kind.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/schedule.hpp>

#include "support/strings.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold::core::detail {

inline constexpr std::chrono::milliseconds shortest_period{100};
inline constexpr std::chrono::years longest_period{10};

/// Empty if the note is missing or spoilt. Words after the fourth are for later releases.
inline std::optional<DoneTick> done_tick(const Record& record) {
  const auto note = record.notes.find(tick_note);
  std::string_view rest = note == record.notes.end() ? std::string_view{} : note->second;
  const auto number = [&] {
    const auto word = leasehold::detail::take_until(rest, ' ');
    return std::chrono::microseconds{leasehold::detail::parse_integer<std::int64_t>(word).value_or(INT64_MIN)};
  };
  DoneTick done{.tick = Tick{number()}, .period = number(), .offset = number()};
  constexpr std::chrono::years farthest{8000};
  if (done.tick < Tick{-farthest} || done.tick > Tick{farthest} || done.period < shortest_period ||
      done.period > longest_period || done.offset.count() < 0 || done.offset >= done.period) {
    return std::nullopt;
  }
  const auto word = leasehold::detail::take_until(rest, ' ');
  for (const auto outcome : {TickOutcome::succeeded, TickOutcome::failed, TickOutcome::timed_out, TickOutcome::none}) {
    done.outcome = word == to_string(outcome) ? outcome : done.outcome;
  }
  return done;
}

inline void set_done_tick(Record& record, const DoneTick& done) {
  record.notes[tick_note] = std::to_string(done.tick.time_since_epoch().count()) + " " +
                            std::to_string(done.period.count()) + " " + std::to_string(done.offset.count()) + " " +
                            std::string{to_string(done.outcome)};
}

}  // namespace leasehold::core::detail
