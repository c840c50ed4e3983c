// Drives the state machine by hand, with leasehold::core alone: no Boost, no threads, and a variable for a store.

#include <leasehold/core/election.hpp>

#include <deque>
#include <iostream>
#include <random>

namespace core = leasehold::core;

int main() try {
  using namespace std::chrono_literals;
  std::random_device entropy;
  core::Election election{{.identity = "solo", .seed = (std::uint64_t{entropy()} << 32U) | entropy()}};
  core::Now now;  // Virtual here. A real driver reads CLOCK_BOOTTIME and the time of day before each input.
  std::optional<core::Record> lease;
  std::deque<core::Action> pending;
  const auto queue = [&](const core::Actions& actions) {
    pending.insert(pending.end(), actions.begin(), actions.end());
  };

  for (queue(election.tick(now));; pending.pop_front()) {
    while (pending.empty()) {
      now.elapsed = election.wake_at();
      queue(now.elapsed < core::Instant{1min} ? election.tick(now) : election.stop(now));
    }
    const core::Action& action = pending.front();
    if (const auto* watch = std::get_if<core::Watch>(&action)) {
      queue(election.on_reply(now, watch->id, core::Snapshot{lease}));
    } else if (const auto* read = std::get_if<core::Read>(&action)) {
      queue(election.on_reply(now, read->id, core::Snapshot{lease}));
    } else if (const auto* write = std::get_if<core::Write>(&action)) {
      lease = write->record;  // With rivals, this must be a compare-and-swap on uid and version.
      lease->uid = "the only one";
      ++lease->version;
      queue(election.on_reply(now, write->id, core::Snapshot{lease}));
    } else if (const auto* start = std::get_if<core::StartTerm>(&action)) {
      std::cout << "leading, token " << start->token << '\n';
    } else if (std::holds_alternative<core::Drain>(action)) {
      queue(election.on_drained(now));
    } else if (const auto* end = std::get_if<core::EndTerm>(&action)) {
      std::cout << "stopped: " << to_string(end->reason) << '\n';
      queue(election.on_term_closed(now));
    } else if (std::holds_alternative<core::Finish>(action)) {
      return 0;
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
