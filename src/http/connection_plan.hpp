#pragma once

#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/time.hpp>

#include "http/message.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>
#include <variant>
#include <vector>

namespace leasehold::detail::http {

/// Decides which request gets which connection, and when to dial (rule 41). It has no clock and no socket, so that the
/// simulator can run it.
///
/// A handshake costs a server far more than a request. So requests share their dials, a dial is left to finish, and a
/// connection outlives the request that it was made for. Call proceed() after any input, and at its alarm.
class ConnectionPlan {
 public:
  /// Of a request or a connection. A dial has that of the connection which it is to make.
  using Id = std::uint64_t;

  struct Grant {
    Id request = 0;
    Id connection = 0;
  };

  struct Dial {
    Id connection = 0;
    /// Begin with another of the host's addresses.
    bool elsewhere = false;
  };

  struct Close {
    Id connection = 0;
  };

  /// The request will get no connection: the newest dial has failed, or its sender has `repeated` it.
  struct Refuse {
    Id request = 0;
    bool repeated = false;
  };

  using Output = std::variant<Grant, Dial, Close, Refuse>;
  using Step = core::detail::BasicStep<Output>;

  /// Whether connections that no request needs are kept, and the last one is replaced when the server closes it.
  void keep(bool kept) { kept_ = kept; }

  /// Whether proceed() has anything to decide.
  [[nodiscard]] bool is_at_rest() const { return kept_ && waiting_.empty() && count(State::idle) <= 1; }

  /// False once the connection has been closed or retired.
  [[nodiscard]] bool has(Id connection) const {
    return std::ranges::count(connections_, connection, &Connection::id) > 0;
  }

  Id want(Step& step, const Request& request) {
    Waiter waiter{++last_id_,
                  step.now(),
                  step.now(),
                  std::min<core::Duration>(request.timeout, std::chrono::minutes{1}),
                  {request.sender, request.method},
                  request.priority,
                  request.fresh_connection,
                  request.last_chance,
                  request.long_poll || request.stream_lifetime.count() > 0};
    suspected_at_ = waiter.fresh ? step.now() : suspected_at_;
    if (const auto earlier = std::ranges::find(waiting_, waiter.origin, &Waiter::origin);
        request.sender != 0 && earlier != waiting_.end() && step.now() - earlier->first_asked >= shortest_trust) {
      waiter.first_asked = earlier->first_asked;
      step.emit(Refuse{earlier->id, true});
      waiting_.erase(earlier);
    }
    waiting_.insert(std::ranges::upper_bound(waiting_, waiter.priority, {}, &Waiter::priority), waiter);
    return waiter.id;
  }

  void forget(Id request) {
    std::erase_if(waiting_, [&](const Waiter& each) { return each.id == request; });
  }

  /// The dial has reached the server, which now has work to do for it.
  void accepted(Id dial) { change(dial, State::handshaking); }

  void dialled(core::Instant now, Id dial) {
    last_settled_ = std::max(last_settled_, dial);
    just_dialled_ = dial;
    if (const auto found = find(dial); found != connections_.end()) {
      last_handshake_ = now - found->since;
      last_handshake_counts_until_ = now + longest_wait_in_timeouts * found->timeout;
    }
    // As in TCP's slow start: each success shows that the server has room for another.
    most_dials_ = std::min(most_dials_ + 1, most_open_dials);
    prove(now, dial);
  }

  void dial_failed(Step& step, Id dial) {
    if (const auto found = find(dial); found != connections_.end()) {
      next_dial_at_ =
          step.now() + (kept_ ? std::min(found->timeout / 20, longest_pause_after_failure) : core::Duration{});
      connections_.erase(found);
    }
    if (dial > last_settled_) {
      last_settled_ = dial;
      most_dials_ = 1;
      for (const Waiter& waiter : std::exchange(waiting_, {})) {
        step.emit(Refuse{waiter.id});
      }
    }
  }

  /// The connection is free again, after a routine reply.
  void answered(core::Instant now, Id connection) {
    if (const auto found = find(connection); found != connections_.end() && found->state != State::tied_up) {
      round_trip_ = now - found->since;
    }
    prove(now, connection);
  }

  /// The reply was an error. Behind one address there may be a better server, but the search for it has a budget,
  /// since all may be in the same trouble. Returns whether to keep the connection, if it is `reusable`.
  bool erred(core::Instant now, Id connection, bool reusable) {
    const auto found = find(connection);
    if (found == connections_.end()) {
      return false;
    }
    const core::Duration timeout = found->timeout;
    const bool searches = now + (most_searches - 1) * timeout >= searches_repaid_at_;
    if (searches || !reusable) {
      connections_.erase(found);
    } else {
      *found = {connection, State::idle, now, timeout};
    }
    if (searches) {
      searches_repaid_at_ = std::max(searches_repaid_at_, now) + timeout;
      return false;
    }
    for (Connection& each : connections_) {
      each.trusted_until = each.state == State::idle ? now + timeout : each.trusted_until;
    }
    return reusable;
  }

  /// Nobody needs the reply any more. It is awaited all the same, for the sake of the connection.
  void abandoned(Id connection) { change(connection, State::abandoned); }

