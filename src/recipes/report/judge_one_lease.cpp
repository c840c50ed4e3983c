#include <leasehold/deputies.hpp>

#include "recipes/jobs/once_machine.hpp"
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
  if (const auto keys = core::detail::done_keys(lease); !keys.empty()) {
    constexpr std::size_t longest_shown = 60;
    report.summary += "; " + counted(keys.size(), "key") + " done, the latest " + quote(keys.front(), longest_shown);
  }
}

}  // namespace leasehold::detail
