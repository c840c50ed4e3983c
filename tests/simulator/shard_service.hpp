#pragma once

#include "served_share.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace simulator {

/// One lasting trouble in a group that has healthy members and a sound network. No shard may stay unserved.
class ShardService {
 public:
  explicit ShardService(World& world) : world_{world} {
    for (std::size_t index = 0; index < machines_.size(); ++index) {
      const auto name = "pod-" + std::to_string(index);
      machines_[index] = {.name = name, .timings = timings, .boot_offset = world_.between(0s, 1000s)};
      world_.at(world_.between({}, 50ms), [this, index] { start(machines_[index]); });
    }
  }

  void play() {
    world_.run_until(timings.retry_period);
    require(std::ranges::count(owners(), nullptr) == 0, "members that start together are slow to serve");
    world_.run_until(3 * lease);
    const auto first_owners = owners();
    switch (world_.below(6)) {
      case 0: crash_quickly(); break;
      case 1: crash_slowly(); break;
      case 2: fail_on_one_member(); break;
      case 3: fail_one_shard_everywhere(); break;
      case 4:
        lose_the_store();
        check_return_to(first_owners);
        break;
      default: restart_in_turn(); check_return_to(first_owners);
    }
  }

 private:
  static constexpr Time lease = 6s;
  static constexpr leasehold::Timings timings{lease, 4s, 800ms};
  /// Ample for a hand-over between live members.
  static constexpr Time promptly = lease / 6;

  ShardMember& start(Machine& machine) {
    machine.identity =
        machine.name + (draws_identities_ ? "-" + leasehold::detail::to_hex(world_.bits() >> 32U, 8) : "");
    ShardMember& member = group_.members.emplace_back(group_, machine, count_);
    member.start();
    return member;
  }

  [[nodiscard]] ShardMember& on(const Machine& machine) {
    return *std::ranges::find_if(group_.members.rbegin(), group_.members.rend(),
                                 [&](const auto& each) { return &each.machine() == &machine; });
  }

  [[nodiscard]] std::vector<const Machine*> owners() const {
    std::vector<const Machine*> found(count_);
    for (const ShardMember& member : group_.members) {
      for (Shard shard = 0; shard < count_; ++shard) {
        found[shard] = member.runs(shard) ? &member.machine() : found[shard];
      }
    }
    return found;
  }

  /// Returns the longest that a shard went unserved.
  Time run_for(Time time, Story story) {
    share_.run_until(world_.now() + time, story);
    return share_.take_longest_gap();
  }

  static void require_served(bool holds) { require(holds, "a healthy member sits beside a shard that stays unserved"); }

  /// It crashes now, and `life` after each start.
  void crash_again_and_again(Time life, Time pause) {
    world_.inject(Case::crash_loop, victim_.name);
    on(victim_).exit();
    world_.at(world_.now() + pause, [this] { start(victim_); });
    world_.at(world_.now() + pause + life, [this, life, pause] { crash_again_and_again(life, pause); });
  }

  void crash_quickly() {
    crash_again_and_again(world_.between(50ms, lease / 2), world_.between(lease / 6, lease / 2));
    // If the dead member's watchers are all its own dead lives, it takes a list to find it.
    require_served(run_for(3 * lease, Story::quick_crash_loop) <= 2 * lease + promptly);
    require_served(run_for(12 * lease, Story::quick_crash_loop) == Time{});
  }

  void crash_slowly() {
    crash_again_and_again(world_.between(lease, 4 * lease), world_.between({}, lease));
    require_served(run_for(40 * lease, Story::slow_crash_loop) <= lease + promptly);
    // The first crash, and one after each wait of L, 2 L and 4 L.
    require(share_.long_gaps() <= 4, "a member that keeps crashing is given shards as soon as before");
  }

  void fail_on_one_member() {
    world_.inject(Case::work_fails, victim_.name);
    on(victim_).fail_at([](Shard) { return true; });
    require_served(run_for(20 * lease, Story::failing_member) <= promptly);
  }

  void fail_one_shard_everywhere() {
    world_.inject(Case::work_fails, "everybody");
    for (ShardMember& member : group_.members) {
      member.fail_at([](Shard shard) { return shard == 0; });
    }
    world_.run_until(world_.now() + 5 * lease);
    const std::size_t before = group_.terms_started;
    world_.run_until(world_.now() + 10 * lease);
    // Each start of it can move one other shard, to keep the shares even.
    require(group_.terms_started - before <= 30 * machines_.size(), "a shard that fails everywhere spins");
    for (ShardMember& member : group_.members) {
      member.fail_at(nullptr);
    }
    require_served(run_for(3 * lease, Story::failing_member) <= lease + promptly);
  }

  void lose_the_store() {
    world_.inject(Case::link_cut, "everybody");
    const auto trouble = world_.percent(50) ? Link::Trouble::refusing : Link::Trouble::dropping;
    const Time length = world_.between(timings.renew_deadline, 3 * lease);
    for (Machine& machine : machines_) {
      machine.link = {trouble, world_.now() + length};
      std::ranges::for_each(group_.store.all(), [&](auto& each) { each.second.network.end_watches(machine); });
    }
    require_served(run_for(length + 3 * lease, Story::outage) <= length + lease + promptly);
    const std::size_t share = (count_ + machines_.size() - 1) / machines_.size();
    require(4 * share_.largest_share() <= 5 * share + 4, "the first member back from an outage takes others' shards");
  }

  void restart_in_turn() {
    for (Machine& machine : machines_) {
      world_.inject(Case::stopped, machine.name);
      on(machine).stop();
      require_served(run_for(world_.between(promptly, lease), Story::rolling_restart) <= promptly);
      start(machine);
      require_served(run_for(world_.between(promptly / 4, lease), Story::rolling_restart) <= promptly);
    }
    require_served(run_for(2 * lease, Story::rolling_restart) <= promptly);
  }

  void check_return_to(const std::vector<const Machine*>& before) {
    const auto now = owners();
    std::size_t moved = 0;
    for (Shard shard = 0; shard < count_; ++shard) {
      moved += now[shard] != before[shard] ? 1U : 0U;
    }
    require(moved <= count_ / 10, "shards do not return to the name that had them");
    world_.reach(Case::shards_returned);
  }

  World& world_;
  std::vector<Machine> machines_{world_.percent(10) ? 9 + world_.below(4) : 2 + world_.below(4)};
  std::uint32_t count_ = 1 + static_cast<std::uint32_t>(world_.below(12 * machines_.size()));
  /// As default_identity() does, for each life.
  bool draws_identities_ = world_.percent(50);
  Machine& victim_ = machines_[world_.below(machines_.size())];
  ShardGroup group_{world_, {world_, {.longest_latency = 10ms}}, {}, lease};
  ServedShare share_{group_, count_};
};

}  // namespace simulator
