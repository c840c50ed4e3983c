#pragma once

#include "shard_member.hpp"

#include <algorithm>
#include <vector>

namespace simulator {

/// Looks at a group often, and measures the part of all shard-seconds in which a term was valid and its work went well.
class ServedShare {
 public:
  static constexpr Time period = 100ms;

  ServedShare(ShardGroup& group, std::uint32_t count) : group_{group}, served_at_(count) {}

  /// Runs the world until `time`, and books that under `story`.
  void run_until(Time time, Story story) {
    World& world = group_.world;
    if (looked_at_ != world.now()) {
      std::ranges::fill(served_at_, world.now());
    }
    while (world.now() < time) {
      world.run_until(std::min(time, world.now() + period));
      look(story);
    }
    looked_at_ = time;
  }

  /// The longest that any shard has gone unserved, since the last call.
  Time take_longest_gap() { return std::exchange(longest_gap_, {}); }
  /// How often some shard has come to be unserved for over a second.
  [[nodiscard]] std::size_t long_gaps() const { return long_gaps_; }
  /// The most shards that a member has had.
  [[nodiscard]] std::size_t largest_share() const { return largest_share_; }

 private:
  void look(Story story) {
    const Time now = group_.world.now();
    for (const ShardMember& member : group_.members) {
      std::size_t share = 0;
      for (Shard shard = 0; member.alive() && member.count() == served_at_.size() && shard < member.count(); ++shard) {
        share += member.runs(shard) ? 1U : 0U;
        served_at_[shard] = member.serves(shard) ? now : served_at_[shard];
      }
      largest_share_ = std::max(largest_share_, share);
    }
    const Time gap = now - std::ranges::min(served_at_);
    long_gaps_ += std::exchange(gap_, gap) <= 1s && gap > 1s ? 1U : 0U;
    longest_gap_ = std::max(longest_gap_, gap);
    group_.world.tally(story, static_cast<std::size_t>(std::ranges::count(served_at_, now)), served_at_.size());
  }

  ShardGroup& group_;
  std::vector<Time> served_at_;
  Time looked_at_ = -1ns;
  Time gap_{};
  Time longest_gap_{};
  std::size_t long_gaps_ = 0;
  std::size_t largest_share_ = 0;
};

}  // namespace simulator