  /// The connection has been closed here, or belongs to a stream for good.
  void written_off(Id connection) {
    std::erase_if(connections_, [&](const Connection& each) { return each.id == connection; });
  }

  /// The server has closed it.
  void closed(Step& step, Id connection) {
    const auto found = find(connection);
    if (found == connections_.end()) {
      return;
    }
    // A server that closes connections sooner would be dialled in a tight loop.
    const bool was_spare = found->state == State::idle && step.now() - found->since >= std::chrono::seconds{1};
    const core::Duration timeout = found->timeout;
    connections_.erase(found);
    if (kept_ && was_spare && count(State::idle) + open_dials().size() == 0 && step.reached(next_dial_at_)) {
      dial(step, timeout, false);
    }
  }

  /// No later request uses a present connection, as when the certificates have changed.
  void retire_all(Step& step) {
    close_if(step, [](const Connection&) { return true; });
    next_dial_at_ = core::long_ago;
  }

  void proceed(Step& step) {
    std::erase_if(waiting_, [&](const Waiter& waiter) { return grant(step, waiter); });
    just_dialled_ = 0;
    dial_if_due(step);
    close_what_is_unwanted(step);
  }

 private:
  static constexpr std::size_t most_open_dials = 8;
  static constexpr std::size_t most_abandoned = 8;
  static constexpr int most_searches = 3;
  /// For a handshake, or for a reply that nobody needs.
  static constexpr int longest_wait_in_timeouts = 30;
  /// Long enough for a reply that is on its way, over a short network.
  static constexpr core::Duration moment = std::chrono::milliseconds{20};
  /// For so long, a connection that has answered is as good as a new one.
  static constexpr core::Duration shortest_trust = std::chrono::milliseconds{100};
  static constexpr core::Duration longest_pause_after_failure = std::chrono::milliseconds{500};
  static constexpr core::Duration surplus_lifetime = std::chrono::seconds{20};

  enum class State : std::uint8_t { connecting, handshaking, idle, busy, tied_up, abandoned };

  struct Connection {
    Id id = 0;
    State state = State::connecting;
    /// When it was dialled, came free, or was last given out.
    core::Instant since{};
    /// That of the last request that it served, which sets the pace.
    core::Duration timeout{};
    /// Until then it will do for a request that wants a fresh one.
    core::Instant trusted_until = core::long_ago;
    /// Its last reply was no error.
    bool sound = false;
  };

  struct Waiter {
    Id id = 0;
    core::Instant since{};
    /// That of the first request which it repeats.
    core::Instant first_asked{};
    core::Duration timeout{};
    std::pair<std::uint64_t, Method> origin{};
    Priority priority = Priority::normal;
    bool fresh = false;
    bool last_chance = false;
    /// It is a watch, which keeps its connection for long.
    bool ties_up = false;
  };

  std::vector<Connection>::iterator find(Id id) { return std::ranges::find(connections_, id, &Connection::id); }

  [[nodiscard]] std::size_t count(State state) const {
    return static_cast<std::size_t>(std::ranges::count(connections_, state, &Connection::state));
  }

  static bool is_dial(const Connection& each) { return each.state <= State::handshaking; }

  /// The oldest first. One that a later dial has overtaken is stuck, and nobody waits for it.
  [[nodiscard]] std::vector<Connection> open_dials() const {
    std::vector<Connection> dials;
    std::ranges::copy_if(connections_, std::back_inserter(dials),
                         [&](const Connection& each) { return is_dial(each) && each.id > last_settled_; });
    return dials;
  }

  void change(Id id, State state) {
    if (const auto found = find(id); found != connections_.end()) {
      found->state = state;
    }
  }

  /// The slower the server, the longer an answer vouches for its connection.
  void prove(core::Instant now, Id id) {
    if (const auto found = find(id); found != connections_.end()) {
      const auto took = found->state == State::tied_up ? core::Duration{} : now - found->since;
      swamped_until_ = took > found->timeout / 2 ? now + 2 * took : core::long_ago;
      *found = {id, State::idle, now, found->timeout, now + std::max(took, shortest_trust), true};
    }
  }

  [[nodiscard]] bool suits(const Connection& connection, const Waiter& waiter, core::Instant now) const {
    if (connection.state != State::idle) {
      return false;
    }
    if (waiter.last_chance) {
      return connection.sound && now < connection.since + shortest_trust;
    }
    // A watch on a dead connection would take long to show it.
    const core::Instant needs_trust_at = waiter.fresh ? now : (waiter.ties_up ? suspected_at_ : core::long_ago);
    return needs_trust_at == core::long_ago || needs_trust_at < connection.trusted_until;
  }

  bool grant(Step& step, const Waiter& waiter) {
    Connection* best = nullptr;
    std::size_t suitable = 0;
    for (Connection& each : connections_) {
      if (suits(each, waiter, step.now())) {
        ++suitable;
        best = best == nullptr || each.since >= best->since ? &each : best;
      }
    }
    // The last warm connection is left to requests that are in a hurry.
    const bool spares_one = waiter.ties_up || waiter.priority == Priority::background;
    if (best == nullptr || (spares_one && suitable == 1 && best->id != just_dialled_)) {
      return false;
    }
    *best = {best->id, waiter.ties_up ? State::tied_up : State::busy, step.now(), waiter.timeout};
    step.emit(Grant{waiter.id, best->id});
    return true;
  }

