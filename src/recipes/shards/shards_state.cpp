#include "recipes/shards/shards_state.hpp"

#include <leasehold/core/text.hpp>

#include <utility>

namespace leasehold::detail {

ShardsState::ShardsState(const ShardOptions& options, Loader loader)
    : longest_silence_{options.timings.lease_duration},
      loader_{std::move(loader)},
      terms_(options.observe_only ? 0 : options.count),
      loaded_(terms_.size()),
      status_{.count = options.count, .withdrawn = options.start_withdrawn} {}

std::shared_ptr<TermState> ShardsState::term(Shard shard) const {
  const std::scoped_lock lock{mutex_};
  const bool is_shown =
      shard < terms_.size() && (!loader_ || loaded_[shard] || loading_ == std::pair{shard, std::this_thread::get_id()});
  return is_shown ? terms_[shard] : nullptr;
}

std::uint64_t ShardsState::token(Shard shard) const {
  const std::scoped_lock lock{mutex_};
  return shard < terms_.size() && terms_[shard] ? terms_[shard]->token() : 0;
}

void ShardsState::load(Shard shard, const Term& term) {
  std::unique_lock lock{mutex_};
  if (loader_) {
    loading_ = {shard, std::this_thread::get_id()};
    lock.unlock();
    loader_(shard, term);
    if (TermState::of(term)->inherited()) {
      return;  // It has forked.
    }
    lock.lock();
    loading_ = {};
  }
  if (shard < terms_.size() && terms_[shard] == TermState::of(term)) {
    loaded_[shard] = true;
    const auto workers = workers_;
    lock.unlock();
    for (const Worker& worker : workers) {
      worker(shard, term);
    }
  }
}

void ShardsState::add_worker(const Worker& worker) {
  std::vector<std::pair<Shard, Term>> present;
  std::unique_lock lock{mutex_};
  workers_.push_back(worker);
  for (Shard shard = 0; shard < terms_.size(); ++shard) {
    if (loaded_[shard]) {
      present.emplace_back(shard, Term{terms_[shard]});
    }
  }
  lock.unlock();
  for (const auto& [shard, term] : present) {
    worker(shard, term);
  }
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

void ShardsState::term_failed() {
  const std::scoped_lock lock{mutex_};
  ++status_.failures;
}

void ShardsState::term_ended(Shard shard, StopReason reason, bool was_draining) {
  const std::scoped_lock lock{mutex_};
  terms_[shard].reset();
  loaded_[shard] = false;
  --status_.owned;
  status_.draining -= was_draining ? 1 : 0;
  ++status_.terms_ended[reason];
}

void ShardsState::turn_ended(core::Instant next_turn, std::string trouble, std::string stuck, bool withdrawn) {
  const std::scoped_lock lock{mutex_};
  next_turn_ = next_turn;
  status_.trouble = std::move(trouble);
  status_.stuck = std::move(stuck);
  status_.withdrawn = withdrawn;
}

void ShardsState::finished(std::string error) {
  turn_ended(core::never, {}, std::move(error), false);
  set_table(nullptr);
  set_session(nullptr);
  std::vector<std::shared_ptr<TermState>> left;
  std::vector<Worker> idle;
  const std::scoped_lock lock{mutex_};
  terms_.swap(left);
  workers_.swap(idle);
}

}  // namespace leasehold::detail
