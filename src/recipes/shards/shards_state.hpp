#pragma once

#include <leasehold/core/time.hpp>
#include <leasehold/shard_options.hpp>
#include <leasehold/shards_control.hpp>

#include "recipes/shards/shard_table.hpp"
#include "runtime/term_state.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace leasehold::detail {

/// What a ShardsDriver shows to other threads. Safe from any thread.
class ShardsState {
 public:
  /// Starts the work of a term, and must not block.
  using Worker = std::function<void(Shard, const Term&)>;
  using Loader = std::function<void(Shard, Term)>;

  /// `loader` is ShardCallbacks::on_started.
  ShardsState(const ShardOptions& options, Loader loader);

  /// Null if there is none, or if the loader has yet to return and this is not its thread. It may have lapsed.
  [[nodiscard]] std::shared_ptr<TermState> term(Shard shard) const;
  /// That of the present term, loaded or not, or 0.
  [[nodiscard]] std::uint64_t token(Shard shard) const;
  [[nodiscard]] std::optional<ShardOwner> owner(Shard shard) const;
  /// All but the names.
  [[nodiscard]] ShardsStatus status(core::Instant now) const;

  /// Calls the loader, and then the workers. One call at a time.
  void load(Shard shard, const Term& term);
  /// It is called once for each term that is or will be loaded.
  void add_worker(const Worker& worker);

  void set_table(std::shared_ptr<const core::detail::ShardTable> table);
  void set_session(std::shared_ptr<Tenure> session);
  void term_started(Shard shard, std::shared_ptr<TermState> term);
  void term_drains();
  void term_failed();
  void term_ended(Shard shard, StopReason reason, bool was_draining);
  /// The driver is next due at `next_turn`. Empty texts say that all is well.
  void turn_ended(core::Instant next_turn, std::string trouble, std::string stuck, bool withdrawn);
  void finished(std::string error);

 private:
  const core::Duration longest_silence_;
  const Loader loader_;

  mutable std::mutex mutex_;
  std::shared_ptr<const core::detail::ShardTable> table_;
  std::shared_ptr<Tenure> session_;
  std::vector<std::shared_ptr<TermState>> terms_;
  std::vector<bool> loaded_;
  /// The shard that the loader is busy with, and where.
  std::pair<Shard, std::thread::id> loading_;
  std::vector<Worker> workers_;
  ShardsStatus status_;
  core::Instant next_turn_ = core::never;
};

}  // namespace leasehold::detail
