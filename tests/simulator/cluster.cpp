#include "cluster.hpp"

#include <leasehold/core/text.hpp>

#include <array>

namespace simulator {

void Cluster::begin_trouble(Machine& machine, Link::Trouble trouble, Time until) {
  constexpr std::array cases{Case::link_refusing, Case::link_cut, Case::link_cut, Case::link_deaf, Case::link_slow};
  world.inject(cases.at(static_cast<std::size_t>(trouble)), machine.name);
  world.note(machine.name, [&] { return "  for " + leasehold::format_duration(until - world.now()); });
  if (trouble == Link::Trouble::refusing) {
    network.end_watches(machine);
    for (auto& [identity, candidate_store] : candidate_stores) {
      candidate_store.network.end_watches(machine);
    }
  }
  machine.link.trouble = trouble;
  machine.link.trouble_until = until;
}

void Cluster::forget_connections(Machine& machine) {
  using leasehold::Errc;
  constexpr std::array answers{Errc::unauthorized, Errc::forbidden, Errc::throttled, Errc::rejected, Errc::bad_reply};
  machine.link.bad_server = world.percent(30) ? std::optional{answers.at(world.below(answers.size()))} : std::nullopt;
  world.inject(machine.link.bad_server ? Case::bad_server : Case::link_forgotten, machine.name);
  machine.link.forgotten = true;
  network.stall_watches(machine);
  for (auto& [identity, candidate_store] : candidate_stores) {
    candidate_store.network.stall_watches(machine);
  }
}

}  // namespace simulator
