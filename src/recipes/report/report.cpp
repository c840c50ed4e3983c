#include <leasehold/deputies.hpp>
#include <leasehold/report.hpp>

#include "recipes/report/holding.hpp"
#include "recipes/report/judges.hpp"
#include "recipes/report/recipe_names.hpp"
#include "support/rfc3339.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace leasehold {
namespace detail {
namespace {

void note_long_wait(RecipeReport& report, const std::string& subject, const core::Record& lease, core::WallTime until) {
  report.long_wait_until = std::max(report.long_wait_until.value_or(until), until);
  const bool has_deputies = !lease.mark->ride_out->deputies.empty();
  report.notes.push_back("A long wait is running: unless " +
                         std::string{has_deputies ? "a deputy" : "a replica of leasehold 0.3.0 or later"} +
                         " releases the Lease of " + subject + ", nobody can take it before " +
                         in_utc(std::chrono::floor<std::chrono::seconds>(until)) +
                         ". To end it, stop all the replicas, run leasehold delete --force, and start them again.");
}

/// A holder that has only just begun has had no time to name one.
void note_lack_of_deputy(RecipeReport& report, const std::string& subject, const core::Record& lease) {
  const auto deputies = deputies_of(lease);
  if (!deputies.empty() && !deputies.front().named &&
      lease.spec.renew_time > lease.mark->acquire_time + lease.mark->ride_out->lease_duration) {
    worsen(report, RecipeReport::State::degraded,
           subject + " has no deputy, so an outage of the store would end its term. " +
               quote(deputies.front().identity) + " has offered itself at " + quote(deputies.front().address) +
               ", but has not answered. Allow UDP between the replicas, in any NetworkPolicy or firewall.");
  }
}

}  // namespace

void worsen(RecipeReport& report, RecipeReport::State state, std::string note) {
  report.state = std::max(report.state, state);
  report.notes.push_back(std::move(note));
}

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

void advise_if_down(RecipeReport& report) {
  if (report.state == RecipeReport::State::down && report.notes.empty()) {
    report.notes.emplace_back("No replica has taken over. Start one, or if some are running, read their logs.");
  }
}

void note_holder(RecipeReport& report, const std::string& subject, const core::Record& lease, core::WallTime now) {
  const Holding holding{lease, now};
  if (const auto until = holding.long_wait_until()) {
    note_long_wait(report, subject, lease, *until);
  } else if (holding.is_alive() && holding.rides()) {
    note_lack_of_deputy(report, subject, lease);
  }
  if (holding.has_lapsed() && has_live_mark(lease) && !lease.writer.empty()) {
    report.notes.push_back(quote(lease.writer) + " has edited the Lease of " + subject +
                           ". To change a holder, stop it or use step-down.");
  }
  if (holding.is_ahead()) {
    report.notes.push_back("The clock of " + subject +
                           " is ahead of this one, so it may be dead and still count here.");
  }
}

}  // namespace detail

std::vector<RecipeReport> report_on(const Leases& leases, core::WallTime now) {
  using Kind = RecipeReport::Kind;
  std::map<std::pair<std::string, Kind>, std::vector<std::string>> recipes;
  for (const auto& [name, lease] : leases) {
    recipes[detail::recipe_of(name, lease)].push_back(name);
  }
  std::vector<RecipeReport> reports;
  reports.reserve(recipes.size());
  for (auto& [recipe, names] : recipes) {
    RecipeReport report{.kind = recipe.second, .name = recipe.first, .leases = std::move(names)};
    if (report.kind == Kind::semaphore) {
      detail::judge_semaphore(report, leases, now);
    } else if (report.kind == Kind::shards) {
      detail::judge_group(report, leases, now);
    } else {
      detail::judge_one_lease(report, leases.at(report.name), now);
    }
    reports.push_back(std::move(report));
  }
  return reports;
}

}  // namespace leasehold
