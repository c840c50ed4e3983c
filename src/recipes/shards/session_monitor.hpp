#pragma once

#include "recipes/shards/admission.hpp"
#include "recipes/shards/session_expiry.hpp"
#include "recipes/shards/shard_table.hpp"
#include "recipes/shards/table_codec.hpp"
#include "recipes/shards/table_edit.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// Keeps track of the group's sessions, and says which are over (rules 30 and 31).
///
/// A member watches only its *neighbours*, the next few sessions in the order of their ids, so that watch events grow
/// with M and not with its square. If all of those fall silent, lists show it the rest.
class SessionMonitor {
 public:
  static constexpr std::size_t neighbours = 3;

  explicit SessionMonitor(ShardsContext& context) : context_{context}, position_{context.random.next()} {}

  /// The members of the table that are over.
  [[nodiscard]] std::vector<Departure> over(Instant now) const {
    std::vector<Departure> found;
    for (const auto& [id, session] : sessions_) {
      if (session.standing() == Standing::member && session.is_over(now)) {
        found.push_back({id, session.ended_by_choice()});
      }
    }
    return found;
  }

  /// The members that seem to have died.
  [[nodiscard]] std::vector<SessionId> silent() const {
    std::vector<SessionId> found;
    for (const auto& [id, session] : sessions_) {
      if (session.standing() == Standing::member && session.is_silent(context_.timings())) {
        found.push_back(id);
      }
    }
    return found;
  }

  /// Whether every session that is known to have served another table is over.
  [[nodiscard]] bool former_are_over(Instant now) const {
    return std::ranges::all_of(sessions_, [&](const auto& each) {
      return each.second.standing() != Standing::former || each.second.is_over(now);
    });
  }

  [[nodiscard]] bool has_lease_to_delete() const {
    return std::ranges::any_of(sessions_, [](const auto& each) {
      return each.second.standing() == Standing::stray && each.second.is_closed();
    });
  }

  [[nodiscard]] bool is_on_duty() const {
    return std::ranges::any_of(sessions_, [](const auto& each) { return each.second.deputy().is_on_duty(); });
  }

  /// Until when a member that is stopping waits to be dropped as a deputy (rule 38).
  [[nodiscard]] Instant stays_until() const {
    Instant until = long_ago;
    for (const auto& [id, session] : sessions_) {
      until = std::max(until, session.deputy().stays_until(context_.stop_began));
    }
    return until;
  }

  void hear(Instant now, const PeerMessage& ping) {
    std::ranges::for_each(sessions_, [&](auto& each) { each.second.deputy().hear(now, ping); });
  }

  /// The member's run is over.
  void part() {
    std::ranges::for_each(sessions_, [](auto& each) { each.second.deputy().part(); });
  }

  /// As of the last proceed().
  [[nodiscard]] bool neighbours_are_silent() const { return neighbours_are_silent_; }

  /// Whether ours is the first member, which does the chores.
  [[nodiscard]] bool is_first() const {
    const auto first =
        std::ranges::find(sessions_, Standing::member, [](const auto& each) { return each.second.standing(); });
    return first != sessions_.end() && first->first == position_;
  }

  [[nodiscard]] bool is_member(SessionId id) const {
    return sessions_.contains(id) && sessions_.at(id).standing() != Standing::stray;
  }

  void begin_own(SessionId id) { position_ = id; }

  void close_own(SessionId id, bool by_choice) {
    const Duration duration = context_.timings().lease_duration;
    sessions_.try_emplace(id, id, Standing::stray, duration).first->second.mark_closed(by_choice);
  }

  void see_table_lost() {
    for (auto& [id, session] : sessions_) {
      session.set_standing(session.standing() == Standing::member ? Standing::former : session.standing());
    }
  }

  void see_table(ShardsStep& step, const ShardTable& table) {
    std::set<SessionId> listed;
    for (const TableMember& member : table.members) {
      listed.insert(member.session);
      auto& session =
          sessions_.try_emplace(member.session, member.session, Standing::stray, member.duration).first->second;
      if (session.standing() != Standing::member) {
        session.enter(step, member.duration);
      }
    }
    forget_if(step, [&](SessionId id, SessionExpiry& session) {
      const bool has_left = session.standing() == Standing::member && !listed.contains(id);
      if (has_left || (session.standing() == Standing::former && table.open)) {
        session.set_standing(Standing::stray);
      }
      return has_left && !session.is_closed();  // Whoever closed it deletes its Lease.
    });
  }

