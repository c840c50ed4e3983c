#include "coordinator.hpp"

#include <algorithm>

namespace simulator {
namespace {

/// Its tick, its wait for pings, the age up to which a candidate stands, and the duration that it grants.
constexpr std::chrono::seconds server_period = 5s;

}  // namespace

Coordinator::Coordinator(Cluster& cluster) : cluster_{cluster} {
  const auto look_soon = [this](const core::Snapshot&) {
    cluster_.world.at(cluster_.world.now() + 5ms, [this] { look(); });
  };
  cluster.server.on_change(look_soon);
  for (auto& [identity, candidate_store] : cluster.candidate_stores) {
    candidate_store.server.on_change(look_soon);
  }
  look_regularly();
}

core::WallTime Coordinator::wall() const {
  return core::WallTime{std::chrono::floor<std::chrono::microseconds>(true_wall_offset + cluster_.world.now() +
                                                                      cluster_.server_clock_error)};
}

bool Coordinator::is_vacant() const {
  const auto& lease = cluster_.server.record();
  return !lease || lease->spec.holder.empty() || !lease->spec.renew_time || !lease->spec.duration ||
         *lease->spec.renew_time + *lease->spec.duration < wall();
}

bool Coordinator::is_fresh(const core::Record& candidate) const {
  return candidate.spec.renew_time > wall() - server_period;
}

std::optional<std::string> Coordinator::best(bool only_fresh) const {
  // As on the real server, age counts in whole seconds, and a full tie falls differently each time.
  std::optional<std::tuple<int, std::chrono::seconds, std::uint64_t, std::string>> best;
  for (const auto& [identity, candidate_store] : cluster_.candidate_stores) {
    if (const auto& candidate = candidate_store.server.record(); candidate && (!only_fresh || is_fresh(*candidate))) {
      const std::tuple rank{candidate_store.version,
                            std::chrono::floor<std::chrono::seconds>(candidate_store.server.created_at()),
                            cluster_.world.bits(), identity};
      best = std::min(best.value_or(rank), rank);
    }
  }
  return best ? std::optional{std::get<std::string>(*best)} : std::nullopt;
}

void Coordinator::look_regularly() {
  look();
  cluster_.world.at(cluster_.world.now() + server_period, [this] { look_regularly(); });
}

void Coordinator::look() {
  if (!best(false) || (!is_vacant() && cluster_.server.record()->spec.holder == best(false))) {
    return;
  }
  bool awaits_answers = false;
  for (auto& [identity, candidate_store] : cluster_.candidate_stores) {
    auto candidate = candidate_store.server.record();
    if (!candidate) {
      continue;
    }
    auto& ping_time = candidate->spec.acquire_time;
    if (!is_fresh(*candidate) && ping_time < candidate->spec.renew_time) {
      ping_time = wall();
      candidate_store.server.overwrite(candidate, "the server");
    }
    awaits_answers = awaits_answers || (ping_time >= candidate->spec.renew_time && ping_time > wall() - server_period);
  }
  if (!awaits_answers) {
    decide();
  }
}

void Coordinator::decide() {
  const auto winner = best(true);
  auto lease = cluster_.server.record().value_or(core::Record{});
  if (!winner || lease.spec.holder == winner) {
    return;
  }
  lease.spec.strategy = "Oldest";
  if (!is_vacant()) {
    lease.spec.preferred_holder = winner;
  } else {
    if (cluster_.checker.leader() != nullptr) {
      cluster_.world.inject(Case::granted_under_leader, "lease");
    }
    lease.spec = {*winner, server_period, std::nullopt, wall(), lease.spec.transitions, lease.spec.strategy};
  }
  cluster_.server.overwrite(lease, "the server");
}

}  // namespace simulator
