#pragma once

#include <leasehold/core/settings.hpp>
#include <leasehold/core/shard.hpp>

#include "recipes/shards/shards_actions.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// The shards whose work has failed on this member. Each rests before it starts here again, so that one which fails
/// everywhere does not spin.
class FailingShards {
 public:
  enum class News : std::uint8_t {
    none,
    /// Only shards that keep failing have failed, which may be their own fault.
    relapse,
    fresh_failure,
  };

  explicit FailingShards(const Timings& timings)
      : shortest_{timings.retry_period / 8}, longest_{timings.lease_duration} {}

  [[nodiscard]] bool rests(Shard shard) const {
    const auto found = failures_.find(shard);
    return found != failures_.end() && resting_.contains({found->second.rests_until, shard});
  }

  /// Its term, which began at `started_at`, has failed.
  void add(Instant now, Shard shard, Instant started_at) {
    const auto [found, is_first] = failures_.try_emplace(shard);
    Failure& failure = found->second;
    const bool is_fresh = is_first || now - started_at >= longest_;
    resting_.erase({failure.rests_until, shard});
    failure.rest = is_fresh ? shortest_ : std::min(2 * failure.rest, longest_);
    failure.rests_until = now + failure.rest;
    resting_.emplace(failure.rests_until, shard);
    news_ = std::max(news_, is_fresh ? News::fresh_failure : News::relapse);
  }

  /// Those whose rest has just ended.
  std::vector<Shard> take_rested(ShardsStep& step) {
    std::vector<Shard> rested;
    while (!resting_.empty() && step.wait_until(resting_.begin()->first)) {
      rested.push_back(resting_.extract(resting_.begin()).value().second);
    }
    return rested;
  }

  News take_news() { return std::exchange(news_, News::none); }

 private:
  struct Failure {
    Duration rest{};
    Instant rests_until{};
  };

  Duration shortest_;
  Duration longest_;
  std::map<Shard, Failure> failures_;
  std::set<std::pair<Instant, Shard>> resting_;
  News news_ = News::none;
};

}  // namespace leasehold::core::detail