  /// `table` is the present one, and `served` its name. Returns whether the list shows our present session.
  bool see_list(Instant now, const std::vector<Sighting>& leases, const ShardTable& table, const std::string& served) {
    for (auto& [id, session] : sessions_) {
      session.mark_unlisted();
    }
    bool shows_ours = false;
    for (const auto& [name, snapshot] : leases) {
      const SessionId id = session_named(context_.settings.group, name);
      if (id == 0 || !snapshot.record || belongs_to_another(*snapshot.record, LeaseKind::session)) {
        continue;
      }
      const Record& record = *snapshot.record;
      shows_ours = shows_ours || id == position_;
      auto& session = sessions_.try_emplace(id, id, Standing::stray, stated_duration(record)).first->second;
      const auto note = record.notes.find(served_table_note);
      if (!table.open && session.standing() == Standing::stray &&
          (note == record.notes.end() || note->second != served)) {
        session.set_standing(Standing::former);
      }
      session.see(now, record);
    }
    return shows_ours;
  }

  /// Who is at the door, by the list that see_list() has just been given.
  [[nodiscard]] Arrivals arrivals_in(Instant now, const std::vector<Sighting>& leases) const {
    Arrivals arrivals;
    for (const auto& [name, snapshot] : leases) {
      const auto found = sessions_.find(session_named(context_.settings.group, name));
      if (found == sessions_.end() || found->second.standing() != Standing::stray || found->second.is_closed() ||
          !snapshot.record) {
        continue;
      }
      if (auto line = line_applied_for(found->first, *snapshot.record)) {
        arrivals.applicants.push_back(std::move(*line));
      } else if (found->second.has_stirred_since(now - context_.timings().retry_period)) {
        arrivals.more_are_coming = true;
      }
    }
    return arrivals;
  }

  void receive(ShardsStep& step, LeaseHandle lease, RequestId id, Reply reply) {
    const auto found = std::ranges::find_if(sessions_, [&](const auto& each) { return each.second.uses(lease); });
    if (found != sessions_.end()) {
      found->second.receive(step, id, std::move(reply));
    }
  }

  /// `present` is our own session that has not ended, if there is one.
  void proceed(ShardsStep& step, SessionId present, bool follows_neighbours) {
    forget_if(step, [](SessionId, const SessionExpiry& session) { return session.is_gone(); });
    std::size_t watched = 0;
    std::size_t silent = 0;
    auto next = sessions_.upper_bound(position_);
    for (std::size_t left = sessions_.size(); left > 0; --left, ++next) {
      next = next == sessions_.end() ? sessions_.begin() : next;
      auto& [id, session] = *next;
      if (id == present) {
        continue;
      }
      const bool is_neighbour = follows_neighbours && watched < neighbours && session.standing() == Standing::member;
      watched += is_neighbour ? 1 : 0;
      silent += is_neighbour && session.is_silent(context_.timings()) ? 1U : 0U;
      session.proceed(context_, step, is_neighbour, watched == 1 || !context_.settings.rations_watches);
    }
    neighbours_are_silent_ = silent == neighbours;
  }

 private:
  using Standing = SessionExpiry::Standing;

  /// For a session that is in no table which we have seen.
  [[nodiscard]] Duration stated_duration(const Record& record) const {
    const auto stated = record.mark ? record.mark->duration : record.spec.duration.value_or(std::chrono::seconds{});
    return std::max<Duration>(std::min<std::chrono::seconds>(stated, 2 * longest_wait),
                              context_.timings().lease_duration);
  }

  template <class Predicate>
  void forget_if(ShardsStep& step, const Predicate& predicate) {
    for (auto each = sessions_.begin(); each != sessions_.end();) {
      if (predicate(each->first, each->second)) {
        each->second.stop_following(step);
        each = sessions_.erase(each);
      } else {
        ++each;
      }
    }
  }

  ShardsContext& context_;
  /// The id of our newest session.
  SessionId position_;
  std::map<SessionId, SessionExpiry> sessions_;
  bool neighbours_are_silent_ = false;
};

}  // namespace leasehold::core::detail
