#pragma once

#include "recipes/shards/lease_sync.hpp"
#include "recipes/shards/shard_table.hpp"
#include "recipes/shards/table_codec.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace leasehold::core::detail {

/// Follows the group's table, judges whether it can be trusted (rule 28), and paces this member's writes to it.
class TableSync {
 public:
  enum class Move : std::uint8_t {
    none,
    changed,
    /// The table that there was is gone, spoilt or replaced, so no session of it may go on (rule 31).
    lost,
  };

  TableSync(ShardsContext& context, ShardsStep& step)
      : context_{context}, sync_{context, context.open_lease(step, OpenLease::Kind::table)} {}

  [[nodiscard]] LeaseHandle handle() const { return sync_.handle(); }
  /// Null unless there is one that can be trusted.
  [[nodiscard]] const std::shared_ptr<const ShardTable>& table() const { return table_; }
  [[nodiscard]] std::optional<TableFault> fault() const { return fault_; }
  [[nodiscard]] bool known() const { return sync_.known(); }
  [[nodiscard]] bool is_missing() const { return known() && !sync_.record(); }
  /// Only for a table that can be trusted.
  [[nodiscard]] std::string name() const { return name_of(*table_, sync_.record()->uid); }
  [[nodiscard]] LeaseKind kind() const { return sync_.record() ? kind_of(*sync_.record()) : LeaseKind::unknown; }
  [[nodiscard]] Version version() const { return version_of(sync_.record()); }
  [[nodiscard]] Instant changed_at() const { return changed_at_; }
  [[nodiscard]] bool has_write_in_flight() const { return sync_.has_write_in_flight(); }
  /// Whether an operator keeps that identity out, even if the table cannot be read.
  [[nodiscard]] bool has_drained(const std::string& identity) const {
    return sync_.record() && std::ranges::count(drained_in(*sync_.record()), identity) > 0;
  }
  /// Whether our last write lost a race.
  [[nodiscard]] bool is_contested() const { return longest_pause_ > Duration::zero(); }

  /// From when the table may have been replaced long ago, for all that we know.
  [[nodiscard]] Instant out_of_touch_at() const { return heard_at_ + context_.timings().lease_duration; }

  Move receive(ShardsStep& step, RequestId id, Reply reply) {
    heard_at_ = std::holds_alternative<Snapshot>(reply) ? step.now() : heard_at_;
    const auto change = sync_.receive(step, id, std::move(reply)).change;
    if (!change) {
      return Move::none;
    }
    changed_at_ = step.now();
    const auto before = std::exchange(table_, nullptr);
    const bool same_lease = change->before && sync_.record() && change->before->uid == sync_.record()->uid;
    const bool founded = judge(same_lease, change->move);
    settle_own_write(step);
    return before && (!table_ || founded) ? Move::lost : Move::changed;
  }

  /// Without an answer by `needed_by`, the session ends.
  void read_and_watch(ShardsStep& step, Instant needed_by) {
    const Timings& timings = context_.timings();
    const bool hurries = !step.wait_until(needed_by) && step.wait_until(needed_by - timings.retry_period);
    // Waits end a multiple of L after a change. A read at that moment would race their write, and blame the watch.
    const Duration silence = timings.lease_duration * 3 / 10;
    sync_.read_and_watch(step, {silence, timings.retry_period, hurries ? needed_by : never});
  }

  /// Whether a write may be sent now. If not, it sets the alarm.
  [[nodiscard]] bool await_turn_to_write(ShardsStep& step) const {
    return step.wait_until(give_way_until_) && sync_.await_turn_to_write(step);
  }

  /// `next` follows the newest table seen.
  void write(ShardsStep& step, ShardTable next) {
    Record record = sync_.record().value_or(Record{});
    next.uid = record.uid;
    next.founding = next.open ? 0 : next.founding;
    ++next.writes;
    record.lacks_holder_field = false;
    sent_ = record.notes[table_note] = encode_table(next);
    set_note(record, hints_note, encode_hints(next.hints, room_for_hints(next, context_.settings.note_bytes)));
    sync_.write(step, std::move(record));
  }

  /// Writes a new table. A Lease that is there is kept, since it may hold what somebody else has declared.
  void found(ShardsStep& step, std::uint32_t count) {
    // No table that this Lease has held can have had more writes than it has had versions.
    write(step, {.writes = std::max(most_writes_, version()),
                 .owners = std::vector<ShardTable::Place>(count),
                 .founding = sync_.record() ? context_.random.next() | 1U : 0});
  }

  void writes_not_needed(ShardsStep& step) { sync_.writes_not_needed(step); }

 private:
  /// Returns whether the record begins a new table.
  bool judge(bool same_lease, VersionMove move) {
    const bool was_spoilt = std::exchange(fault_, std::nullopt) == TableFault::spoilt;
    most_writes_ = same_lease ? most_writes_ : 0;
    if (!sync_.record()) {
      return false;
    }
    auto decoded = decode_table(*sync_.record());
    auto* table = std::get_if<ShardTable>(&decoded);
    if (table == nullptr) {
      fault_ = std::get<TableFault>(decoded);
      return false;
    }
    const bool refounded = table->founding != 0 && std::exchange(founding_, table->founding) != table->founding;
    const bool founded = refounded || !same_lease;
    // A table that was once spoilt stays so, since whoever mended it may have put back an old one.
    if ((was_spoilt && !founded) || table->writes < most_writes_ || (same_lease && move == VersionMove::rewound)) {
      fault_ = TableFault::spoilt;
    }
    most_writes_ = std::max(most_writes_, table->writes);
    table_ = fault_ ? nullptr : std::make_shared<const ShardTable>(std::move(*table));
    return founded;
  }

  /// Each race that is lost doubles the random pause before the next write, so that a crowd thins itself out.
  void settle_own_write(ShardsStep& step) {
    const auto sent = std::exchange(sent_, std::nullopt);
    if (!sent) {
      return;
    }
    if (table_ && sync_.record()->notes.at(table_note) == *sent) {
      sync_.write_landed(step);
      longest_pause_ = {};
      return;
    }
    const Duration period = context_.timings().retry_period;
    longest_pause_ = std::clamp(2 * longest_pause_, period / 256, period);
    give_way_until_ = step.now() + Duration{context_.random.below(static_cast<std::uint64_t>(longest_pause_.count()))};
  }

  ShardsContext& context_;
  LeaseSync sync_;
  std::shared_ptr<const ShardTable> table_;
  std::optional<TableFault> fault_;
  Instant heard_at_ = long_ago;
  Instant changed_at_ = long_ago;
  /// The highest count of writes, and the last founding, that this Lease has shown.
  std::uint64_t most_writes_ = 0;
  std::uint64_t founding_ = 0;
  /// The table that we last wrote on the newest record.
  std::optional<std::string> sent_;
  Duration longest_pause_{};
  Instant give_way_until_ = long_ago;
};

}  // namespace leasehold::core::detail
