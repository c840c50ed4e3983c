#include "coordinator.hpp"

#include <algorithm>

namespace simulator {
namespace {

/// Its tick, its wait for pings, the age up to which a candidate stands, and the duration that it grants.
constexpr std::chrono::seconds server_period = 5s;

}  // namespace

Coordinator::Coordinator(Stage& stage) : stage_{stage} {
  const auto look_soon = [this](const core::Snapshot&) {
    stage_.world.at(stage_.world.now() + 5ms, [this] { look(); });
  };
  stage.server.on_change(look_soon);
  for (auto& [identity, booth] : stage.booths) {
    booth.server.on_change(look_soon);
  }
  look_regularly();
}

core::WallTime Coordinator::wall() const {
  return core::WallTime{
      std::chrono::floor<std::chrono::microseconds>(true_wall_offset + stage_.world.now() + stage_.server_clock_error)};
}

bool Coordinator::is_vacant() const {
  const auto& lease = stage_.server.record();
  return !lease || lease->spec.holder.empty() || !lease->spec.renew_time || !lease->spec.duration ||
         *lease->spec.renew_time + *lease->spec.duration < wall();
}

bool Coordinator::is_fresh(const core::Record& candidate) const {
  return candidate.spec.renew_time > wall() - server_period;
}

std::optional<std::string> Coordinator::best(bool only_fresh) const {
  // As on the real server, age counts in whole seconds, and a full tie falls differently each time.
  std::optional<std::tuple<int, std::chrono::seconds, std::uint64_t, std::string>> best;
  for (const auto& [identity, booth] : stage_.booths) {
    if (const auto& candidate = booth.server.record(); candidate && (!only_fresh || is_fresh(*candidate))) {
      const std::tuple rank{booth.version, std::chrono::floor<std::chrono::seconds>(booth.server.created_at()),
                            stage_.world.bits(), identity};
      best = std::min(best.value_or(rank), rank);
    }
  }
  return best ? std::optional{std::get<std::string>(*best)} : std::nullopt;
}

void Coordinator::look_regularly() {
  look();
  stage_.world.at(stage_.world.now() + server_period, [this] { look_regularly(); });
}

void Coordinator::look() {
  if (!best(false) || (!is_vacant() && stage_.server.record()->spec.holder == best(false))) {
    return;
  }
  bool awaits_answers = false;
  for (auto& [identity, booth] : stage_.booths) {
    auto candidate = booth.server.record();
    if (!candidate) {
      continue;
    }
    auto& ping_time = candidate->spec.acquire_time;
    if (!is_fresh(*candidate) && ping_time < candidate->spec.renew_time) {
      ping_time = wall();
      booth.server.overwrite(candidate, "the server");
    }
    awaits_answers = awaits_answers || (ping_time >= candidate->spec.renew_time && ping_time > wall() - server_period);
  }
  if (!awaits_answers) {
    decide();
  }
}

void Coordinator::decide() {
  const auto winner = best(true);
  auto lease = stage_.server.record().value_or(core::Record{});
  if (!winner || lease.spec.holder == winner) {
    return;
  }
  lease.spec.strategy = "Oldest";
  if (!is_vacant()) {
    lease.spec.preferred_holder = winner;
  } else {
    if (stage_.checker.leader() != nullptr) {
      stage_.world.inject(Case::granted_under_leader, "lease");
    }
    lease.spec = {*winner, server_period, std::nullopt, wall(), lease.spec.transitions, lease.spec.strategy};
  }
  stage_.server.overwrite(lease, "the server");
}

}  // namespace simulator
