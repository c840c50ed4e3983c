#pragma once

#include <leasehold/core/record.hpp>

#include "recipes/shards/shard_table.hpp"
#include "recipes/shards/shards_actions.hpp"
#include "recipes/shards/shards_settings.hpp"
#include "recipes/shards/table_codec.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// A session applies for a line in the table by publishing this, and then its member's value.
inline constexpr std::string_view application_prefix = "join:";

/// Only a renewal can apply. A session whose term has yet to start might still make its Lease anew, after a read had
/// found none (rule 30).
inline std::optional<TableMember> line_applied_for(SessionId session, const Record& lease) {
  if (!has_live_mark(lease) || !lease.mark->value.starts_with(application_prefix)) {
    return std::nullopt;
  }
  TableMember line{.session = session,
                   .duration = lease.mark->duration,
                   .identity = lease.spec.holder,
                   .value = lease.mark->value.substr(application_prefix.size())};
  return is_sound(line) ? std::optional{std::move(line)} : std::nullopt;
}

/// The sessions that a list shows outside the table.
struct Arrivals {
  std::vector<TableMember> applicants{};
  /// Others are about to apply, or to write their own lines.
  bool more_are_coming = false;
};

/// Keeps a crowd of newcomers from racing for the table, where each write goes to every member.
///
/// A newcomer that finds a crowd becomes the *doorkeeper*. The others then only apply, and it admits those that each of
/// its lists shows, in one write. If it admits nobody for a while, they write their own lines after all.
class Admission {
 public:
  /// In a smaller group, a write for each newcomer costs less than the lists would.
  static constexpr std::size_t crowd = 8;

  explicit Admission(ShardsContext& context)
      : timings_{context.timings()},
        turn_{static_cast<Duration::rep>(context.random.below(1024))},
        patience_{timings_.retry_period + timings_.retry_period / 512 * turn_} {}

  [[nodiscard]] bool keeps_door() const { return doorkeeper_ != 0 && doorkeeper_ == own_; }

  /// Whether another member keeps the door, and can still be relied on to.
  [[nodiscard]] bool defers(ShardsStep& step) const {
    return doorkeeper_ != 0 && !keeps_door() && !step.wait_until(stirred_at_ + patience_);
  }

  /// Those that the last list showed, and that the table does not have yet.
  [[nodiscard]] const std::vector<TableMember>& applicants() const { return applicants_; }

  /// Whether we keep the door, and nobody has come for a moment.
  [[nodiscard]] bool is_lull() const { return keeps_door() && empty_at_ >= stirred_at_ + list_period() / 2; }

  /// Whether we keep the door, and have no more cause to.
  [[nodiscard]] bool is_done(ShardsStep& step) const {
    return keeps_door() &&
           (empty_at_ >= stirred_at_ + timings_.retry_period || step.wait_until(stirred_at_ + timings_.renew_deadline));
  }

  [[nodiscard]] Duration list_period() const { return pause_for_every(25); }

  /// How long the table must be unchanged for arrivals to have paused. The more members there are, the longer those
  /// that lost a race to join may be waiting.
  [[nodiscard]] Duration quiet_time() const {
    return std::min(pause_for_every(5) + (doorkeeper_ != 0 ? 2 * list_period() : Duration{}), timings_.retry_period);
  }

  /// This member's turn in a spell of R / 32 for each member, and at most 2 L.
  [[nodiscard]] Duration stagger() const {
    const auto spell =
        std::min(timings_.retry_period / 32 * static_cast<Duration::rep>(members_), 2 * timings_.lease_duration);
    return spell / 1024 * turn_;
  }

  /// The session's term has started.
  void begin(Instant now, SessionId own) {
    own_ = own;
    stirred_at_ = now;
  }

  void see(Instant now, const ShardTable& table) {
    const SessionId newest = table.members.empty() ? 0 : table.members.back().session;
    if (table.hints.doorkeeper != doorkeeper_ || newest != newest_) {
      stirred_at_ = now;
    }
    doorkeeper_ = table.hints.doorkeeper;
    newest_ = newest;
    members_ = table.members.size();
    std::erase_if(applicants_, [&](const auto& each) { return !keeps_door() || table.find(each.session) != nullptr; });
  }

  /// `arrivals` are from a list that was sent at `sent_at`.
  void see(Instant sent_at, Arrivals arrivals) {
    if (keeps_door()) {
      empty_at_ = arrivals.applicants.empty() && !arrivals.more_are_coming ? sent_at : long_ago;
      applicants_ = std::move(arrivals.applicants);
    }
  }

 private:
  /// 100 ms for every so many members, or less if R is short, and at most R.
  [[nodiscard]] Duration pause_for_every(Duration::rep members) const {
    const Duration shortest = std::min<Duration>(timings_.retry_period / 8, std::chrono::milliseconds{100});
    return std::clamp(shortest * static_cast<Duration::rep>(members_) / members, shortest, timings_.retry_period);
  }

  Timings timings_;
  /// Random, and below 1024.
  Duration::rep turn_;
  Duration patience_;
  SessionId own_ = 0;
  SessionId doorkeeper_ = 0;
  SessionId newest_ = 0;
  std::size_t members_ = 0;
  /// When the door last changed hands or let somebody in, or we came to it.
  Instant stirred_at_ = long_ago;
  /// When the last list was sent, if it showed nobody at the door.
  Instant empty_at_ = long_ago;
  std::vector<TableMember> applicants_;
};

}  // namespace leasehold::core::detail
