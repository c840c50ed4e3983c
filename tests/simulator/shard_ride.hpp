#pragma once

#include "shard_member.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace simulator {

/// A group whose members ride out, on a sound network: an outage moves no shard, and a lost machine costs only L.
class ShardRide {
 public:
  explicit ShardRide(World& world) : world_{world} {
    for (std::size_t index = 0; index < machines_.size(); ++index) {
      const auto name = "pod-" + std::to_string(index);
      machines_[index] = {.name = name, .identity = name, .timings = timings_, .ride_out = 60s, .host = index};
      world_.at(world_.between({}, 50ms), [this, index] { start(machines_[index]); });
    }
  }

  void play() {
    run_for(2 * lease_ + 3s);
    take_store_away();
    if (world_.percent(50)) {
      // The neighbours change, and the deputies with them.
      running().front()->stop();
      run_for(lease_ / 2);
      require(running().size() == machines_.size() - 1 && is_served(), "a member that is a deputy is slow to stop");
      start(machines_.front());
      run_for(3 * lease_ + 3s);
      take_store_away();
    }
    running().at(world_.below(machines_.size()))->exit();
    // A watch of the table that an outage has stalled is found out only by the read of rule 31.
    run_for(lease_ + 200ms + (watches_stalled_ ? lease_ * 3 / 10 : Time{}));
    require(is_served(), "the shards of a lost member are not served after its lease duration");
  }

 private:
  void start(Machine& machine) { group_.members.emplace_back(group_, machine, count).start(); }
  void run_for(Time time) { world_.run_until(world_.now() + time); }

  [[nodiscard]] std::vector<ShardMember*> running() {
    std::vector<ShardMember*> found;
    for (ShardMember& member : group_.members) {
      if (member.alive()) {
        found.push_back(&member);
      }
    }
    return found;
  }

  [[nodiscard]] bool is_served() {
    Shard shard = 0;
    while (shard < count && std::ranges::any_of(running(), [&](const auto* each) { return each->runs(shard); })) {
      ++shard;
    }
    return shard == count;
  }

  void take_store_away() {
    const std::size_t terms = group_.terms_started;
    const Time until = world_.now() + world_.between({}, world_.percent(50) ? 2 * lease_ : 30s);
    const bool refuses = world_.percent(50);
    watches_stalled_ = watches_stalled_ || !refuses;
    world_.note("", [] { return "THE STORE GOES AWAY"; });
    for (Machine& machine : machines_) {
      machine.link = {refuses ? Link::Trouble::refusing : Link::Trouble::dropping, until};
      for (auto& [name, each] : group_.store.all()) {
        refuses ? each.network.end_watches(machine) : each.network.stall_watches(machine);
      }
    }
    world_.run_until(until + 3 * lease_ + 6s);
    require(is_served() && group_.terms_started == terms, "an outage shorter than the ride-out moves a shard");
    world_.reach(Case::shards_rode_out);
  }

  static constexpr std::uint32_t count = 12;

  World& world_;
  leasehold::Timings timings_ = world_.percent(50) ? leasehold::Timings{2s, 1500ms, 250ms} : leasehold::Timings{};
  Time lease_ = timings_.lease_duration;
  bool watches_stalled_ = false;
  std::vector<Machine> machines_{2 + world_.below(5)};
  ShardGroup group_{world_, {world_, {.longest_latency = 5ms}}, {}, lease_};
};

}  // namespace simulator
