#include "recipes/shards/shards_state.hpp"

#include <leasehold/core/text.hpp>

#include <utility>

namespace leasehold::detail {

ShardsState::ShardsState(const ShardOptions& options)
    : longest_silence_{options.timings.lease_duration},
      terms_(options.observe_only ? 0 : options.count),
      status_{.count = options.count} {}

std::shared_ptr<TermState> ShardsState::term(Shard shard) const {
  const std::scoped_lock lock{mutex_};
  return shard < terms_.size() ? terms_[shard] : nullptr;
}

std::optional<ShardOwner> ShardsState::owner(Shard shard) const {
  const std::scoped_lock lock{mutex_};
  const auto* member = table_ && shard < table_->count() ? table_->owner(shard) : nullptr;
  return member != nullptr ? std::optional{ShardOwner{member->identity, member->value}} : std::nullopt;
}

ShardsStatus ShardsState::status(core::Instant now) const {
  const std::scoped_lock lock{mutex_};
  ShardsStatus status = status_;
  status.members = table_ ? static_cast<std::uint32_t>(table_->members.size()) : 0;
  status.unowned = table_ ? table_->unowned() : status.count;
  // By the clock, so that it is right after a pause.
  if (!session_ || !session_->lasts()) {
    status.owned = status.draining = 0;
  }
  if (now - longest_silence_ > next_turn_) {
    status.stuck = "this member was due to run " +
                   format_duration(std::chrono::floor<std::chrono::milliseconds>(now - next_turn_)) +
                   " ago. Something blocks its executor, or a callback.";
  }
  return status;
}

void ShardsState::set_table(std::shared_ptr<const core::detail::ShardTable> table) {
  const std::scoped_lock lock{mutex_};
  table_ = table && table->count() == status_.count ? std::move(table) : nullptr;
}

void ShardsState::set_session(std::shared_ptr<Tenure> session) {
  const std::scoped_lock lock{mutex_};
  session_.swap(session);
}

void ShardsState::term_started(Shard shard, std::shared_ptr<TermState> term) {
  const std::scoped_lock lock{mutex_};
  terms_[shard] = std::move(term);
  ++status_.owned;
  ++status_.terms_started;
}

void ShardsState::term_drains() {
  const std::scoped_lock lock{mutex_};
  ++status_.draining;
}

void ShardsState::term_ended(Shard shard, StopReason reason, bool was_draining) {
  const std::scoped_lock lock{mutex_};
  terms_[shard].reset();
  --status_.owned;
  status_.draining -= was_draining ? 1 : 0;
  ++status_.terms_ended[reason];
}

void ShardsState::turn_ended(core::Instant next_turn, std::string trouble, std::string stuck) {
  const std::scoped_lock lock{mutex_};
  next_turn_ = next_turn;
  status_.trouble = std::move(trouble);
  status_.stuck = std::move(stuck);
}

void ShardsState::finished(std::string error) {
  turn_ended(core::never, {}, std::move(error));
  set_table(nullptr);
  set_session(nullptr);
  std::vector<std::shared_ptr<TermState>> left;
  const std::scoped_lock lock{mutex_};
  terms_.swap(left);
}

}  // namespace leasehold::detail
