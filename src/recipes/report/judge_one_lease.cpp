#include <leasehold/deputies.hpp>

#include "recipes/jobs/key_ledger.hpp"
#include "recipes/jobs/tick_note.hpp"
#include "recipes/report/holding.hpp"
#include "recipes/report/judges.hpp"

namespace leasehold::detail {
namespace {

std::string with_deputies(const core::Record& lease) {
  std::string names;
  for (const Deputy& deputy : deputies_of(lease)) {
    names += deputy.named ? (names.empty() ? "" : " and ") + quote(deputy.identity) : "";
  }
  return names.empty() ? ", with no deputy" : ", with " + names + " as its deputies";
}

std::string verb_for(RecipeReport::Kind kind) {
  switch (kind) {
    case RecipeReport::Kind::job: return " has run it for ";
    case RecipeReport::Kind::heartbeat: return " has been alive for ";
    case RecipeReport::Kind::other: return " has held it for ";
    default: return " has led for ";
  }
}

void judge_vacancy(RecipeReport& report, const Holding& holding) {
  const auto last = holding.last_term();
  report.state = RecipeReport::State::idle;
  report.summary = "nobody holds it";
  if (!last) {
    return;
  }
  const std::string ago = " " + holding.time_since(last->end) + " ago";
  if (last->ending == core::Ending::failed) {
    report.summary += ": the work of " + quote(last->identity) + " failed" + ago;
    worsen(report, RecipeReport::State::degraded,
           "Nobody has taken over since. The log of " + quote(last->identity) + " says what failed.");
  } else if (last->ending == core::Ending::witness || last->ending == core::Ending::expired) {
    report.summary += ": " + quote(last->identity) + " was lost" + ago;
    worsen(report, RecipeReport::State::down, "Nobody has taken over since. Start a replica, or read their logs.");
  } else {
    report.summary += ": " + quote(last->identity) + " left" + ago;
  }
}

std::string describe_tick(const DoneTick& last) {
  const std::string tick = "the tick " + in_utc(last.tick);
  switch (last.outcome) {
    case TickOutcome::succeeded: return tick + " succeeded";
    case TickOutcome::failed: return tick + " failed";
    case TickOutcome::timed_out: return tick + " ran out of time";
    case TickOutcome::skipped: return tick + " was skipped";
    case TickOutcome::none: break;
  }
  return "no tick is done yet";
}

void judge_schedule(RecipeReport& report, const DoneTick& last, const Holding& holding, core::WallTime now) {
  using State = RecipeReport::State;
  report.last_tick = last;
  report.summary += "; " + describe_tick(last) + ", and the next is " + in_utc(last.next()) +
                    (holding.is_alive() && last.next() <= now ? ", which should be running" : "");
  const auto lateness = 2 * holding.patience();
  const std::string overdue = "The next tick is overdue by " + holding.time_since(last.next()) + ". ";
  if (last.tick > now + lateness) {
    worsen(report, State::down,
           "The last tick is still to come, so nothing runs until then. If this clock is right, a replica's ran ahead: "
           "mend that, and run leasehold delete --name " +
               report.name + " --key tick.");
  } else if (!holding.is_alive() && now > last.next() + lateness) {
    worsen(report, State::down, overdue + "Start a replica.");
  } else if (now > last.next() + last.period + lateness) {
    worsen(report, State::degraded,
           overdue + "Its run may hang, or the leader may have no schedule. Read the leader's log.");
  } else if (last.outcome == TickOutcome::failed || last.outcome == TickOutcome::timed_out) {
    worsen(report, State::degraded, "The last tick is not repeated. The log of its leader says what went wrong.");
  }
}

}  // namespace

void judge_one_lease(RecipeReport& report, const core::Record& lease, core::WallTime now) {
  const Holding holding{lease, now};
  const std::string holder = quote(holding.holder());
  if (!holding.holder().empty()) {
    report.holders.push_back({holding.holder(), report.name, holding.is_alive()});
  }
  if (holding.is_alive()) {
    report.served = 1;
    report.summary = holder + verb_for(report.kind) + holding.time_since(lease.spec.acquire_time) +
                     (holding.rides() ? with_deputies(lease) : "");
  } else if (holding.has_lapsed()) {
    report.state = RecipeReport::State::down;
    report.summary = holding.is_emptied() ? "its holder was removed with no release"
                                          : holder + " has not renewed it for " + holding.silence();
  } else {
    judge_vacancy(report, holding);
  }
  note_holder(report, holding.is_emptied() ? "its last holder" : holder, lease, now);
  if (report.kind != RecipeReport::Kind::other) {
    advise_if_down(report);
  }
  if (const auto last = core::detail::done_tick(lease)) {
    judge_schedule(report, *last, holding, now);
  }
  if (const auto keys = core::detail::done_keys(lease); !keys.empty()) {
    constexpr std::size_t longest_shown = 60;
    report.summary += "; " + counted(keys.size(), "key") + " done, the latest " + quote(keys.front(), longest_shown);
  }
}

}  // namespace leasehold::detail