  /// A connection that is in use may come free sooner than a new one could be had.
  [[nodiscard]] core::Instant needs_dial_at(const Waiter& waiter) const {
    if (waiter.last_chance) {
      return core::long_ago;
    }
    const bool hopes = !waiter.fresh && count(State::busy) + count(State::abandoned) > 0;
    const auto wait =
        waiter.priority == Priority::urgent ? moment : std::max(moment, std::min(round_trip_, waiter.timeout / 4));
    const bool has_any = connections_.size() > count(State::tied_up);
    return std::max(
        {next_dial_at_, hopes ? waiter.since + wait : core::long_ago, has_any ? swamped_until_ : core::long_ago});
  }

  /// When to stop counting on `dials`, which are left to finish.
  [[nodiscard]] core::Instant overdue_at(const std::vector<Connection>& dials, const Waiter& waiter) const {
    const Connection& newest = dials.back();
    if (waiter.last_chance && newest.since < waiter.since) {
      return newest.since + waiter.timeout / 40;
    }
    if (newest.state == State::connecting) {
      return newest.since + waiter.timeout / 5;  // It has cost the server nothing.
    }
    const auto accepted = std::ranges::count(dials, State::handshaking, &Connection::state);
    const auto doubled = waiter.timeout * (1 << std::min<std::ptrdiff_t>(accepted, 3)) / 4;
    const auto oldest = std::ranges::find(dials, State::handshaking, &Connection::state);
    const auto usual = newest.since < last_handshake_counts_until_ ? last_handshake_ : core::Duration{};
    return newest.since + std::max({doubled, (newest.since - oldest->since) / 2, std::min(usual, 4 * waiter.timeout)});
  }

  void dial_if_due(Step& step) {
    most_dials_ = waiting_.empty() ? 1 : most_dials_;
    std::size_t in_need = 0;
    for (const Waiter& waiter : waiting_) {
      if (!step.wait_until(needs_dial_at(waiter))) {
        continue;
      }
      const auto dials = open_dials();
      if (dials.size() < std::min(++in_need, most_dials_) || step.wait_until(overdue_at(dials, waiter))) {
        dial(step, waiter.timeout, waiter.fresh || dials.size() >= most_dials_);
        step.set_alarm(overdue_at(open_dials(), waiter));
      }
    }
  }

  void dial(Step& step, core::Duration timeout, bool elsewhere) {
    connections_.push_back({++last_id_, State::connecting, step.now(), timeout});
    step.emit(Dial{last_id_, elsewhere});
  }

  void close_what_is_unwanted(Step& step) {
    std::size_t dials = static_cast<std::size_t>(std::ranges::count_if(connections_, is_dial));
    std::size_t abandoned = 0;
    core::Instant last_freed = core::long_ago;
    for (const Connection& each : connections_) {
      last_freed = each.state == State::idle ? std::max(last_freed, each.since) : last_freed;
    }
    bool oldest_dial = true;
    close_if(step, [&](const Connection& each) {
      if (is_dial(each)) {
        // The oldest is spared, or a server that is slower than all of them would never be reached.
        const bool crowded = !std::exchange(oldest_dial, false) && dials-- > most_open_dials;
        const auto lifetime = each.timeout * (each.state == State::connecting ? 1 : longest_wait_in_timeouts);
        return crowded || (!kept_ && waiting_.empty()) || step.wait_until(each.since + lifetime);
      }
      if (each.state == State::abandoned) {
        return !kept_ || ++abandoned > most_abandoned ||
               step.wait_until(each.since + longest_wait_in_timeouts * each.timeout);
      }
      return each.state == State::idle &&
             (!kept_ || (each.since < last_freed &&
                         step.wait_until(std::max(each.since, each.trusted_until) + surplus_lifetime)));
    });
  }

  template <class Condition>
  void close_if(Step& step, const Condition& condition) {
    std::erase_if(connections_, [&](const Connection& each) {
      const bool closes = condition(each);
      if (closes) {
        step.emit(Close{each.id});
      }
      return closes;
    });
  }

  /// In the order in which they were dialled.
  std::vector<Connection> connections_;
  /// In the order in which they are served.
  std::vector<Waiter> waiting_;
  Id last_id_ = 0;
  Id last_settled_ = 0;
  Id just_dialled_ = 0;
  std::size_t most_dials_ = 1;
  core::Duration round_trip_{};
  core::Duration last_handshake_{};
  core::Instant last_handshake_counts_until_ = core::long_ago;
  core::Instant next_dial_at_ = core::long_ago;
  /// The last answer took so long that a new connection would only add to the backlog.
  core::Instant swamped_until_ = core::long_ago;
  core::Instant suspected_at_ = core::long_ago;
  core::Instant searches_repaid_at_ = core::long_ago;
  bool kept_ = false;
};

}  // namespace leasehold::detail::http
