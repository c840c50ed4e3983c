#include <leasehold/shard_group.hpp>

#include "recipes/report/holding.hpp"
#include "recipes/report/judges.hpp"
#include "recipes/report/recipe_names.hpp"

#include <algorithm>
#include <set>

namespace leasehold::detail {
namespace {

using ReportState = RecipeReport::State;

void judge_member(RecipeReport& report, const ShardGroup::Member& member, const Leases& all, core::WallTime now) {
  const std::string name = quote(member.identity);
  const auto session = all.find(member.lease);
  const bool alive = session != all.end() && Holding{session->second, now}.is_alive();
  report.holders.push_back({member.identity, member.lease, alive, member.shards});
  report.served += alive ? member.shards : 0;
  if (!alive) {
    const bool is_held = session != all.end() && !session->second.spec.holder.empty();
    worsen(report, ReportState::degraded,
           name +
               (is_held ? " has not renewed its session for " + Holding{session->second, now}.silence()
                        : " has no session") +
               ", and the table still gives it " + counted(member.shards, "shard") + ".");
  } else if (member.setbacks > 0 && member.state == "waiting") {
    report.notes.push_back(name + " is on probation, after " + std::to_string(member.setbacks) +
                           (member.setbacks == 1 ? " crash or failure." : " crashes or failures."));
  }
  if (alive && member.draining > 0 && member.state != "leaving") {
    report.notes.push_back(name + " is slow to drain " + counted(member.draining, "shard") + ".");
  }
  if (session != all.end()) {
    note_holder(report, name, session->second, now);
  } else {
    report.notes.push_back("If its Lease was deleted, the other members wait " + format_duration(member.duration) +
                           " before they take its shards.");
  }
}

}  // namespace

void judge_semaphore(RecipeReport& report, const Leases& all, core::WallTime now) {
  const auto renewed = [&](const std::string& name) { return all.at(name).spec.renew_time; };
  const core::Record& newest = all.at(*std::ranges::max_element(report.leases, {}, renewed));
  report.count = slots_stated_in(newest);
  std::set<std::uint32_t> counts;
  for (const std::string& name : report.leases) {
    const Holding holding{all.at(name), now};
    if (!holding.holder().empty()) {
      report.holders.push_back({holding.holder(), name, holding.is_alive()});
      note_holder(report, quote(holding.holder()), all.at(name), now);
    }
    if (holding.is_alive()) {
      ++report.served;
      counts.insert(slots_stated_in(all.at(name)));
    }
  }
  // A slot whose holder has died is free again, and stays as it is until somebody needs it.
  const std::size_t lapsed = report.holders.size() - report.served;
  report.summary = std::to_string(report.served) + " of " + counted(report.count, "slot") + " held" +
                   (lapsed > 0 ? ", and " + std::to_string(lapsed) + " left by a dead holder" : "");
  if (counts.size() > 1) {
    worsen(report, ReportState::degraded, "Its holders state different numbers of slots. Give all the same number.");
  } else if (report.long_wait_until && report.served > 0) {
    report.state = ReportState::degraded;
  } else if (report.served == 0) {
    report.state = Holding{newest, now}.has_lapsed() ? ReportState::down : ReportState::idle;
  }
  advise_if_down(report);
}

void judge_group(RecipeReport& report, const Leases& all, core::WallTime now) {
  const auto lease = all.find(report.name);
  const auto table = lease == all.end() ? std::nullopt : read_shard_group(report.name, lease->second);
  if (!table) {
    report.count = 0;
    report.summary = lease == all.end() ? "it has sessions, but no table" : "its table cannot be read";
    worsen(
        report, ReportState::down,
        "Its members replace a table that was deleted or edited. If a later release wrote it, upgrade leasehold here.");
    return;
  }
  report.count = table->count;
  for (const ShardGroup::Member& member : table->members) {
    judge_member(report, member, all, now);
  }
  for (const std::string& identity : table->drained) {
    report.notes.push_back(quote(identity) + " is drained, until leasehold drain --undo.");
  }
  const auto alive = static_cast<std::size_t>(std::ranges::count(report.holders, true, &RecipeReport::Holder::alive));
  const std::size_t dead = report.holders.size() - alive;
  report.summary = counted(alive, "member") + (dead > 0 ? " and " + std::to_string(dead) + " dead" : "") + ", " +
                   std::to_string(report.served) + " of " + std::to_string(report.count) + " served";
  if (table->members.empty() && table->drained.empty()) {
    report.state = ReportState::idle;
  } else if (!table->open) {
    worsen(report, ReportState::down,
           "Its table is new, and grants nothing until the sessions of the last one are over.");
  } else if (report.served == 0) {
    worsen(report, ReportState::down, "Start a member, or read the members' logs.");
  } else if (!table->unowned.empty()) {
    worsen(report, ReportState::degraded, "The table gives " + counted(table->unowned.size(), "shard") + " to nobody.");
  }
}

}  // namespace leasehold::detail
