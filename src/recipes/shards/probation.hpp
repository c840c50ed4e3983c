#pragma once

#include "recipes/shards/failing_shards.hpp"
#include "recipes/shards/shard_table.hpp"
#include "recipes/shards/shards_actions.hpp"
#include "recipes/shards/shards_settings.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

namespace leasehold::core::detail {

/// How long this member waits before it takes shards from live owners. Each setback of its name doubles that.
class Probation {
 public:
  /// In lease durations: how long a member must be active for its setbacks to be forgotten.
  static constexpr int forgiven_after = 1 << (Setbacks::most - 1);

  explicit Probation(const ShardsSettings& settings) : settings_{settings} {}

  /// `line` is that of our present session, if the table has one.
  void see(Instant now, const ShardTable& table, const TableMember* line) {
    const auto state = line != nullptr ? std::optional{line->state} : std::nullopt;
    const auto count = table.hints.setbacks_of(settings_.member.identity);
    const bool count_changed = std::exchange(count_, count) != count;
    if (std::exchange(state_, state) != state || (count_changed && is_active())) {
      since_ = now;
    }
    if (owed_ && count_ >= *owed_ && !is_active()) {
      owed_.reset();
    }
  }

  /// One that is on probation already has nothing more to lose, or a shard that fails everywhere would keep it there.
  void note(FailingShards::News news) {
    if (news != FailingShards::News::none && !owed_ && (is_active() || count_ == 0)) {
      owed_ = std::clamp(count_ + (news == FailingShards::News::fresh_failure ? 1 : 0), 1U, Setbacks::most);
    }
  }

  /// Only for a session that is in the table, and is staying.
  [[nodiscard]] TableMember::State wanted_state(ShardsStep& step) const {
    const Duration doubled = count_ == 0 ? Duration{} : lease_duration() * (1 << (count_ - 1));
    const bool is_proved = is_active() || step.wait_until(since_ + std::max(settings_.rebalance_after, doubled));
    return is_proved && !owed_ ? TableMember::State::active : TableMember::State::waiting;
  }

  /// Empty if the table has the right count.
  [[nodiscard]] std::optional<std::uint32_t> wanted_setbacks(ShardsStep& step) const {
    if (owed_) {
      return std::max(*owed_, count_);
    }
    const bool is_forgiven = count_ > 0 && is_active() && step.wait_until(since_ + forgiven_after * lease_duration());
    return is_forgiven ? std::optional{0U} : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_active() const { return state_ == TableMember::State::active; }
  [[nodiscard]] Duration lease_duration() const { return settings_.member.timings.lease_duration; }

  const ShardsSettings& settings_;
  // As the table shows them.
  std::optional<TableMember::State> state_;
  std::uint32_t count_ = 0;
  /// When that state began.
  Instant since_{};
  /// The count that a failure here calls for, until the table shows it.
  std::optional<std::uint32_t> owed_;
};

}  // namespace leasehold::core::detail
