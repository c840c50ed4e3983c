#pragma once

#include "recipes/shards/failing_shards.hpp"
#include "recipes/shards/placement.hpp"
#include "recipes/shards/shards_actions.hpp"
#include "recipes/shards/shards_settings.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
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
    /// It is leaving for good.
    bool stopping = false;

    bool operator==(const Grant&) const = default;
  };

  explicit ShardTerms(const ShardsSettings& settings)
      : timings_{settings.member.timings},
        drain_timeout_{settings.member.drain_timeout},
        shards_(settings.observes_only ? 0 : settings.count),
        failing_{timings_} {}

  /// Whether a shard of `session` has a term, or work that is still waited for.
  [[nodiscard]] bool is_busy(SessionId session) const { return busy_.contains(session); }
  /// Those that are to go to others, and have drained.
  [[nodiscard]] const std::set<Shard>& ready_to_go() const { return ready_; }
  /// Whether more will be ready soon.
  [[nodiscard]] bool more_to_go() const { return outgoing_ > ready_.size(); }
  /// That of its running term, or 0.
  [[nodiscard]] std::uint64_t token_of(Shard shard) const {
    return shards_[shard].phase == Phase::running ? shards_[shard].token : 0;
  }
  [[nodiscard]] bool needs_newer_table() const { return needs_newer_table_; }
  [[nodiscard]] const SlowDrains& slow_drains() const { return slow_drains_; }
  /// Those whose work still runs, L after their term ended.
  [[nodiscard]] const std::set<Shard>& stuck() const { return stuck_; }

  [[nodiscard]] bool has_failed(Shard shard) const { return shards_[shard].failed; }
  FailingShards::News take_failures() { return failing_.take_news(); }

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
        send_away(step, shard);
      } else {
        set_outgoing(shard, shards_[shard].outgoing && !must_keep_);
        start_if_allowed(step, shard);
      }
    }
    // Each gift is a write that goes to every member, so a few give at a time, and a few more if those are slow to.
    const auto ahead = grant_.leaving ? std::nullopt : givers_before(*grant_.table, place_);
    gives_at_ =
        ahead ? step.now() + timings_.retry_period * static_cast<Duration::rep>(*ahead / givers_at_once) : never;
  }

  /// The session has ended.
  void end_all(ShardsStep& step, StopReason reason) {
    if (!std::exchange(grant_, {}).table) {
      return;
    }
    place_ = 0;
    gives_at_ = never;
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

  /// The shard's work has failed here, so it goes to another member. If there is none, it rests and starts again.
  /// With no `reason` it drains first.
  void give_up(ShardsStep& step, Shard shard, std::optional<StopReason> reason) {
    if (shards_[shard].phase == Phase::running) {
      note_failure(step, shard, shards_[shard].started_at);
    }
    reason ? end(step, shard, *reason) : drain(step, shard);
  }

  void on_drained(ShardsStep& step, Shard shard) {
    if (shards_[shard].phase == Phase::draining) {
      end(step, shard, grant_.stopping ? StopReason::released : StopReason::yielded);
    }
  }

  void on_closed(ShardsStep& step, Shard shard) {
    if (shards_[shard].phase == Phase::closing || shards_[shard].phase == Phase::stuck) {
      stop_waiting(shard, Phase::idle);
      start_if_allowed(step, shard);
    }
  }

  void enforce_deadlines(ShardsStep& step, Instant closing_excused_until) {
    if (step.wait_until(gives_at_)) {
      gives_at_ = never;
      send_away_surplus(step);
    }
    while (!drain_deadlines_.empty() && step.wait_until(drain_deadlines_.begin()->first)) {
      end(step, drain_deadlines_.begin()->second, StopReason::drain_timed_out);
    }
    while (!close_deadlines_.empty() &&
           step.wait_until(std::max(close_deadlines_.begin()->first, closing_excused_until))) {
      const Shard shard = close_deadlines_.begin()->second;
      stop_waiting(shard, Phase::stuck);
      if (is_ours(shard) && !must_keep_) {
        note_failure(step, shard, step.now());  // Another member can run it.
      }
    }
    for (const Shard shard : failing_.take_rested(step)) {
      start_if_allowed(step, shard);
    }
    if (!more_to_go()) {
      slow_drains_ = {};
      review_at_ = never;
    } else if (review_at_ == never || step.wait_until(review_at_)) {
      review_slow_drains(step);
    }
  }

 private:
  static constexpr std::size_t givers_at_once = 8;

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
    Instant started_at{};
    Instant deadline = never;
    Phase phase = Phase::idle;
    /// It is to be given away, so a write that does so may be on its way.
    bool outgoing = false;
    /// Its last term here failed.
    bool failed = false;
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
    if (state.phase != Phase::idle || failing_.rests(shard)) {
      return;
    }
    if (grant_.version <= state.token) {
      needs_newer_table_ = true;
      return;
    }
    state = {.session = grant_.session, .token = grant_.version, .started_at = step.now(), .phase = Phase::running};
    ++busy_[state.session];
    step.emit(StartShard{shard, state.token});
  }

  void note_failure(ShardsStep& step, Shard shard, Instant started_at) {
    failing_.add(step.now(), shard, started_at);
    shards_[shard].failed = true;
    set_outgoing(shard, !must_keep_);
  }

  void drain(ShardsStep& step, Shard shard) {
    if (shards_[shard].phase == Phase::running) {
      shards_[shard].phase = Phase::draining;
      set_deadline(shard, step.now() + drain_timeout_);
      step.emit(DrainShard{shard});
    }
  }

  void send_away(ShardsStep& step, Shard shard) {
    drain(step, shard);
    set_outgoing(shard, true);
  }

  /// Those that are due to another member go first, and our own claims last. In between come those that another would
  /// like, those with no term, and those that have been here longest.
  void send_away_surplus(ShardsStep& step) {
    const Homes homes{*grant_.table};
    std::size_t surplus = surpluses(*grant_.table, homes)[place_];
    std::vector<std::tuple<bool, bool, bool, std::uint64_t, Shard>> kept;
    for (Shard shard = 0; shard < shards_.size(); ++shard) {
      const State& state = shards_[shard];
      if (is_ours(shard) && homes.due_to(shard) != 0) {
        ++surplus;
        send_away(step, shard);
      } else if (is_ours(shard) && !state.outgoing) {
        kept.emplace_back(homes.claimant(shard) == place_, homes.claimant(shard) == 0, state.phase == Phase::running,
                          state.token, shard);
      }
    }
    std::ranges::sort(kept);
    for (auto next = kept.begin(); next != kept.end() && outgoing_ < surplus; ++next) {
      send_away(step, std::get<4>(*next));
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
  /// When it is our turn to send away what the newest table wants elsewhere.
  Instant gives_at_ = never;

  std::vector<State> shards_;
  FailingShards failing_;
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
