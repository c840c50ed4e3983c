#pragma once

#include "recipes/shards/placement.hpp"
#include "recipes/shards/shards_actions.hpp"
#include "recipes/shards/shards_settings.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// Starts, drains and ends this member's terms (rule 29), and says which shards it may give away (rule 30).
///
/// Only a new table, or the end of a session, takes time for each shard.
class ShardTerms {
 public:
  /// What the newest table gives to the present session.
  struct Grant {
    std::shared_ptr<const ShardTable> table{};
    Version version = 0;
    SessionId session = 0;
    bool leaving = false;

    bool operator==(const Grant&) const = default;
  };

  explicit ShardTerms(const ShardsSettings& settings)
      : timings_{settings.member.timings},
        drain_timeout_{settings.member.drain_timeout},
        shards_(settings.observes_only ? 0 : settings.count) {}

  /// Whether a shard of `session` has a term, or work that is still waited for.
  [[nodiscard]] bool is_busy(SessionId session) const { return busy_.contains(session); }
  /// Those that are to go to others, and have drained.
  [[nodiscard]] const std::set<Shard>& ready_to_go() const { return ready_; }
  /// Whether more will be ready soon.
  [[nodiscard]] bool more_to_go() const { return outgoing_ > ready_.size(); }
  [[nodiscard]] bool needs_newer_table() const { return needs_newer_table_; }
  [[nodiscard]] const SlowDrains& slow_drains() const { return slow_drains_; }
  /// Those whose work still runs, L after their term ended.
  [[nodiscard]] const std::set<Shard>& stuck() const { return stuck_; }

  /// Only for a session that is in its term.
  void follow(ShardsStep& step, Grant grant) {
    if (grant == grant_) {
      return;
    }
    grant_ = std::move(grant);
    place_ = grant_.table->place_of(grant_.session);
    needs_newer_table_ = false;
    // No write that gives a shard away is made on such a table, and those made on older ones cannot land.
    must_keep_ = !grant_.leaving && !has_recipient(*grant_.table, grant_.session);
    for (Shard shard = 0; shard < shards_.size(); ++shard) {
      if (!is_ours(shard)) {
        end(step, shard, StopReason::lease_changed);
        set_outgoing(shard, false);
      } else if (grant_.leaving) {
        give_up(step, shard);
      } else {
        set_outgoing(shard, shards_[shard].outgoing && !must_keep_);
        start_if_allowed(step, shard);
      }
    }
    if (!grant_.leaving) {
      give_up_surplus(step);
    }
  }

  /// The session has ended.
  void end_all(ShardsStep& step, StopReason reason) {
    if (!std::exchange(grant_, {}).table) {
      return;
    }
    place_ = 0;
    needs_newer_table_ = false;
    for (Shard shard = 0; shard < shards_.size(); ++shard) {
      end(step, shard, reason);
      set_outgoing(shard, false);
    }
  }

  /// The versions of another table may be lower, as they are after a restore.
  void forget_tokens() {
    for (State& state : shards_) {
      state.token = 0;
    }
  }

  /// Ends the shard's term at once, if it has one.
  void end(ShardsStep& step, Shard shard, StopReason reason) {
    State& state = shards_[shard];
    if (state.phase != Phase::running && state.phase != Phase::draining) {
      return;
    }
    // What on_stopped does after a drain may take the rest of the drain's time.
    const bool drained = is_by_choice(reason);
    state.phase = Phase::closing;
    set_deadline(shard, (drained ? state.deadline : step.now()) + timings_.lease_duration);
    step.emit(EndShard{shard, reason});
  }

  void on_drained(ShardsStep& step, Shard shard) {
    if (shards_[shard].phase == Phase::draining) {
      end(step, shard, grant_.leaving ? StopReason::released : StopReason::yielded);
    }
  }

  void on_closed(ShardsStep& step, Shard shard) {
    if (shards_[shard].phase == Phase::closing || shards_[shard].phase == Phase::stuck) {
      stop_waiting(shard, Phase::idle);
      start_if_allowed(step, shard);
    }
  }

  void enforce_deadlines(ShardsStep& step, Instant closing_excused_until) {
    while (!drain_deadlines_.empty() && step.wait_until(drain_deadlines_.begin()->first)) {
      end(step, drain_deadlines_.begin()->second, StopReason::drain_timed_out);
    }
    while (!close_deadlines_.empty() &&
           step.wait_until(std::max(close_deadlines_.begin()->first, closing_excused_until))) {
      const Shard shard = close_deadlines_.begin()->second;
      stop_waiting(shard, Phase::stuck);
      set_outgoing(shard, is_ours(shard) && !must_keep_);  // Another member can run it.
    }
    if (!more_to_go()) {
      slow_drains_ = {};
      review_at_ = never;
    } else if (review_at_ == never || step.wait_until(review_at_)) {
      review_slow_drains(step);
    }
  }

 private:
  enum class Phase : std::uint8_t {
    idle,
    running,
    draining,
    /// The term is over, but some of its work may still run.
    closing,
    /// The same, for so long that the shard may go to another member.
    stuck,
  };

