#pragma once

#include <leasehold/core/time.hpp>
#include <leasehold/shard_options.hpp>
#include <leasehold/shards_control.hpp>

#include "recipes/shards/shard_table.hpp"
#include "runtime/term_state.hpp"

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::detail {

/// What a ShardsDriver shows to other threads. Safe from any thread.
class ShardsState {
 public:
  explicit ShardsState(const ShardOptions& options);

  /// Null if there is none. It may have lapsed.
  [[nodiscard]] std::shared_ptr<TermState> term(Shard shard) const;
  [[nodiscard]] std::optional<ShardOwner> owner(Shard shard) const;
  /// All but the names.
  [[nodiscard]] ShardsStatus status(core::Instant now) const;

  void set_table(std::shared_ptr<const core::detail::ShardTable> table);
  void set_session(std::shared_ptr<Tenure> session);
  void term_started(Shard shard, std::shared_ptr<TermState> term);
  void term_drains();
  void term_ended(Shard shard, StopReason reason, bool was_draining);
  /// The driver is next due at `next_turn`. Empty texts say that all is well.
  void turn_ended(core::Instant next_turn, std::string trouble, std::string stuck);
  void finished(std::string error);

 private:
  const core::Duration longest_silence_;

  mutable std::mutex mutex_;
  std::shared_ptr<const core::detail::ShardTable> table_;
  std::shared_ptr<Tenure> session_;
  std::vector<std::shared_ptr<TermState>> terms_;
  ShardsStatus status_;
  core::Instant next_turn_ = core::never;
};

}  // namespace leasehold::detail
