#include "operator.hpp"

namespace simulator {
namespace {

std::optional<std::chrono::seconds> some_duration(Stage& stage) {
  if (stage.world.percent(25)) {
    return std::nullopt;
  }
  return stage.world.percent(50)
             ? 1s
             : std::chrono::floor<std::chrono::seconds>(stage.world.between(1s, stage.longest_lease));
}

core::WallTime some_time(World& world) {
  return core::WallTime{std::chrono::floor<std::chrono::microseconds>(world.between(0s, 9h))};
}

void edit(Stage& stage, core::Record& record) {
  switch (stage.world.below(5)) {
    case 0: record.spec.duration = some_duration(stage); break;
    case 1: record.spec.renew_time = some_time(stage.world); break;
    case 2: record.spec.acquire_time = some_time(stage.world); break;
    case 3: record.spec.transitions = std::numeric_limits<std::int32_t>::max(); break;
    default: record.mark.reset();
  }
}

/// Returns which fault it chose.
Case change(Stage& stage, std::optional<core::Record>& lease) {
  World& world = stage.world;
  const auto choice = lease ? world.below(6) : 5;
  core::Record& record = lease ? *lease : lease.emplace();
  if (choice == 0) {
    edit(stage, record);
    return Case::edited;
  }
  if (choice == 1 || choice == 2) {
    record.spec.holder = choice == 1 ? "" : "intruder";
    record.spec.duration = world.percent(50) ? record.spec.duration : some_duration(stage);
    record.spec.acquire_time = world.percent(50) ? record.spec.acquire_time : some_time(world);
    record.mark = world.percent(70) ? record.mark : std::nullopt;
    return choice == 1 ? Case::emptied : Case::overwritten;
  }
  if (choice == 3) {
    lease.reset();
    return Case::deleted;
  }
  const auto& history = stage.server.history();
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

void annotate(Stage& stage) {
  if (auto record = stage.server.record()) {
    stage.world.inject(Case::annotated, "operator");
    record->rest = std::to_string(stage.server.history().size());
    stage.server.overwrite(record);
  }
}

void ask_to_step_down(Stage& stage, const std::string& heir) {
  if (auto record = stage.server.record(); record && has_live_mark(*record) && !record->mark->coordinated) {
    stage.world.inject(Case::step_down_asked, "operator");
    record->step_down = record->spec.acquire_time;
    record->successor = heir.empty() ? record->successor : core::Successor{heir};
    stage.server.overwrite(record);
  }
}

void tamper(Stage& stage) {
  const auto before = stage.server.record();
  auto lease = before;
  const Case fault = change(stage, lease);
  // These pass for something innocent with a replica that has missed the step before.
  const bool needs_witnesses = fault == Case::old_copy || forges_a_release(lease);
  if (!(needs_witnesses ? stage.checker.all_saw_the_latest_version() : stage.checker.all_saw_the_term()) ||
      (forges_a_release(lease) && before && (before->mark || before->spec.holder.empty()))) {
    return;
  }
  stage.world.inject(fault, "operator");
  // A live mark warns even a replica that has just started.
  if (!lease || !has_live_mark(*lease) || fault == Case::old_copy) {
    stage.checker.bar_newcomers_until(stage.world.now() + stage.longest_lease);
  }
  stage.server.overwrite(lease);
}

}  // namespace simulator
