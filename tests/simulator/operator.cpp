#include "operator.hpp"

namespace simulator {
namespace {

std::optional<std::chrono::seconds> some_duration(Cluster& cluster) {
  if (cluster.world.percent(25)) {
    return std::nullopt;
  }
  return cluster.world.percent(50)
             ? 1s
             : std::chrono::floor<std::chrono::seconds>(cluster.world.between(1s, cluster.longest_lease));
}

core::WallTime some_time(World& world) {
  return core::WallTime{std::chrono::floor<std::chrono::microseconds>(world.between(0s, 9h))};
}

void edit(Cluster& cluster, core::Record& record) {
  switch (cluster.world.below(5)) {
    case 0: record.spec.duration = some_duration(cluster); break;
    case 1: record.spec.renew_time = some_time(cluster.world); break;
    case 2: record.spec.acquire_time = some_time(cluster.world); break;
    case 3: record.spec.transitions = std::numeric_limits<std::int32_t>::max(); break;
    default: record.mark.reset();
  }
}

/// Returns which fault it chose.
Case change(Cluster& cluster, std::optional<core::Record>& lease) {
  World& world = cluster.world;
  const auto choice = lease ? world.below(6) : 5;
  core::Record& record = lease ? *lease : lease.emplace();
  if (choice == 0) {
    edit(cluster, record);
    return Case::edited;
  }
  if (choice == 1 || choice == 2) {
    record.spec.holder = choice == 1 ? "" : "intruder";
    record.spec.duration = world.percent(50) ? record.spec.duration : some_duration(cluster);
    record.spec.acquire_time = world.percent(50) ? record.spec.acquire_time : some_time(world);
    record.mark = world.percent(70) ? record.mark : std::nullopt;
    return choice == 1 ? Case::emptied : Case::overwritten;
  }
  if (choice == 3) {
    lease.reset();
    return Case::deleted;
  }
  const auto& history = cluster.server.history();
  const auto& old = history[world.below(history.size())].record;
  if (choice == 4 && old) {
    record.spec = old->spec;
    record.mark = old->mark;
    return Case::old_copy;
  }
  record = world.percent(50) ? record : core::Record{};
  record.uid.clear();
  return Case::recreated;
}

/// Whether this is, to any reader, what the holder writes when it releases.
bool forges_a_release(const std::optional<core::Record>& lease) {
  return lease && lease->spec.holder.empty() && lease->spec.duration == 1s && !lease->mark;
}

}  // namespace

void annotate(Cluster& cluster) {
  if (auto record = cluster.server.record()) {
    cluster.world.inject(Case::annotated, "operator");
    record->rest = std::to_string(cluster.server.history().size());
    cluster.server.overwrite(record);
  }
}

void ask_to_step_down(Cluster& cluster, const std::string& heir) {
  if (auto record = cluster.server.record(); record && has_live_mark(*record) && !record->mark->coordinated) {
    cluster.world.inject(Case::step_down_asked, "operator");
    record->step_down = record->spec.acquire_time;
    record->successor = heir.empty() ? record->successor : core::Successor{heir};
    cluster.server.overwrite(record);
  }
}

void tamper(Cluster& cluster) {
  const auto before = cluster.server.record();
  auto lease = before;
  const Case fault = change(cluster, lease);
  // These pass for something innocent with a replica that has missed the step before.
  const bool needs_witnesses = fault == Case::old_copy || forges_a_release(lease);
  if (!(needs_witnesses ? cluster.checker.all_saw_the_latest_version() : cluster.checker.all_saw_the_term()) ||
      (forges_a_release(lease) && before && (before->mark || before->spec.holder.empty()))) {
    return;
  }
  cluster.world.inject(fault, "operator");
  // A live mark warns even a replica that has just started.
  if (!lease || !has_live_mark(*lease) || fault == Case::old_copy) {
    cluster.checker.bar_newcomers_until(cluster.world.now() + cluster.longest_lease);
  }
  cluster.server.overwrite(lease);
}

}  // namespace simulator
