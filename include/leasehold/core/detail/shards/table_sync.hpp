#pragma once

#include <leasehold/core/detail/shards/lease_sync.hpp>
#include <leasehold/core/detail/shards/shard_table.hpp>
#include <leasehold/core/detail/shards/table_codec.hpp>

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
  [[nodiscard]] const std::string& uid() const { return sync_.record()->uid; }
  [[nodiscard]] Version version() const { return version_of(sync_.record()); }
  [[nodiscard]] Instant changed_at() const { return changed_at_; }
  [[nodiscard]] bool has_write_in_flight() const { return sync_.has_write_in_flight(); }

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
    const bool same_lease = change->before && sync_.record() && change->before->uid == uid();
    judge(same_lease, same_lease ? before.get() : nullptr, change->move);
    settle_own_write(step);
    return before && (!table_ || !same_lease) ? Move::lost : Move::changed;
  }

  void read_and_watch(ShardsStep& step) {
    sync_.read_and_watch(step, {context_.timings().lease_duration / 3, context_.timings().retry_period});
  }

  /// Whether a write or a deletion may be sent now. If not, it sets the alarm.
  [[nodiscard]] bool await_turn_to_write(ShardsStep& step) const {
    return step.wait_until(give_way_until_) && sync_.await_turn_to_write(step);
  }

  /// `next` follows the newest table seen, or is the first.
  void write(ShardsStep& step, ShardTable next) {
    Record record = sync_.record().value_or(Record{});
    next.uid = record.uid;
    ++next.writes;
    record.lacks_holder_field = false;
    sent_ = record.notes[table_note] = encode_table(next);
    sync_.write(step, std::move(record));
  }

  void erase(ShardsStep& step) {
    sent_ = std::string{};
    sync_.erase(step);
  }

  void writes_not_needed(ShardsStep& step) { sync_.writes_not_needed(step); }

 private:
  void judge(bool same_lease, const ShardTable* before, VersionMove move) {
    // A table that was once spoilt stays so, since whoever mended it may have put back an old one.
    const bool was_spoilt = std::exchange(fault_, std::nullopt) == TableFault::spoilt && same_lease;
    if (!sync_.record()) {
      return;
    }
    auto decoded = decode_table(*sync_.record());
    auto* table = std::get_if<ShardTable>(&decoded);
    if (table == nullptr) {
      fault_ = std::get<TableFault>(decoded);
    } else if (was_spoilt || (before != nullptr && (table->writes < before->writes || move == VersionMove::rewound))) {
      fault_ = TableFault::spoilt;
    } else {
      table_ = std::make_shared<const ShardTable>(std::move(*table));
    }
  }

  /// Each race that is lost doubles the random pause before the next write, so that a crowd thins itself out.
  void settle_own_write(ShardsStep& step) {
    const auto sent = std::exchange(sent_, std::nullopt);
    if (!sent) {
      return;
    }
    if (sync_.record() ? table_ && sync_.record()->notes.at(table_note) == *sent : sent->empty()) {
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
  /// What we last wrote on the newest record: the table's text, or none for a deletion.
  std::optional<std::string> sent_;
  Duration longest_pause_{};
  Instant give_way_until_ = long_ago;
};

}  // namespace leasehold::core::detail
