#pragma once

#include <leasehold/core/time.hpp>

#include "recipes/shards/shard_table.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace leasehold::core::detail {

/// Tells a group that is starting, whose newcomers need not wait for their shares, from one that has settled.
///
/// Only a member that has seen the table with no owners knows. It ends when the writes pause, or anybody leaves.
class FoundingPeriod {
 public:
  explicit FoundingPeriod(Duration longest_pause) : longest_pause_{longest_pause} {}

  [[nodiscard]] bool lasts(Instant now) const { return now < until_; }

  void see(Instant now, const ShardTable& table) {
    const auto staying = static_cast<std::size_t>(std::ranges::count_if(table.members, is_staying));
    if (table.unowned() == table.count()) {
      until_ = never;
    } else if (staying < staying_) {
      until_ = long_ago;
    } else if (lasts(now) && table.writes != writes_) {
      until_ = now + longest_pause_;
    }
    writes_ = table.writes;
    staying_ = staying;
  }

 private:
  Duration longest_pause_;
  Instant until_ = long_ago;
  std::size_t staying_ = 0;
  std::uint64_t writes_ = 0;
};

}  // namespace leasehold::core::detail