  struct State {
    /// Those of its last term here.
    SessionId session = 0;
    std::uint64_t token = 0;
    Instant deadline = never;
    Phase phase = Phase::idle;
    /// It is to be given away, so a write that does so may be on its way.
    bool outgoing = false;
    bool outgoing_at_last_review = false;
  };

  [[nodiscard]] bool is_ours(Shard shard) const { return place_ != 0 && grant_.table->owners[shard] == place_; }

  void start_if_allowed(ShardsStep& step, Shard shard) {
    State& state = shards_[shard];
    if (!is_ours(shard) || state.outgoing) {
      return;
    }
    if (state.phase == Phase::stuck && state.deadline == never) {
      set_deadline(shard, step.now() + timings_.lease_duration);  // Passed on at once, it might come straight back.
    }
    if (state.phase != Phase::idle) {
      return;
    }
    if (grant_.version <= state.token) {
      needs_newer_table_ = true;
      return;
    }
    state = {.session = grant_.session, .token = grant_.version, .phase = Phase::running};
    ++busy_[state.session];
    step.emit(StartShard{shard, state.token});
  }

  void give_up(ShardsStep& step, Shard shard) {
    if (shards_[shard].phase == Phase::running) {
      shards_[shard].phase = Phase::draining;
      set_deadline(shard, step.now() + drain_timeout_);
      step.emit(DrainShard{shard});
    }
    set_outgoing(shard, true);
  }

  /// Those with no term go first, and then those that have been here longest.
  void give_up_surplus(ShardsStep& step) {
    const std::size_t surplus = surplus_of(*grant_.table, grant_.session);
    if (surplus <= outgoing_) {
      return;
    }
    std::vector<std::tuple<bool, std::uint64_t, Shard>> kept;
    for (Shard shard = 0; shard < shards_.size(); ++shard) {
      if (is_ours(shard) && !shards_[shard].outgoing) {
        kept.emplace_back(shards_[shard].phase == Phase::running, shards_[shard].token, shard);
      }
    }
    std::ranges::sort(kept);
    kept.resize(surplus - outgoing_);
    for (const auto& [running, token, shard] : kept) {
      give_up(step, shard);
    }
  }

  void stop_waiting(Shard shard, Phase next) {
    State& state = shards_[shard];
    if (std::exchange(state.phase, next) == Phase::closing && --busy_[state.session] == 0) {
      busy_.erase(state.session);
    }
    set_membership(stuck_, shard, next == Phase::stuck);
    set_deadline(shard, never);
    set_outgoing(shard, state.outgoing);
  }

  void set_outgoing(Shard shard, bool outgoing) {
    State& state = shards_[shard];
    if (!state.outgoing && !outgoing) {
      return;
    }
    outgoing_ = outgoing_ - (state.outgoing ? 1 : 0) + (outgoing ? 1 : 0);
    state.outgoing = outgoing;
    set_membership(ready_, shard, outgoing && (state.phase == Phase::idle || state.phase == Phase::stuck));
  }

  void set_deadline(Shard shard, Instant deadline) {
    State& state = shards_[shard];
    const std::pair before{std::exchange(state.deadline, deadline), shard};
    drain_deadlines_.erase(before);
    close_deadlines_.erase(before);
    if (deadline != never) {
      (state.phase == Phase::draining ? drain_deadlines_ : close_deadlines_).emplace(deadline, shard);
    }
  }

  static void set_membership(std::set<Shard>& set, Shard shard, bool is_in) {
    if (is_in) {
      set.insert(shard);
    } else {
      set.erase(shard);
    }
  }

  void review_slow_drains(ShardsStep& step) {
    std::vector<Shard> slow;
    for (const auto* deadlines : {&drain_deadlines_, &close_deadlines_}) {
      for (const auto& [deadline, shard] : *deadlines) {
        State& state = shards_[shard];
        if (std::exchange(state.outgoing_at_last_review, state.outgoing) && state.outgoing) {
          slow.push_back(shard);
        }
      }
    }
    std::ranges::sort(slow);
    slow_drains_.count = static_cast<std::uint32_t>(slow.size());
    slow.resize(std::min(slow.size(), SlowDrains::most_named));
    slow_drains_.named = std::move(slow);
    review_at_ = step.now() + timings_.retry_period;
    step.set_alarm(review_at_);
  }

  Timings timings_;
  Duration drain_timeout_;
  Grant grant_;
  ShardTable::Place place_ = 0;
  /// There is nobody to give a shard to.
  bool must_keep_ = false;
  bool needs_newer_table_ = false;

  std::vector<State> shards_;
  /// How many shards of each session are running, draining or closing.
  std::map<SessionId, std::size_t> busy_;
  std::set<std::pair<Instant, Shard>> drain_deadlines_;
  std::set<std::pair<Instant, Shard>> close_deadlines_;
  std::size_t outgoing_ = 0;
  std::set<Shard> ready_;
  std::set<Shard> stuck_;
  SlowDrains slow_drains_;
  Instant review_at_ = never;
};

}  // namespace leasehold::core::detail
